apiVersion: scheduling.example.com/v1alpha2
kind: Device
metadata:
  name: gpu-node
spec:
  devices:
    - id: gpu-0
      type: gpu
      health: true
      resources:
        koordinator.sh/gpu-core: 100
        koordinator.sh/gpu-memory: 24Gi
        example.com/encoders: 2
