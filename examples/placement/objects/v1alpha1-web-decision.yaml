apiVersion: cluster.example.com/v1alpha1
kind: PlacementDecision
metadata:
  name: web-decision
  labels: { cluster.example.com/placement: web }
status:
  decisions: [{ clusterName: eu-1 }, { clusterName: eu-2 }]
