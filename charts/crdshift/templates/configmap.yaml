{{- $configMaps := dict }}
{{- /*
Helm deletes what an upgrade leaves out before the new pods are ready. If they never are, the old pods
still need their ConfigMap to be replaced or moved. So it stays in the release while a ReplicaSet uses it.
*/}}
{{- range (lookup "apps/v1" "ReplicaSet" .Release.Namespace "").items }}
{{- $name := dig "spec" "template" "metadata" "annotations" "crdshift.io/config" "" . }}
{{- if and $name .spec.replicas (eq (dig "metadata" "labels" "app.kubernetes.io/instance" "" .) (include "crdshift.fullname" $)) }}
{{- with lookup "v1" "ConfigMap" $.Release.Namespace $name }}{{ $_ := set $configMaps $name .data }}{{ end }}
{{- end }}
{{- end }}
{{- with include "crdshift.configMapName" . }}
{{- $_ := set $configMaps . (include "crdshift.files" $ | fromJson) }}
{{- end }}
{{- range $name, $data := $configMaps }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "crdshift.labels" $ | nindent 4 }}
  annotations:
    argocd.argoproj.io/sync-options: PruneLast=true
immutable: true
data: {{- toYaml $data | nindent 2 }}
{{- end }}
