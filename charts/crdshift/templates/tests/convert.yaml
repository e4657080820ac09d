{{- $clientSecret := .Values.clientAuth.testSecretName }}
{{- if or $clientSecret (not .Values.clientAuth.ca) }}
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-test
  namespace: {{ .Release.Namespace | quote }}
  labels:
    # Not the webhook's name, or the Service would send reviews here.
    app.kubernetes.io/name: crdshift-test
    app.kubernetes.io/instance: {{ .Release.Name | quote }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "crdshift.pod" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: convert
      {{- include "crdshift.container" . | nindent 6 }}
      args:
        {{- include "crdshift.args" . | nindent 8 }}
        - --self-test
      {{- if $clientSecret }}
        - --cert-dir=/etc/crdshift
      volumeMounts:
        - { name: client, mountPath: /etc/crdshift, readOnly: true }
  volumes:
    - name: client
      secret: { secretName: {{ $clientSecret | quote }} }
      {{- end }}
{{- end }}
