apiVersion: scheduling.example.com/v1alpha1
kind: Device
metadata:
  name: gpu-node
spec:
  devices:
    - id: gpu-0
      type: gpu
      health: true
      resources:
        kubernetes.io/gpu-core: 100
        kubernetes.io/gpu-memory: 24Gi
        example.com/encoders: 2
