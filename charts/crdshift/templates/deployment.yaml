{{- $configMap := include "crdshift.configMapName" . }}
{{- $guardPort := include "crdshift.guardPort" . }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "crdshift.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  # An old pod goes only after a new one is ready, so a broken config or image replaces nothing.
  # All new pods start at once, which keeps short the time in which two configs serve.
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 100% }
  selector:
    matchLabels: {{- include "crdshift.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "crdshift.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict "crdshift.io/config" $configMap) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      {{- include "crdshift.pod" . | nindent 6 }}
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
            {{- if $guardPort }}
            - --guard-port={{ $guardPort }}
            {{- else }}
            - --no-guard
            {{- end }}
            - --log-level={{ .Values.logLevel }}
            - --drain-seconds={{ .Values.drainSeconds }}
            {{- if .Values.takeOver }}
            - --take-over={{ join "," .Values.crds }}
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
            {{- with $guardPort }}
            - { name: guard, containerPort: {{ . }} }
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
          {{- if $configMap }}
          volumeMounts:
            - { name: config, mountPath: /etc/crdshift, readOnly: true }
      volumes:
        - name: config
          configMap: { name: {{ $configMap }} }
          {{- end }}
