{{- /* The webhooks that keep a stanza. src/kube/definition-webhooks.ts gives the same and says why, and a test compares the two. */}}
{{- define "crdshift.definitionWebhooks" -}}
{{- $crds := dict "clientConfig" .clientConfig "group" "apiextensions.k8s.io" "resource" "customresourcedefinitions" }}
{{- $xrds := dict "clientConfig" .clientConfig "group" "apiextensions.crossplane.io" "resource" "compositeresourcedefinitions" }}
{{- $isAmong := "object.metadata.?name.orValue('') in %s" }}
{{- $isUnconverted := "(size(%[1]s.spec.?versions.orValue([])) > 1 && %[1]s.spec.conversion.strategy != 'Webhook')" }}
{{- $isOwn := "(has(request.options.fieldManager) && request.options.fieldManager == 'crdshift')" }}
{{- $isNewOrDetached := "(oldObject == null || oldObject.metadata.?annotations[?'crdshift.io/detached'].hasValue())" }}
{{- $leavesNone := printf "%s && %s && !%s && !%s" (printf $isAmong (toJson .names.all)) (printf $isUnconverted "object") (printf $isUnconverted "oldObject") $isOwn }}
{{ include "crdshift.definitionWebhook" (merge (dict "name" "stanza.crdshift.io" "failurePolicy" "Fail" "operations" "UPDATE" "expression" $leavesNone) $crds) }}
{{- $plain := list }}
{{- range .names.all }}{{ if not (get $.names.xrdOf .) }}{{ $plain = append $plain . }}{{ end }}{{ end }}
{{- if $plain }}
{{- $hasNone := printf "%s && %s && %s && !%s" (printf $isAmong (toJson $plain)) (printf $isUnconverted "object") $isNewOrDetached $isOwn }}
{{ include "crdshift.definitionWebhook" (merge (dict "name" "new-stanza.crdshift.io" "failurePolicy" "Ignore" "operations" "CREATE, UPDATE" "expression" $hasNone) $crds) }}
{{- end }}
{{- range $name := .names.xrds }}
{{ include "crdshift.definitionWebhook" (merge (dict "name" (print "xrd." $name) "failurePolicy" "Ignore" "operations" "CREATE, UPDATE" "expression" (printf $isAmong (toJson (list $name)))) $xrds) }}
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
