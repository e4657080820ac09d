apiVersion: scheduling.example.com/v1alpha2
kind: ElasticQuota
metadata:
  name: batch
spec:
  min: { cpu: 4, kubernetes.io/batch-cpu: 8000 }
  max: { cpu: 16, kubernetes.io/batch-cpu: 32000, kubernetes.io/batch-memory: 64Gi }
