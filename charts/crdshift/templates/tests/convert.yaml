{{ include "crdshift.hook" (dict "root" . "check" "test" "events" "test") }}
