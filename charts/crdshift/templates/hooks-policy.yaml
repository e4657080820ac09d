{{- /* RBAC cannot limit a right to dry runs. Like the guard, this needs Kubernetes 1.30 and the right to create policies. */}}
{{- if include "crdshift.guardPort" . }}
{{- $name := printf "%s.hooks" (include "crdshift.clusterName" .) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "crdshift.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    # Every version is matched as it is, so the policy never needs a conversion.
    matchPolicy: Exact
    resourceRules:
      {{- range (include "crdshift.names" . | fromJson).all }}
      - apiGroups: [{{ (splitn "." 2 .)._1 | quote }}]
        apiVersions: ['*']
        resources: [{{ (splitn "." 2 .)._0 | quote }}]
        operations: [CREATE, UPDATE]
      {{- end }}
  matchConditions:
    - name: hooks
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "crdshift.fullname" . }}-hooks'
  validations:
    - expression: request.dryRun
      reason: Forbidden
      message: crdshift's hooks may make only dry runs
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "crdshift.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
