{{- $annotations := dig "annotations" dict (.Values.service | default dict) }}
apiVersion: v1
kind: Service
metadata:
  {{- include "crdshift.metadata" . | nindent 2 }}
  annotations: {{- merge (dict "crdshift.io/chart" (trimSuffix "/templates" .Template.BasePath)) $annotations | toYaml | nindent 4 }}
spec:
  selector: {{- include "crdshift.selector" . | nindent 4 }}
  ports:
    - { name: webhook, port: {{ .Values.ports.service }}, targetPort: webhook, appProtocol: https }
    - { name: metrics, port: {{ include "crdshift.metricsServicePort" . }}, targetPort: metrics, appProtocol: http }
    {{- with include "crdshift.guardPort" . }}
    # Only pods that have a port named guard get admission calls on it, so older ones get none.
    - { name: guard, port: {{ . }}, targetPort: {{ if include "crdshift.hasGuardListener" $ }}guard{{ else }}webhook{{ end }}, appProtocol: https }
    {{- end }}
