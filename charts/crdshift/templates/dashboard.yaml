{{- $settings := .Values.dashboard | default dict }}
{{- if $settings.enabled }}
{{- $name := include "crdshift.fullname" . }}
{{- $dashboard := .Files.Get "dashboard.json" | fromJson }}
{{- /* Grafana refuses two dashboards with one uid, or with one title in a folder. */}}
{{- $_ := set $dashboard "uid" (print "crdshift-" (include "crdshift.clusterName" . | sha256sum | trunc 10)) }}
{{- $_ := set $dashboard "title" (printf "crdshift: %s/%s" .Release.Namespace $name) }}
{{- range $dashboard.templating.list }}
{{- $value := get (dict "namespace" $.Release.Namespace "job" $name) .name }}
{{- if $value }}{{ $_ := set . "current" (dict "text" $value "value" $value) }}{{ end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "crdshift.labels" . | fromYaml) ($settings.labels | default dict) (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  {{ include "crdshift.clusterName" . }}.json: {{ toJson $dashboard | quote }}
{{- end }}
