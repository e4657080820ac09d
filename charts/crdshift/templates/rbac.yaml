{{- $names := include "crdshift.names" . | fromJson -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "crdshift.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "crdshift.metadata" . | nindent 2 }}
rules:
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [{{ include "crdshift.secretName" . | quote }}]
    # `create` works under resourceNames because the Secret is made by server-side apply.
    verbs: [get, list, watch{{ if eq .Values.tls.source "self" }}, create, patch{{ end }}]
  # The replicas announce their configs here. They create this Lease by server-side apply too.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ printf "%s-replicas" (include "crdshift.fullname" .) | quote }}]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "crdshift.metadata" . | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "crdshift.fullname" . | quote }} }
subjects:
  - { kind: ServiceAccount, name: {{ include "crdshift.fullname" . | quote }}, namespace: {{ .Release.Namespace | quote }} }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "crdshift.clusterName" . }}
  labels: {{- include "crdshift.labels" . | nindent 4 }}
rules:
  {{- include "crdshift.definitionRule" (dict "on" "crds" "names" $names.crds "verbs" "get, list, watch, patch") | indent 2 }}
  {{- include "crdshift.definitionRule" (dict "on" "xrds" "names" $names.xrds "verbs" "get, list, watch, patch") | indent 2 }}
  {{- include "crdshift.definitionRule" (dict "on" "crds" "names" $names.generated "verbs" "get, list, watch") | indent 2 }}
  {{- if include "crdshift.guardPort" . }}
  # guard-policy.yaml narrows `patch` to the caBundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ include "crdshift.clusterName" . }}]
    verbs: [get, list, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "crdshift.clusterName" . }}
  labels: {{- include "crdshift.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "crdshift.clusterName" . }} }
subjects:
  - { kind: ServiceAccount, name: {{ include "crdshift.fullname" . | quote }}, namespace: {{ .Release.Namespace | quote }} }
{{- /*
The hooks' rights, which the serving pods do not get. They are no hooks themselves, since `helm test --logs` in Helm 3
takes every test hook for a pod.
*/}}
{{- $account := printf "%s-hooks" (include "crdshift.fullname" .) }}
{{- $role := printf "%s.hooks" (include "crdshift.clusterName" .) }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "crdshift.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
  labels: {{- include "crdshift.labels" . | nindent 4 }}
rules:
  {{- $verbs := not (empty .Values.takeOver) | ternary "get, patch" "get" }}
  {{- include "crdshift.definitionRule" (dict "on" "crds" "names" $names.crds "verbs" $verbs) | indent 2 }}
  {{- include "crdshift.definitionRule" (dict "on" "xrds" "names" $names.xrds "verbs" $verbs) | indent 2 }}
  {{- include "crdshift.definitionRule" (dict "on" "crds" "names" $names.generated "verbs" "get") | indent 2 }}
  # A dry run needs the same right as the write. hooks-policy.yaml refuses the write.
  {{- range $names.all }}
  - apiGroups: [{{ (splitn "." 2 .)._1 | quote }}]
    resources: [{{ (splitn "." 2 .)._0 | quote }}]
    verbs: [list, create, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
  labels: {{- include "crdshift.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }} }
subjects:
  - { kind: ServiceAccount, name: {{ $account }}, namespace: {{ .Release.Namespace | quote }} }
