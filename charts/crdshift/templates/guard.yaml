{{- /* When the apiserver calls the guard. src/guard/webhooks.ts gives the same and says why, and a test compares the two. */}}
{{- define "crdshift.annotated" -}}
{{ . }} != null && has({{ . }}.metadata.annotations) && {{ . }}.metadata.annotations != null
{{- end }}

{{- /* Takes the object, the condition for an entry's key, and optionally another object that must lack that entry. */}}
{{- define "crdshift.hasEntry" -}}
{{- $differs := "" }}
{{- with .other }}
{{- $theirs := printf "%s.metadata.annotations" . }}
{{- $differs = printf "!(%s && k in %s && %s[k] == %s.metadata.annotations[k]) && " (include "crdshift.annotated" .) $theirs $theirs $.object }}
{{- end -}}
({{ include "crdshift.annotated" .object }} && {{ .object }}.metadata.annotations.exists(k, {{ $differs }}{{ .isEntry }}))
{{- end }}

{{- /* Takes a CRD's name, that of its XRD if any, and the keys of stashes. Gives the conditions by phase and webhook, as JSON. */}}
{{- define "crdshift.conditions" -}}
{{- $plural := (splitn "." 2 .crd)._0 }}
{{- $group := (splitn "." 2 .crd)._1 }}
{{- $isOurs := "k.startsWith(request.kind.kind.lowerAscii() + '.')" }}
{{- $definition := printf "group('apiextensions.k8s.io').resource('customresourcedefinitions').name('%s')" .crd }}
{{- with .xrd }}
{{- $isOurs = printf "(k.startsWith('%s.') || %s)" (splitn "." 2 .)._0 $isOurs }}
{{- $definition = printf "group('apiextensions.crossplane.io').resource('compositeresourcedefinitions').name('%s')" . }}
{{- end }}
{{- $isEntry := printf "k.contains('.%s.crdshift1/') && %s" (sha256sum $group | trunc 6) $isOurs }}
{{- with .stashKeys }}{{ $isEntry = printf "(k in %s || %s)" (toJson .) $isEntry }}{{ end }}
{{- $gains := include "crdshift.hasEntry" (dict "isEntry" $isEntry "object" "object" "other" "oldObject") }}
{{- $loses := include "crdshift.hasEntry" (dict "isEntry" $isEntry "object" "oldObject" "other" "object") }}
{{- $changesEntries := printf "(%s || %s)" $gains $loses }}
{{- $had := include "crdshift.hasEntry" (dict "isEntry" $isEntry "object" "oldObject") }}
{{- $has := include "crdshift.hasEntry" (dict "isEntry" $isEntry "object" "object") }}
{{- $hasEntries := printf "(%s || %s)" $had $has }}

{{- $isStatus := "(has(request.subResource) && request.subResource != '')" }}
{{- $isKept := "has(object.metadata.finalizers) && object.metadata.finalizers != null && f in object.metadata.finalizers" }}
{{- $removesFinalizer := printf "oldObject.metadata.?finalizers.orValue([]).exists(f, !(%s))" $isKept }}
{{- $isGoing := printf "(oldObject != null && has(oldObject.metadata.deletionTimestamp) && %s)" $removesFinalizer }}
{{- $mayPatchCrd := printf "authorizer.%s.check('patch').allowed()" $definition }}
{{- $isRetire := printf "(has(request.options.fieldManager) && request.options.fieldManager.startsWith('crdshift') && %s)" $mayPatchCrd }}
{{- $mayUpdateStatus := printf "authorizer.group('%s').resource('%s').subresource('status').namespace(has(request.namespace) ? request.namespace : '').check('update').allowed()" $group $plural }}
{{- $isRestore := printf "(oldObject == null && %s)" $mayUpdateStatus }}

{{- $applied := "%s.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'].orValue('')" }}
{{- $oldApplied := printf $applied "oldObject" }}
{{- $appliesOwnVersion := `%s.startsWith('{"apiVersion":"' + object.apiVersion + '"')` }}
{{- $appliesNewVersion := printf "(%s && %s && %s != '' && %s && !%s)" (include "crdshift.annotated" "oldObject") (include "crdshift.annotated" "object") $oldApplied (printf $appliesOwnVersion (printf $applied "object")) (printf $appliesOwnVersion $oldApplied) }}

{{- $mayFail := printf "!%s && !%s && !%s" $isStatus $isGoing $isRetire }}
{{- $mutate := dict "strict" (printf "(%s || %s) && %s && !%s" $changesEntries $appliesNewVersion $mayFail $isRestore) }}
{{- $_ := set $mutate "lenient" (printf "oldObject != null && (%s ? %s : %s) && !%s" $isStatus $changesEntries $hasEntries $isRetire) }}
{{- $validate := dict "strict" (printf "%s && %s" $changesEntries $mayFail) "lenient" (printf "!%s || %s || %s" $changesEntries $isStatus $isGoing) }}
{{- dict "mutate" $mutate "validate" $validate | toJson }}
{{- end }}

{{- $names := include "crdshift.names" . | fromJson }}
{{- $stashKeys := dig "adoptedAnnotations" list (.Values.guard | default dict) }}
{{- with $port := include "crdshift.guardPort" . }}
{{- range $phase, $kind := dict "mutate" "MutatingWebhookConfiguration" "validate" "ValidatingWebhookConfiguration" }}
{{- /* The pods fill in the caBundle. */}}
{{- $service := dict "namespace" $.Release.Namespace "name" (include "crdshift.fullname" $) "port" (int $port) "path" (print "/convert/" $phase) }}
{{- $clientConfig := dict "service" $service }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ include "crdshift.clusterName" $ }}
  labels: {{- include "crdshift.labels" $ | nindent 4 }}
webhooks:
  {{- range $crd := $names.all }}
  {{- $name := splitn "." 2 $crd }}
  {{- $conditions := get (include "crdshift.conditions" (dict "crd" $crd "xrd" (get $names.xrdOf $crd) "stashKeys" $stashKeys) | fromJson) $phase }}
  {{- range $webhook := list "strict" "lenient" }}
  - name: {{ $webhook }}.{{ $crd }}
    admissionReviewVersions: [v1]
    clientConfig: {{ toJson $clientConfig }}
    failurePolicy: {{ eq $webhook "strict" | ternary "Fail" "Ignore" }}
    timeoutSeconds: {{ eq $webhook "strict" | ternary 10 3 }}
    sideEffects: None
    matchPolicy: Exact
    {{- if and (eq $phase "mutate") (eq $webhook "lenient") }}
    reinvocationPolicy: IfNeeded
    {{- end }}
    rules:
      - apiGroups: [{{ $name._1 | quote }}]
        apiVersions: ['*']
        resources: [{{ $name._0 | quote }}, {{ printf "%s/status" $name._0 | quote }}]
        operations: [CREATE, UPDATE]
        scope: '*'
    matchConditions:
      - name: {{ $webhook }}
        expression: {{ get $conditions $webhook | quote }}
  {{- end }}
  {{- end }}
  {{- if eq $phase "mutate" }}
  {{- include "crdshift.definitionWebhooks" (dict "names" $names "clientConfig" $clientConfig) | trim | nindent 2 }}
  {{- end }}
{{- end }}
{{- end }}
