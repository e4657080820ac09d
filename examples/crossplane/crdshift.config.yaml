# yaml-language-server: $schema=../../schemas/config.schema.json
name: xdatabases.platform.example.com
crd: ./xrd.yaml
between:
  - from: v1alpha1
    to: v1beta1
    steps:
      - move: [spec.storageGB, spec.storage.sizeGB]
      - move: [status.address, status.endpoint]
      - added: [spec.backupSchedule]
