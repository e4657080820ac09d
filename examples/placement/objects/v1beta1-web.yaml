apiVersion: cluster.example.com/v1beta1
kind: Placement
metadata:
  name: web
spec:
  numberOfClusters: 2
  prioritizerPolicy:
    mode: Exact
    configurations:
      - { scoreCoordinate: { type: BuiltIn, builtIn: Balance }, weight: 2 }
