resources:
  - crd.yaml
