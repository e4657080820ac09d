# yaml-language-server: $schema=../../schemas/config.schema.json
name: devices.scheduling.example.com
crd: ./crds.yaml
between:
  - from: v1alpha1
    to: v1alpha2
    steps:
      - renameKeys:
          - spec.devices[].resources
          - kubernetes.io/rdma: koordinator.sh/rdma
            kubernetes.io/fpga: koordinator.sh/fpga
            kubernetes.io/gpu: koordinator.sh/gpu
            kubernetes.io/gpu-core: koordinator.sh/gpu-core
            kubernetes.io/gpu-memory: koordinator.sh/gpu-memory
            kubernetes.io/gpu-memory-ratio: koordinator.sh/gpu-memory-ratio
---
name: elasticquotas.scheduling.example.com
crd: ./crds.yaml
between:
  - from: v1alpha1
    to: v1alpha2
    steps:
      - at:
          - [spec.min, spec.max]
          - renameKeys:
              - koordinator.sh/batch-cpu: kubernetes.io/batch-cpu
                koordinator.sh/batch-memory: kubernetes.io/batch-memory
