apiVersion: hardware.example.com/v1beta1
kind: DeviceInventory
metadata:
  name: node-a
spec:
  resourceName: example.com/fpga
  devices:
    - { id: fpga-0, health: Healthy, topology: { nodes: [id: 0] }, deviceSpecs: [hostPath: /dev/fpga0] }
    - { id: fpga-1, health: Unhealthy, topology: { nodes: [id: 9007199254740993] } }
  mounts:
    - { hostPath: /opt/fpga/lib, containerPath: /usr/local/lib, readOnly: true }
