{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "crdshift.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "crdshift.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- with .Values.networkPolicy }}
  ingress:
    - ports:
        - port: webhook
        {{- if include "crdshift.hasGuardListener" $ }}
        - port: guard
        {{- end }}
      {{- with .webhookFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    - ports: [{ port: metrics }]
      {{- with .metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    - ports:
        {{- range .apiServerPorts }}
        - port: {{ . }}
        {{- end }}
      {{- with .apiServerTo }}
      to: {{- toYaml . | nindent 8 }}
      {{- end }}
    # Some clusters give pods the apiserver's address as a DNS name.
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
  {{- end }}
{{- end }}
