{{- if .Values.takeOver }}
{{ include "crdshift.hook" (dict "root" . "check" "take-over" "events" "post-install,post-upgrade,post-rollback") }}
{{- end }}
