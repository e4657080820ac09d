{{- if .Values.admissionPolicy.enabled }}
{{- if semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- fail "admissionPolicy.enabled needs Kubernetes 1.30 or newer" }}
{{- end }}
{{- $suffixes := dict }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "crdshift.clusterName" . }}
  labels: {{- include "crdshift.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    # Each write is judged in the version that its author used, with no further conversion.
    matchPolicy: Exact
    resourceRules:
      {{- range .Values.crds }}
      {{- $name := splitn "." 2 . }}
      {{- $_ := set $suffixes $name._1 (printf ".%s.crdshift1/" (sha256sum $name._1 | trunc 6)) }}
      - apiGroups: [{{ $name._1 | quote }}]
        apiVersions: ['*']
        resources: [{{ $name._0 | quote }}]
        operations: [CREATE, UPDATE]
      {{- end }}
  matchConditions:
    - name: not-exempt
      expression: >-
        !(request.userInfo.username in {{ toJson .Values.admissionPolicy.exemptUsers }})
        && !request.userInfo.?groups.orValue([]).exists(group, group in {{ toJson .Values.admissionPolicy.exemptGroups }})
  variables:
    # Only this kind's own keys: controllers copy annotations from one kind to another.
    - name: prefix
      expression: request.kind.kind.lowerAscii() + '.'
    - name: suffix
      expression: >-
        {{ toJson $suffixes }}[request.kind.group]
    - name: after
      expression: object.metadata.?annotations.orValue({})
    - name: before
      expression: 'oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})'
    - name: manager
      expression: request.?options.?fieldManager.orValue('')
    - name: owners
      expression: object.metadata.?managedFields.orValue([])
    # To merge an apply, the apiserver converts the object there and back, so the webhook rewrites entries meanwhile.
    # Admission cannot tell an apply from an update, so this checks that the manager has applied and that nobody owns an entry.
    - name: applies
      expression: >-
        oldObject != null && size(variables.owners) > 0 && (variables.owners + oldObject.metadata.?managedFields.orValue([]))
        .exists(owner, owner.operation == 'Apply' && owner.?manager.orValue('') == variables.manager)
    - name: forged
      expression: >-
        variables.after.filter(key, key.startsWith(variables.prefix) && key.contains(variables.suffix)
        && !(key in variables.before && variables.before[key] == variables.after[key])
        && (!variables.applies
        || variables.owners.exists(owner, owner.?fieldsV1[?'f:metadata'][?'f:annotations'][?('f:' + key)].hasValue())))
    - name: stripped
      expression: >-
        variables.before.filter(key, key.startsWith(variables.prefix) && key.contains(variables.suffix)
        && !(key in variables.after))
    # How `crdshift retire` clears a version's entries: under crdshift's field manager, as someone who may change the CRD.
    - name: deliberate
      expression: >-
        variables.manager.startsWith('crdshift')
        && authorizer.group('apiextensions.k8s.io').resource('customresourcedefinitions')
        .name(request.resource.resource + '.' + request.resource.group).check('patch').allowed()
  validations:
    - expression: size(variables.forged) == 0
      reason: Forbidden
      messageExpression: >-
        'annotation ' + variables.forged[0] + ' holds a field of another API version, and only the conversion webhook
        writes it: leave it out of manifests, and set the field through the version that has it'
    - expression: size(variables.stripped) == 0 || variables.applies || variables.deliberate
      reason: Forbidden
      messageExpression: >-
        'annotation ' + variables.stripped[0] + ' holds a field of another API version, which this write would erase:
        keep the annotation, or remove the field through the version that has it'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "crdshift.clusterName" . }}
  labels: {{- include "crdshift.labels" . | nindent 4 }}
spec:
  policyName: {{ include "crdshift.clusterName" . }}
  validationActions: {{ toJson .Values.admissionPolicy.actions }}
{{- end }}
