{{- /* Old and new pods would each put their own port back in the CRDs, and the new ones might never be ready. */}}
{{- range dig "spec" "ports" list (lookup "v1" "Service" .Release.Namespace .Release.Name) }}
{{- if and (eq (.name | default "") "webhook") (ne (int .port) (int $.Values.ports.service)) }}
{{- fail (printf "ports.service cannot change from %d in an upgrade: install another release with takeOver=true" (int .port)) }}
{{- end }}
{{- end -}}
apiVersion: v1
kind: Service
metadata: {{- include "crdshift.metadata" . | nindent 2 }}
spec:
  selector: {{- include "crdshift.selector" . | nindent 4 }}
  ports:
    - { name: webhook, port: {{ .Values.ports.service }}, targetPort: webhook, appProtocol: https }
    - { name: metrics, port: 8080, targetPort: metrics, appProtocol: http }
