# Two Applications, and neither waits for the other. In one, the CRD's wave would wait for the Deployment to be healthy,
# while a config that is held back waits for the CRD.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  # The same as the release. Where Argo CD tracks by label, it writes this name into app.kubernetes.io/instance, by which
  # the chart's ServiceMonitor finds the Service.
  name: widgets
  namespace: argocd
spec:
  project: default
  destination: { server: https://kubernetes.default.svc, namespace: hooks }
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: main
    path: charts/crdshift
    helm:
      releaseName: widgets
      fileParameters:
        - { name: config.yaml, path: ../../examples/gitops/widgets/crdshift.config.yaml }
      valuesObject:
        crds: [widgets.example.com]
        image: { repository: registry.example.com/crdshift }
  syncPolicy:
    automated: { prune: true, selfHeal: true }
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: widgets-crd
  namespace: argocd
spec:
  project: default
  destination: { server: https://kubernetes.default.svc, namespace: hooks }
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: main
    path: examples/gitops/argocd/crd
  syncPolicy:
    automated: { prune: true, selfHeal: true }
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
    # A later commit is synced only after this sync has ended.
    retry: { limit: 1 }
