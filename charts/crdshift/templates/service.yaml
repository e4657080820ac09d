apiVersion: v1
kind: Service
metadata: {{- include "crdshift.metadata" . | nindent 2 }}
spec:
  selector: {{- include "crdshift.selector" . | nindent 4 }}
  ports:
    - { name: webhook, port: {{ .Values.ports.service }}, targetPort: webhook, appProtocol: https }
    - { name: metrics, port: 8080, targetPort: metrics, appProtocol: http }
    {{- with include "crdshift.guardPort" . }}
    # Only pods that have a port of this name get admission calls, so older ones get none.
    - { name: guard, port: {{ . }}, targetPort: guard, appProtocol: https }
    {{- end }}
