apiVersion: cluster.example.com/v1alpha1
kind: Placement
metadata:
  name: web
spec:
  numberOfClusters: 2
  prioritizerPolicy:
    mode: Exact
    configurations:
      - { name: Balance, weight: 2 }
