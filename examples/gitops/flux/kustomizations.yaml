apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: widgets-webhook
  namespace: flux-system
spec:
  sourceRef: { kind: GitRepository, name: flux-system }
  path: ./examples/gitops/flux/webhook
  interval: 10m
  retryInterval: 1m
  timeout: 5m
  prune: true
  # Only the Job, and not `wait: true`. A HelmRelease whose config is held back is not ready until the CRD comes.
  healthChecks:
    - { apiVersion: batch/v1, kind: Job, name: widgets-wait, namespace: hooks }
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: widgets-crd
  namespace: flux-system
spec:
  # With the same source, Flux waits until the other is ready at the same commit.
  sourceRef: { kind: GitRepository, name: flux-system }
  dependsOn:
    - name: widgets-webhook
  path: ./examples/gitops/widgets/crd
  interval: 10m
  # Deleting a CRD deletes its objects.
  prune: false
