apiVersion: v1
kind: Namespace
metadata:
  name: hooks
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: widgets
  namespace: hooks
spec:
  interval: 10m
  # Leave time for the CRD to come and release a config that is held back.
  timeout: 15m
  chart:
    spec:
      chart: ./charts/crdshift
      sourceRef: { kind: GitRepository, name: flux-system, namespace: flux-system }
  values:
    crds: [widgets.example.com]
    config: { existingConfigMap: widgets-config }
    image: { repository: registry.example.com/crdshift }
