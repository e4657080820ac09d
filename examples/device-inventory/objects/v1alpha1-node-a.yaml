apiVersion: hardware.example.com/v1alpha1
kind: DeviceInventory
metadata:
  name: node-a
spec:
  resourceName: example.com/fpga
  devices:
    - { id: fpga-0, healthy: true, numaNode: 0, paths: [/dev/fpga0] }
    - { id: fpga-1, healthy: false, numaNode: 9007199254740993 }
  mounts: ['/opt/fpga/lib:/usr/local/lib:ro']
