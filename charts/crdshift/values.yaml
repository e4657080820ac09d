# The CRDs to attach, by name. RBAC allows these and no others.
crds: []
# The Crossplane XRDs to attach, by name. Give one that offers claims together with the name of their CRD:
#   - { name: xdatabases.example.com, claims: databases.example.com }
xrds: []

# Take those CRDs from another webhook, or from a CA injector, once these pods are ready.
# A hook gives them back if the apiserver then cannot reach the pods.
takeOver: false

# The NAME of the Service, the Deployment and the rest. The default is RELEASE or, as a dependency, RELEASE-ALIAS.
# An upgrade cannot change it.
fullnameOverride: ''

# The config's text, in one of the two forms: --set-file config.typescript=crdshift.config.ts
# It may import only crdshift, and types. With none of these three, the image brings its own.
config:
  typescript: ''
  yaml: ''
  # A ConfigMap with crdshift.config.yaml or crdshift.config.ts, and the files that it imports. The name is a template.
  # Pods read it when they start, so give it a new name for each change.
  existingConfigMap: ''

# No image is published: build the Dockerfile and push it. global.imageRegistry replaces its registry.
image:
  repository: crdshift
  # The default is the chart's appVersion.
  tag: ''
  # sha256:…, which wins over the tag.
  digest: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

tls:
  # self: the replicas issue and renew a CA and a certificate.
  # cert-manager: the chart creates a Certificate.
  # secret: you keep tls.crt, tls.key and ca.crt in the Secret.
  source: self
  # The default is NAME-tls.
  secretName: ''
  # For self and cert-manager. Each is renewed after two thirds of its life.
  # The default is 8760h, or 720h with issuerRef. Keep it within a third of the life of that issuer's CA.
  certLifetime: ''
  # At least certLifetime, and for cert-manager's private CA at least three times as long.
  caLifetime: 87600h
  # For cert-manager: an Issuer or ClusterIssuer, as { name, kind }. Without one the chart makes a private CA.
  issuerRef: {}

# Refuse callers that have no client certificate. kube-apiserver presents none on conversion calls,
# so this is only for a cluster in which a proxy between them does.
clientAuth:
  # The PEM CA that signs it. Setting this turns the check on.
  ca: ''
  # The name that the certificate must have, if any.
  name: ''

# The pods also serve admission for the CRDs, so that no writer can lose hidden fields, get past validation or
# take a version down. It is left out below Kubernetes 1.30.
guard:
  enabled: true
  # Of the pods and of the Service. The apiserver must be able to reach it. It may be the same as ports.webhook.
  port: 9444
  # The annotations that the config names under `adopt`. The pods are not ready while one is missing here.
  adoptedAnnotations: []

# After each upgrade, run `crdshift migrate` as a Job for those of the CRDs that have an old stored version.
migrate:
  enabled: false
  # Objects a second, at most.
  rate: 100

replicas: 2
resources:
  requests: { cpu: 100m, memory: 160Mi }
  limits: { memory: 1Gi }

# Replaces `replicas`.
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 6
  # Of the CPU request. A replica can use one core.
  targetCPUUtilizationPercentage: 500

# Made only for two or more replicas.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

networkPolicy:
  enabled: false
  # NetworkPolicy peers. An empty list means anyone: an apiserver's address depends on the cluster.
  webhookFrom: []
  metricsFrom: []
  apiServerTo: []
  apiServerPorts: [443, 6443]

# Both need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}
# A ConfigMap with dashboard.json, labelled for Grafana's sidecar.
dashboard:
  enabled: false
  labels: {}

logLevel: info
# How long a terminating pod goes on serving while it is removed from the Service's endpoints.
drainSeconds: 5
# The pods' ports for conversion and metrics, and the Service's port for conversion, which an upgrade cannot change.
ports: { webhook: 9443, metrics: 8080, service: 443 }
service:
  annotations: {}
# For a cluster whose apiserver cannot reach pod addresses. It takes a node for each replica, with those ports free.
hostNetwork: false
# More variables, such as the CRDSHIFT_* form of a flag of `crdshift serve` that the chart does not set.
env: []

podAnnotations: {}
podLabels: {}
priorityClassName: ''
nodeSelector: {}
tolerations: []
affinity: {}
# The default spreads the pods over nodes and zones, as far as there are any.
topologySpreadConstraints: []

# These meet the restricted Pod Security profile. The user id is the image's, or the one that OpenShift assigns.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: { type: RuntimeDefault }
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
