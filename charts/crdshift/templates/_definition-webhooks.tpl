{{- /* The webhooks that keep a stanza. src/kube/definition-webhooks.ts gives the same and says why, and a test compares the two. */}}
{{- define "crdshift.definitionWebhooks" -}}
{{- $crds := dict "clientConfig" .clientConfig "group" "apiextensions.k8s.io" "resource" "customresourcedefinitions" }}
{{- $xrds := dict "clientConfig" .clientConfig "group" "apiextensions.crossplane.io" "resource" "compositeresourcedefinitions" }}
{{- $isNamed := "object.metadata.?name.orValue('') == '%s'" }}
{{- $isUnconverted := "(size(%[1]s.spec.?versions.orValue([])) > 1 && %[1]s.spec.conversion.strategy != 'Webhook')" }}
{{- $isOwn := "(has(request.options.fieldManager) && request.options.fieldManager == 'crdshift')" }}
{{- range $name := .names.all }}
{{- $leavesNone := printf "%s && %s" (printf $isNamed $name) (printf $isUnconverted "object") }}
{{- $expression := printf "%s && !%s && !%s" $leavesNone (printf $isUnconverted "oldObject") $isOwn }}
{{ include "crdshift.definitionWebhook" (merge (dict "name" (print "stanza." $name) "failurePolicy" "Fail" "operations" "UPDATE" "expression" $expression) $crds) }}
{{- if not (get $.names.xrdOf $name) }}
{{ include "crdshift.definitionWebhook" (merge (dict "name" (print "new-crd." $name) "failurePolicy" "Ignore" "operations" "CREATE" "expression" $leavesNone) $crds) }}
{{- end }}
{{- end }}
{{- range $name := .names.xrds }}
{{ include "crdshift.definitionWebhook" (merge (dict "name" (print "xrd." $name) "failurePolicy" "Ignore" "operations" "CREATE, UPDATE" "expression" (printf $isNamed $name)) $xrds) }}
{{- end }}
{{- end }}

{{- define "crdshift.definitionWebhook" -}}
- name: {{ .name }}
  admissionReviewVersions: [v1]
  clientConfig: {{ toJson .clientConfig }}
  failurePolicy: {{ .failurePolicy }}
  timeoutSeconds: 10
  sideEffects: None
  matchPolicy: Exact
  rules:
    - apiGroups: [{{ .group }}]
      apiVersions: ['*']
      resources: [{{ .resource }}]
      operations: [{{ .operations }}]
      scope: '*'
  matchConditions:
    - name: ours
      expression: {{ .expression | quote }}
{{- end }}
