resources:
  - release.yaml
  - ../../widgets
configurations:
  - kustomizeconfig.yaml
patches:
  # A changed config or CRD changes the Job, which Flux must then make anew.
  - patch: |-
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: widgets-wait
        namespace: hooks
        annotations:
          kustomize.toolkit.fluxcd.io/force: enabled
  # Old pods need their config for as long as a new one is not ready.
  - patch: |-
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: widgets-config
        namespace: hooks
        annotations:
          kustomize.toolkit.fluxcd.io/prune: disabled
