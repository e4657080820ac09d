apiVersion: hardware.example.com/v1beta1
kind: DeviceInventory
metadata:
  name: node-b
spec:
  resourceName: example.com/nic
  devices:
    - id: nic-0
      health: Healthy
      topology: { nodes: [id: 1, id: 9223372036854775807] }
      deviceSpecs:
        - { hostPath: /dev/infiniband/uverbs0, containerPath: /dev/uverbs0, permissions: rw }
