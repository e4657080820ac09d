{{/* Where this chart stands below its parents, by name or alias, such as `a` or `database-a`. Empty if it has none. */}}
{{- define "crdshift.alias" -}}
{{- $path := rest (splitList "/charts/" (trimSuffix "/templates" .Template.BasePath)) | join "-" }}
{{- regexReplaceAll "[^a-z0-9]+" (lower $path) "-" }}
{{- end }}

{{/* The name of the Service and of most other objects. At 53 characters, the longest of a release, suffixes still fit. */}}
{{- define "crdshift.fullname" -}}
{{- $name := .Values.fullnameOverride | default (list .Release.Name (include "crdshift.alias" .) | compact | join "-") }}
{{- if gt (len $name) 53 }}{{ $name = printf "%s-%s" (trunc 44 $name) (sha256sum $name | trunc 8) }}{{ end }}
{{- $name }}
{{- end }}

{{/* For objects that have no namespace, where two releases of one name would meet. */}}
{{- define "crdshift.clusterName" -}}
crdshift.{{ .Release.Namespace }}.{{ include "crdshift.fullname" . }}
{{- end }}

{{- define "crdshift.secretName" -}}
{{ .Values.tls.secretName | default (printf "%s-tls" (include "crdshift.fullname" .)) }}
{{- end }}

{{/* The CA of someone else's issuer may live for only 90 days, which is cert-manager's default. */}}
{{- define "crdshift.certLifetime" -}}
{{- $hasIssuer := and (eq .Values.tls.source "cert-manager") (not (empty .Values.tls.issuerRef)) -}}
{{ .Values.tls.certLifetime | default (ternary "720h" "8760h" $hasIssuer) }}
{{- end }}

{{/* A duration such as 1h30m, in seconds. */}}
{{- define "crdshift.seconds" -}}
{{- $total := 0 }}
{{- range regexFindAll "[0-9]+[hms]" . -1 }}
{{- $unit := get (dict "h" 3600 "m" 60 "s" 1) (regexFind "[hms]" .) }}
{{- $total = add $total (mul (atoi (regexFind "[0-9]+" .)) $unit) }}
{{- end }}
{{- $total }}
{{- end }}

{{/*
The guard's port, or nothing if there is no guard. The defaults are repeated here, because `helm upgrade --reuse-values`
takes all defaults from the installed chart, which may have none for the guard.
*/}}
{{- define "crdshift.guardPort" -}}
{{- $guard := .Values.guard | default dict }}
{{- if and (dig "enabled" true $guard) (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}
{{- dig "port" 9444 $guard | int }}
{{- end }}
{{- end }}

{{/* Empty unless the pods listen on a second port for the guard. */}}
{{- define "crdshift.hasGuardListener" -}}
{{- with include "crdshift.guardPort" . }}{{ if ne (int .) (int $.Values.ports.webhook) }}true{{ end }}{{ end }}
{{- end }}

{{/* The Service's port for metrics, which gives way to the port for conversion. */}}
{{- define "crdshift.metricsServicePort" -}}
{{ ternary 8081 8080 (eq (int .Values.ports.service) 8080) }}
{{- end }}

{{- define "crdshift.selector" -}}
app.kubernetes.io/name: crdshift
app.kubernetes.io/instance: {{ include "crdshift.fullname" . | quote }}
{{- end }}

{{- define "crdshift.labels" -}}
{{ include "crdshift.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "crdshift.metadata" -}}
name: {{ include "crdshift.fullname" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "crdshift.labels" . | nindent 2 }}
{{- end }}

{{/* The files of the ConfigMap, as JSON. */}}
{{- define "crdshift.files" -}}
{{- $files := dict }}
{{- with .Values.config.typescript }}{{ $_ := set $files "crdshift.config.ts" . }}{{ end }}
{{- with .Values.config.yaml }}{{ $_ := set $files "crdshift.config.yaml" . }}{{ end }}
{{- if gt (len $files) 1 }}{{ fail "set config.typescript or config.yaml, not both" }}{{ end }}
{{- if and $files .Values.config.existingConfigMap }}{{ fail "set config.existingConfigMap or the config's text, not both" }}{{ end }}
{{- with .Values.clientAuth.ca }}{{ $_ := set $files "client-ca.crt" . }}{{ end }}
{{- toJson $files }}
{{- end }}

{{/* Named after its content: a change rolls the pods, and never reaches the old ones. Empty if there are no files. */}}
{{- define "crdshift.configMapName" -}}
{{- $files := include "crdshift.files" . }}
{{- if ne $files "{}" }}{{ include "crdshift.fullname" . }}-{{ sha256sum $files | trunc 10 }}{{ end }}
{{- end }}

{{/* For a pod that runs as the webhook does. */}}
{{- define "crdshift.pod" -}}
serviceAccountName: {{ include "crdshift.fullname" . | quote }}
{{ include "crdshift.podSettings" . }}
{{- end }}

{{/* What all pods share, whatever their ServiceAccount. */}}
{{- define "crdshift.podSettings" -}}
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- /* Parents give global.imagePullSecrets as names, or as a pod does. */}}
{{- $pullSecrets := list }}
{{- range concat (dig "imagePullSecrets" list (.Values.global | default dict) | default list) (.Values.imagePullSecrets | default list) }}
{{- $pullSecrets = append $pullSecrets (ternary (dict "name" .) . (kindIs "string" .)) }}
{{- end }}
{{- with $pullSecrets }}
imagePullSecrets: {{- uniq . | toYaml | nindent 2 }}
{{- end }}
{{- range $key := list "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get $.Values $key }}
{{ $key }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{/* global.imageRegistry takes the place of the repository's registry, if it names one. */}}
{{- define "crdshift.repository" -}}
{{- $repository := .Values.image.repository }}
{{- with dig "imageRegistry" "" (.Values.global | default dict) }}
{{- $repository = printf "%s/%s" (trimSuffix "/" .) (regexReplaceAll "^(localhost|[^/]*[.:][^/]*)/" $repository "") }}
{{- end }}
{{- $repository }}
{{- end }}

{{- define "crdshift.container" -}}
{{- with .Values.image -}}
{{- /* A values file gives a tag of digits as a float, which would print with an exponent. */}}
{{- $tag := ternary (int64 .tag) .tag (kindIs "float64" .tag) -}}
{{- $version := ternary (print ":" ($tag | default $.Chart.AppVersion)) (print "@" .digest) (empty .digest) -}}
image: {{ print (include "crdshift.repository" $) $version | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
resources: {{- toYaml .Values.resources | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{/*
The names of what is converted, as JSON. `attached` has those of `crds` and `xrds`, and `all` also those of the claims.
`xrdOf` gives the XRD of each CRD that Crossplane generates.
*/}}
{{- define "crdshift.names" -}}
{{- $crds := .Values.crds | default list }}
{{- $xrds := list }}
{{- $xrdOf := dict }}
{{- range .Values.xrds }}
{{- $xrd := ternary (dict "name" .) . (kindIs "string" .) }}
{{- $xrds = append $xrds $xrd.name }}
{{- range list $xrd.name $xrd.claims | compact }}
{{- if has . $crds }}{{ fail (printf "%s is in xrds, so leave it out of crds" .) }}{{ end }}
{{- $_ := set $xrdOf . $xrd.name }}
{{- end }}
{{- end }}
{{- if not (or $crds $xrds) }}{{ fail "name the CRDs to convert: --set 'crds={widgets.example.com}', or set xrds" }}{{ end }}
{{- $generated := keys $xrdOf | sortAlpha }}
{{- dict "crds" $crds "xrds" $xrds "attached" (concat $crds $xrds) "generated" $generated "all" (concat $crds $generated) "xrdOf" $xrdOf | toJson }}
{{- end }}

{{/* A rule of a ClusterRole, for `crds` or `xrds` as `on` says. With no names there is none, since that would allow all. */}}
{{- define "crdshift.definitionRule" -}}
{{- if .names }}
- apiGroups: [{{ eq .on "xrds" | ternary "apiextensions.crossplane.io" "apiextensions.k8s.io" }}]
  resources: [{{ eq .on "xrds" | ternary "compositeresourcedefinitions" "customresourcedefinitions" }}]
  resourceNames: {{ toJson .names }}
  verbs: [{{ .verbs }}]
{{- end }}
{{- end }}

{{- define "crdshift.args" -}}
- serve
- --attach
- --crds={{ join "," (include "crdshift.names" . | fromJson).attached }}
- --service={{ .Release.Namespace }}/{{ include "crdshift.fullname" . }}:{{ .Values.ports.service }}
- --path=/convert
- --port={{ .Values.ports.webhook }}
- --metrics-port={{ .Values.ports.metrics }}
{{- end }}

{{/* A pod that runs `crdshift hook`. Takes the chart's context as `root`, the `check`, and Helm's `events` for it. */}}
{{- define "crdshift.hook" -}}
{{- $check := .check }}
{{- $events := .events }}
{{- with .root }}
{{- $name := include "crdshift.fullname" . }}
{{- /* Not the webhook's name, or the Service would send reviews here. A sidecar would keep the pod from ending. */}}
{{- $labels := dict "app.kubernetes.io/name" (print "crdshift-" $check) "app.kubernetes.io/instance" $name "sidecar.istio.io/inject" "false" }}
{{- $annotations := dict "helm.sh/hook" $events "helm.sh/hook-delete-policy" "before-hook-creation" "linkerd.io/inject" "disabled" }}
{{- if ne $check "test" }}{{ $_ := set $annotations "helm.sh/hook-output-log-policy" "hook-failed" }}{{ end -}}
apiVersion: v1
kind: Pod
metadata:
  name: {{ $name }}-{{ $check }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge $labels (.Values.podLabels | default dict) | toYaml | nindent 4 }}
  annotations: {{- merge $annotations (.Values.podAnnotations | default dict) | toYaml | nindent 4 }}
spec:
  serviceAccountName: {{ $name }}-hooks
  {{- include "crdshift.podSettings" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: {{ $check }}
      {{- include "crdshift.container" . | nindent 6 }}
      args:
        - hook
        - {{ $check }}
        - --crds={{ join "," (include "crdshift.names" . | fromJson).attached }}
        - --service={{ .Release.Namespace }}/{{ $name }}:{{ .Values.ports.service }}
        {{- if not (include "crdshift.guardPort" .) }}
        - --no-guard
        {{- end }}
{{- end }}
{{- end }}
