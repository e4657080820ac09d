name: devices.scheduling.koordinator.sh
between:
  - from: v1alpha1
    to: v1alpha2
    steps:
      - oneWay:
          - at:
              - spec.devices[].resources
              - when:
                  - "!('koordinator.sh/rdma' in self)"
                  - renameKeys: [{ kubernetes.io/rdma: koordinator.sh/rdma }]
              - when:
                  - "!('koordinator.sh/fpga' in self)"
                  - renameKeys: [{ kubernetes.io/fpga: koordinator.sh/fpga }]
              - when:
                  - "!('koordinator.sh/gpu' in self)"
                  - renameKeys: [{ kubernetes.io/gpu: koordinator.sh/gpu }]
              - when:
                  - "!('koordinator.sh/gpu-core' in self)"
                  - renameKeys: [{ kubernetes.io/gpu-core: koordinator.sh/gpu-core }]
              - when:
                  - "!('koordinator.sh/gpu-memory' in self)"
                  - renameKeys: [{ kubernetes.io/gpu-memory: koordinator.sh/gpu-memory }]
              - when:
                  - "!('koordinator.sh/gpu-memory-ratio' in self)"
                  - renameKeys: [{ kubernetes.io/gpu-memory-ratio: koordinator.sh/gpu-memory-ratio }]
