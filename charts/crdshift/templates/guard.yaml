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

{{- /* Takes a CRD's name and the keys of stashes. Gives the conditions by phase and webhook, as JSON. */}}
{{- define "crdshift.conditions" -}}
{{- $plural := (splitn "." 2 .crd)._0 }}
{{- $group := (splitn "." 2 .crd)._1 }}
{{- $isEntry := printf "k.contains('.%s.crdshift1/') && k.startsWith(request.kind.kind.lowerAscii() + '.')" (sha256sum $group | trunc 6) }}
{{- with .stashKeys }}{{ $isEntry = printf "(k in %s || %s)" (toJson .) $isEntry }}{{ end }}
{{- $gains := include "crdshift.hasEntry" (dict "isEntry" $isEntry "object" "object" "other" "oldObject") }}
{{- $loses := include "crdshift.hasEntry" (dict "isEntry" $isEntry "object" "oldObject" "other" "object") }}
{{- $changesEntries := printf "(%s || %s)" $gains $loses }}
{{- $had := include "crdshift.hasEntry" (dict "isEntry" $isEntry "object" "oldObject") }}
{{- $has := include "crdshift.hasEntry" (dict "isEntry" $isEntry "object" "object") }}
{{- $hasEntries := printf "(%s || %s)" $had $has }}

{{- $isStatus := "(has(request.subResource) && request.subResource != '')" }}
{{- $isGoing := "(oldObject != null && has(oldObject.metadata.deletionTimestamp))" }}
{{- $mayPatchCrd := printf "authorizer.group('apiextensions.k8s.io').resource('customresourcedefinitions').name('%s').check('patch').allowed()" .crd }}
{{- $isRetire := printf "(has(request.options.fieldManager) && request.options.fieldManager.startsWith('crdshift') && %s)" $mayPatchCrd }}
{{- $mayUpdateStatus := printf "authorizer.group('%s').resource('%s').subresource('status').namespace(has(request.namespace) ? request.namespace : '').check('update').allowed()" $group $plural }}
{{- $isRestore := printf "(oldObject == null && %s)" $mayUpdateStatus }}

{{- $applied := "%s.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'].orValue('')" }}
{{- $oldApplied := printf $applied "oldObject" }}
{{- $wasSameVersion := printf `%s.startsWith('{"apiVersion":"' + object.apiVersion + '"')` $oldApplied }}
{{- $appliesNewVersion := printf "(%s && %s && %s != '' && %s != %s && !%s)" (include "crdshift.annotated" "oldObject") (include "crdshift.annotated" "object") $oldApplied $oldApplied (printf $applied "object") $wasSameVersion }}

{{- $strict := printf "%s && !%s && !%s && !%s" $changesEntries $isStatus $isGoing $isRetire }}
{{- $mutate := dict "strict" (printf "%s && !%s" $strict $isRestore) }}
{{- $_ := set $mutate "lenient" (printf "oldObject != null && (%s ? %s : %s || %s) && !%s" $isStatus $changesEntries $hasEntries $appliesNewVersion $isRetire) }}
{{- $validate := dict "strict" $strict "lenient" (printf "!%s || %s || %s" $changesEntries $isStatus $isGoing) }}
{{- dict "mutate" $mutate "validate" $validate | toJson }}
{{- end }}

{{- $stashKeys := dig "adoptedAnnotations" list (.Values.guard | default dict) }}
{{- with $port := include "crdshift.guardPort" . }}
{{- range $phase, $kind := dict "mutate" "MutatingWebhookConfiguration" "validate" "ValidatingWebhookConfiguration" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ include "crdshift.clusterName" $ }}
  labels: {{- include "crdshift.labels" $ | nindent 4 }}
webhooks:
  {{- range $crd := $.Values.crds }}
  {{- $name := splitn "." 2 $crd }}
  {{- $conditions := get (include "crdshift.conditions" (dict "crd" $crd "stashKeys" $stashKeys) | fromJson) $phase }}
  {{- range $webhook := list "strict" "lenient" }}
  - name: {{ $webhook }}.{{ $crd }}
    admissionReviewVersions: [v1]
    # The pods fill in the caBundle.
    clientConfig:
      service:
        namespace: {{ $.Release.Namespace | quote }}
        name: {{ include "crdshift.fullname" $ | quote }}
        port: {{ $port }}
        path: /convert/{{ $phase }}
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
{{- end }}
{{- end }}
