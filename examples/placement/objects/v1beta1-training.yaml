apiVersion: cluster.example.com/v1beta1
kind: Placement
metadata:
  name: training
spec:
  sortBy: Score
  predicates:
    - requiredClusterSelector:
        labelSelector: { matchLabels: { accelerator: gpu } }
        celSelector: { celExpressions: ['managedCluster.metadata.name.startsWith("eu-")'] }
