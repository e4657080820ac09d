{{- if eq .Values.tls.source "cert-manager" }}
{{- $name := include "crdshift.fullname" . }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "crdshift.metadata" . | nindent 2 }}
spec:
  secretName: {{ include "crdshift.secretName" . | quote }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  duration: {{ include "crdshift.certLifetime" . }}
  usages: [digital signature, server auth]
  privateKey: { algorithm: ECDSA, size: 256, rotationPolicy: Always }
  issuerRef: {{ .Values.tls.issuerRef | default (dict "kind" "Issuer" "name" (printf "%s-ca" $name)) | toJson }}
{{- if not .Values.tls.issuerRef }}
{{- range $issuer, $spec := dict "self-signed" (dict "selfSigned" dict) "ca" (dict "ca" (dict "secretName" (printf "%s-ca" $name))) }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-{{ $issuer }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "crdshift.labels" $ | nindent 4 }}
spec: {{ toJson $spec }}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-ca
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "crdshift.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: {{ $name }} CA
  secretName: {{ $name }}-ca
  duration: {{ .Values.tls.caLifetime }}
  privateKey: { algorithm: ECDSA, size: 256 }
  issuerRef: { kind: Issuer, name: {{ $name }}-self-signed }
{{- end }}
{{- end }}
