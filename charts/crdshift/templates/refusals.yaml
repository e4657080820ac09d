{{- /* Renders nothing. Refuses the values and changes that would do harm. `lookup` finds nothing under `helm template`. */}}

{{- $names := include "crdshift.names" . | fromJson }}

{{- if dig "enabled" false (.Values.admissionPolicy | default dict) }}
{{- fail "admissionPolicy has been replaced by the guard, which is on by default: delete admissionPolicy from your values, or with --reuse-values add --set admissionPolicy.enabled=false" }}
{{- end }}

{{- with include "crdshift.guardPort" . }}
{{- $ports := $.Values.ports }}
{{- $metricsServicePort := include "crdshift.metricsServicePort" $ }}
{{- if has (int .) (list (int $ports.metrics) (int $ports.service) (int $metricsServicePort)) }}
{{- fail (printf "guard.port cannot be %s: it must differ from ports.metrics, ports.service and the Service's metrics port %s" . $metricsServicePort) }}
{{- end }}
{{- range $.Values.env }}
{{- if eq (toString .name) "CRDSHIFT_NO_GUARD" }}
{{- fail "env cannot set CRDSHIFT_NO_GUARD, since the apiserver would still call the guard: set guard.enabled=false" }}
{{- end }}
{{- end }}
{{- end }}

{{- /*
cert-manager renews a CA when a third of its life is left, and does not reissue or shorten what that CA signed.
So a certificate that is issued just before must fit into that third.
*/}}
{{- $certLifetime := include "crdshift.certLifetime" . }}
{{- $certSeconds := include "crdshift.seconds" $certLifetime | int64 }}
{{- $caSeconds := include "crdshift.seconds" (.Values.tls.caLifetime | default "87600h") | int64 }}
{{- if and (eq .Values.tls.source "cert-manager") (not .Values.tls.issuerRef) (lt $caSeconds (mul 3 $certSeconds)) }}
{{- fail (printf "tls.caLifetime must be at least three times tls.certLifetime (%s), or cert-manager issues certificates that outlive their CA" $certLifetime) }}
{{- end }}
{{- if and (eq .Values.tls.source "self") (lt $caSeconds $certSeconds) }}
{{- fail (printf "tls.caLifetime must be at least tls.certLifetime (%s), since a certificate cannot outlive its CA" $certLifetime) }}
{{- end }}

{{- /* Old and new pods would each put their own path or port back in the CRDs, and the new ones might never be ready. */}}
{{- range .Values.env }}
{{- if eq (toString .name) "CRDSHIFT_PATH" }}
{{- fail "env cannot set CRDSHIFT_PATH: the chart always serves /convert, and points the CRDs there" }}
{{- end }}
{{- end }}
{{- range dig "spec" "ports" list (lookup "v1" "Service" .Release.Namespace (include "crdshift.fullname" .)) }}
{{- if and (eq (.name | default "") "webhook") (ne (int .port) (int $.Values.ports.service)) }}
{{- fail (printf "ports.service cannot change from %d in an upgrade: install another release with takeOver=true" (int .port)) }}
{{- end }}
{{- end }}

{{- /* The installed ClusterRole names the CRDs that the release has attached so far. */}}
{{- range dig "rules" list (lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" (include "crdshift.clusterName" .)) }}
{{- range $name := ternary .resourceNames list (has "customresourcedefinitions" .resources) }}
{{- if not (has $name $names.all) }}
{{- $crd := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name }}
{{- $service := dig "spec" "conversion" "webhook" "clientConfig" "service" dict $crd }}
{{- if and (eq (get $service "namespace") $.Release.Namespace) (eq (get $service "name") (include "crdshift.fullname" $)) }}
{{- fail (printf "crds and xrds cannot drop %s, which this release still converts: run `crdshift retire` or `crdshift detach` first, or give it to another release with takeOver=true" $name) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- if and .Values.hostNetwork (lt (int (ternary .Values.autoscaling.minReplicas .Values.replicas .Values.autoscaling.enabled)) 2) }}
{{- fail "hostNetwork needs two or more replicas, since a rollout stops an old pod before it starts a new one" }}
{{- end }}

{{- /*
Under a new name, Helm would delete the Service that the CRDs call. The release's Service is this chart's if it has this
chart's path or, from the first release of crdshift, its name. After a change of alias, only a CRD shows that.
*/}}
{{- $name := include "crdshift.fullname" . }}
{{- range (lookup "v1" "Service" .Release.Namespace "").items }}
{{- $isOfRelease := eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" .) $.Release.Name }}
{{- $isWebhook := eq (dig "spec" "selector" "app.kubernetes.io/name" "" .) "crdshift" }}
{{- $installed := .metadata.name }}
{{- if and $isOfRelease $isWebhook (ne $installed $name) }}
{{- $path := dig "metadata" "annotations" "crdshift.io/chart" "" . }}
{{- $hasChartLabel := regexMatch (printf "^%s-[0-9]+[.]" (regexQuoteMeta $.Chart.Name)) (dig "metadata" "labels" "helm.sh/chart" "" .) }}
{{- $isOurs := ternary $hasChartLabel (eq (print $path "/templates") $.Template.BasePath) (empty $path) }}
{{- range ternary list $names.all (not (empty $.Values.takeOver)) }}
{{- $service := dig "spec" "conversion" "webhook" "clientConfig" "service" dict (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" .) }}
{{- if and (eq (get $service "namespace") $.Release.Namespace) (eq (get $service "name") $installed) }}{{ $isOurs = true }}{{ end }}
{{- end }}
{{- if $isOurs }}
{{- fail (printf "this upgrade would rename the Service %s to %s, and conversion would stop: set fullnameOverride=%s in the values of %s" $installed $name $installed $.Chart.Name) }}
{{- end }}
{{- end }}
{{- end }}
