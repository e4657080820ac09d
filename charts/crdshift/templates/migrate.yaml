{{- /* The webhook's pods may not read or change custom resources, so the Job has an account of its own. */}}
{{- $migrate := .Values.migrate | default dict }}
{{- if dig "enabled" false $migrate }}
{{- $crds := (include "crdshift.names" . | fromJson).all }}
{{- $name := printf "%s-migrate" (include "crdshift.fullname" .) }}
{{- $clusterName := printf "%s.migrate" (include "crdshift.clusterName" .) }}
{{- /* Not the webhook's name, or the Service would send reviews here. */}}
{{- $labels := merge (dict "app.kubernetes.io/name" "crdshift-migrate") (include "crdshift.labels" . | fromYaml) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterName }}
  labels: {{- toYaml $labels | nindent 4 }}
rules:
  {{- range $crds }}
  {{- $parts := splitn "." 2 . }}
  - apiGroups: [{{ $parts._1 | quote }}]
    resources: [{{ $parts._0 | quote }}]
    verbs: [get, list, patch]
  {{- end }}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: {{ toJson $crds }}
    verbs: [get]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions/status]
    resourceNames: {{ toJson $crds }}
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterName }}
  labels: {{- toYaml $labels | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterName }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name | quote }}, namespace: {{ .Release.Namespace | quote }} }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
  annotations:
    helm.sh/hook: post-upgrade
    # A failed Job stays until the next upgrade, with its log.
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  template:
    metadata:
      # A sidecar would keep the pod from ending.
      labels: {{- merge (dict "sidecar.istio.io/inject" "false") $labels (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations: {{- merge (dict "linkerd.io/inject" "disabled") (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name | quote }}
      {{- include "crdshift.podSettings" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: migrate
          {{- include "crdshift.container" . | nindent 10 }}
          args:
            - migrate
            - --all
            - --yes
            - --rate={{ dig "rate" 100 $migrate | int }}
            {{- range $crds }}
            - {{ . | quote }}
            {{- end }}
{{- end }}
