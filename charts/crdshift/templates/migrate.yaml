{{- /* The webhook's pods may not read or change custom resources, so the Job has an account of its own. */}}
{{- $migrate := .Values.migrate | default dict }}
{{- if dig "enabled" false $migrate }}
{{- $metadata := include "crdshift.metadata" . | fromYaml }}
{{- $name := printf "%s-migrate" (trunc 55 $metadata.name | trimSuffix "-") }}
{{- $clusterName := printf "%s.migrate" (include "crdshift.clusterName" .) }}
{{- /* Not the webhook's name, or the Service would send reviews here. */}}
{{- $labels := merge (dict "app.kubernetes.io/name" "crdshift-migrate") $metadata.labels }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name | quote }}
  namespace: {{ $metadata.namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterName }}
  labels: {{- toYaml $labels | nindent 4 }}
rules:
  {{- range .Values.crds }}
  {{- $parts := splitn "." 2 . }}
  - apiGroups: [{{ $parts._1 | quote }}]
    resources: [{{ $parts._0 | quote }}]
    verbs: [get, list, patch]
  {{- end }}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: {{ toJson .Values.crds }}
    verbs: [get]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions/status]
    resourceNames: {{ toJson .Values.crds }}
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterName }}
  labels: {{- toYaml $labels | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterName }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name | quote }}, namespace: {{ $metadata.namespace | quote }} }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name | quote }}
  namespace: {{ $metadata.namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
  annotations:
    helm.sh/hook: post-upgrade
    # A failed Job stays until the next upgrade, with its log.
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  template:
    metadata:
      labels: {{- merge (dict) $labels .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      {{- set (include "crdshift.pod" . | fromYaml) "serviceAccountName" $name | toYaml | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: migrate
          {{- include "crdshift.container" . | nindent 10 }}
          args:
            - migrate
            - --all
            - --yes
            - --rate={{ dig "rate" 100 $migrate | int }}
            {{- range .Values.crds }}
            - {{ . | quote }}
            {{- end }}
{{- end }}
