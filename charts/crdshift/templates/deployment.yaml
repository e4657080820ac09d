{{- $configMap := include "crdshift.configMapName" . }}
{{- $existingConfigMap := tpl (.Values.config.existingConfigMap | default "") . | trim }}
{{- /* The apiserver takes any name for a volume's ConfigMap, and the pods would wait for it for ever. */}}
{{- if and .Values.config.existingConfigMap (not (regexMatch "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$" $existingConfigMap)) }}
{{- fail (printf "config.existingConfigMap gives %q, which is not the name of a ConfigMap: its template sees .Release, .Values.global and this chart's .Values and .Chart, not a parent's" $existingConfigMap) }}
{{- end }}
{{- if eq (int .Values.ports.webhook) (int .Values.ports.metrics) }}
{{- fail "ports.webhook and ports.metrics must differ, since a pod listens on both" }}
{{- end }}
{{- $guardPort := include "crdshift.guardPort" . }}
{{- $hasGuardListener := include "crdshift.hasGuardListener" . }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "crdshift.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    type: RollingUpdate
    {{- if .Values.hostNetwork }}
    # A node's ports fit one pod, and there may be no free node. So one old pod goes first, while the others serve.
    rollingUpdate: { maxUnavailable: 1, maxSurge: 0 }
    {{- else }}
    # An old pod goes only after a new one is ready, so a broken config or image replaces nothing.
    # All new pods start at once, which keeps short the time in which two configs serve.
    rollingUpdate: { maxUnavailable: 0, maxSurge: 100% }
    {{- end }}
  selector:
    matchLabels: {{- include "crdshift.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "crdshift.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations: {{- merge (dict "crdshift.io/config" $configMap) (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      {{- include "crdshift.pod" . | nindent 6 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      # A Service named crdshift would set CRDSHIFT_PORT.
      enableServiceLinks: false
      # The apiserver waits 30 s for a review.
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 35 }}
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          {{- if semverCompare ">=1.27.0-0" $.Capabilities.KubeVersion.Version }}
          matchLabelKeys: [pod-template-hash]
          {{- end }}
          labelSelector:
            matchLabels: {{- include "crdshift.selector" $ | nindent 14 }}
        {{- end }}
        {{- end }}
      containers:
        - name: webhook
          {{- include "crdshift.container" . | nindent 10 }}
          args:
            {{- include "crdshift.args" . | nindent 12 }}
            {{- if $hasGuardListener }}
            - --guard-port={{ $guardPort }}
            {{- else if not $guardPort }}
            - --no-guard
            {{- end }}
            - --log-level={{ .Values.logLevel }}
            - --drain-seconds={{ .Values.drainSeconds }}
            {{- if .Values.takeOver }}
            - --take-over={{ join "," (include "crdshift.names" . | fromJson).attached }}
            {{- end }}
            {{- if eq .Values.tls.source "self" }}
            - --secret={{ include "crdshift.secretName" . }}
            - --cert-lifetime={{ include "crdshift.certLifetime" . }}
            - --ca-lifetime={{ .Values.tls.caLifetime }}
            {{- else }}
            - --existing-secret={{ include "crdshift.secretName" . }}
            {{- end }}
            {{- if or .Values.config.typescript .Values.config.yaml }}
            - --config=/etc/crdshift/crdshift.config.{{ if .Values.config.yaml }}yaml{{ else }}ts{{ end }}
            {{- end }}
            {{- if .Values.clientAuth.ca }}
            - --client-ca=/etc/crdshift/client-ca.crt
            {{- end }}
            {{- with .Values.clientAuth.name }}
            {{- if not $.Values.clientAuth.ca }}{{ fail "clientAuth.name needs clientAuth.ca" }}{{ end }}
            - {{ printf "--client-name=%s" . | quote }}
            {{- end }}
          {{- with .Values.env }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - { name: webhook, containerPort: {{ .Values.ports.webhook }} }
            - { name: metrics, containerPort: {{ .Values.ports.metrics }} }
            {{- if $hasGuardListener }}
            - { name: guard, containerPort: {{ $guardPort }} }
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          # The threshold is high, because taking a busy replica out of the Service only makes the others busier.
          # The period is short, so that the new pods of a rollout turn ready close together.
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 10
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          {{- if $existingConfigMap }}
          # serve finds the config here by its name.
          workingDir: /config
          {{- end }}
          {{- if or $configMap $existingConfigMap }}
          volumeMounts:
            {{- if $configMap }}
            - { name: config, mountPath: /etc/crdshift, readOnly: true }
            {{- end }}
            {{- if $existingConfigMap }}
            - { name: existing-config, mountPath: /config, readOnly: true }
            {{- end }}
      volumes:
        {{- if $configMap }}
        - name: config
          configMap: { name: {{ $configMap }} }
        {{- end }}
        {{- if $existingConfigMap }}
        - name: existing-config
          configMap: { name: {{ $existingConfigMap | quote }} }
        {{- end }}
          {{- end }}
