apiVersion: scheduling.example.com/v1alpha1
kind: ElasticQuota
metadata:
  name: batch
spec:
  min: { cpu: 4, koordinator.sh/batch-cpu: 8000 }
  max: { cpu: 16, koordinator.sh/batch-cpu: 32000, koordinator.sh/batch-memory: 64Gi }
