{{- /*
RBAC cannot limit `patch` to one field. With the whole right, a pod could add a webhook or change one's rules, and so
intercept writes of any resource.
*/}}

{{- /* A list of all that the pods may not change in an object. `dyn` lets one expression serve both kinds. */}}
{{- define "crdshift.pinned" -}}
{{- $metadata := list }}
{{- range list "labels" "annotations" "ownerReferences" "finalizers" }}
{{- $metadata = append $metadata (printf "dyn(%s.metadata.?%s)" $ .) }}
{{- end }}
{{- $webhook := list }}
{{- range list "name" "rules" "matchConditions" "matchPolicy" "namespaceSelector" "objectSelector" "failurePolicy" "timeoutSeconds" "sideEffects" "reinvocationPolicy" "admissionReviewVersions" "clientConfig.?url" "clientConfig.?service" }}
{{- $webhook = append $webhook (printf "dyn(w.?%s)" .) }}
{{- end -}}
[{{ join ", " $metadata }}, dyn(dyn({{ . }}).?webhooks.orValue([]).map(w, [{{ join ", " $webhook }}]))]
{{- end }}

{{- if include "crdshift.guardPort" . }}
{{- $name := printf "%s.ca-bundle" (include "crdshift.clusterName" .) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "crdshift.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        resourceNames: [{{ include "crdshift.clusterName" . }}]
        operations: [UPDATE]
  matchConditions:
    - name: pods
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "crdshift.fullname" . }}'
  validations:
    - expression: >-
        {{ include "crdshift.pinned" "object" }}
        == {{ include "crdshift.pinned" "oldObject" }}
      reason: Forbidden
      message: crdshift's pods may change only the caBundle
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
