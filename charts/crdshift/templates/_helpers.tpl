{{/* For objects that have no namespace, where two releases of one name would meet. */}}
{{- define "crdshift.clusterName" -}}
crdshift.{{ .Release.Namespace }}.{{ .Release.Name }}
{{- end }}

{{- define "crdshift.secretName" -}}
{{ .Values.tls.secretName | default (printf "%s-tls" .Release.Name) }}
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

{{- define "crdshift.selector" -}}
app.kubernetes.io/name: crdshift
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "crdshift.labels" -}}
{{ include "crdshift.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "crdshift.metadata" -}}
name: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "crdshift.labels" . | nindent 2 }}
{{- end }}

{{/* The files of the ConfigMap, as JSON. */}}
{{- define "crdshift.files" -}}
{{- $files := dict }}
{{- with .Values.config.typescript }}{{ $_ := set $files "crdshift.config.ts" . }}{{ end }}
{{- with .Values.config.yaml }}{{ $_ := set $files "crdshift.config.yaml" . }}{{ end }}
{{- if gt (len $files) 1 }}{{ fail "set config.typescript or config.yaml, not both" }}{{ end }}
{{- with .Values.clientAuth.ca }}{{ $_ := set $files "client-ca.crt" . }}{{ end }}
{{- toJson $files }}
{{- end }}

{{/* Named after its content: a change rolls the pods, and never reaches the old ones. Empty if there are no files. */}}
{{- define "crdshift.configMapName" -}}
{{- $files := include "crdshift.files" . }}
{{- if ne $files "{}" }}{{ .Release.Name }}-{{ sha256sum $files | trunc 10 }}{{ end }}
{{- end }}

{{/* What the webhook's pods and the test's pod share. */}}
{{- define "crdshift.pod" -}}
serviceAccountName: {{ .Release.Name | quote }}
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get $.Values $key }}
{{ $key }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{- define "crdshift.container" -}}
{{- with .Values.image -}}
{{- /* A values file gives a tag of digits as a float, which would print with an exponent. */}}
{{- $tag := ternary (int64 .tag) .tag (kindIs "float64" .tag) -}}
{{- $version := ternary (print ":" ($tag | default $.Chart.AppVersion)) (print "@" .digest) (empty .digest) -}}
image: {{ print .repository $version | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
resources: {{- toYaml .Values.resources | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{- define "crdshift.args" -}}
{{- if not .Values.crds }}{{ fail "name the CRDs to convert: --set 'crds={widgets.example.com}'" }}{{ end -}}
- serve
- --attach
- --crds={{ join "," .Values.crds }}
- --service={{ .Release.Namespace }}/{{ .Release.Name }}:{{ .Values.ports.service }}
- --path=/convert
- --port={{ .Values.ports.webhook }}
- --metrics-port={{ .Values.ports.metrics }}
{{- end }}
