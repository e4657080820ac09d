{{- if .Values.alerts.enabled }}
{{- $own := printf "namespace=%q, job=%q" .Release.Namespace (include "crdshift.fullname" .) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "crdshift.metadata" . | nindent 2 }}
    {{- with .Values.alerts.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
    - name: {{ include "crdshift.clusterName" . }}
      rules: {{- .Files.Get "alerts.yaml" | replace "OWN" $own | fromYamlArray | toYaml | nindent 8 }}
{{- end }}
