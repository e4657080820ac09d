name: widgets.example.com
crd: ./crd/crd.yaml
between:
  - from: v1
    to: v2
    steps:
      - move: [spec.size, spec.replicas]
