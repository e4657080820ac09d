# Wave 0 has the Job's files and rights, wave 1 the Job, and wave 2 the CRD.
resources:
  - ../../widgets
  - ../../widgets/crd
patches:
  - patch: |-
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: widgets-wait
        namespace: hooks
        annotations:
          argocd.argoproj.io/hook: Sync
          argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
          argocd.argoproj.io/sync-wave: '1'
      spec:
        # If the new pods never start, the sync must end, or the commit that mends them could not be synced.
        activeDeadlineSeconds: 600
  - patch: |-
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata:
        name: widgets.example.com
        annotations:
          argocd.argoproj.io/sync-wave: '2'
          # Deleting a CRD deletes its objects.
          argocd.argoproj.io/sync-options: Prune=false,Delete=false
