apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deviceinventories.hardware.example.com
spec:
  group: hardware.example.com
  names: { kind: DeviceInventory, plural: deviceinventories }
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                resourceName: { type: string }
                devices:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [id]
                  items:
                    type: object
                    required: [id]
                    properties:
                      id: { type: string }
                      healthy: { type: boolean }
                      numaNode: { type: integer, format: int64 }
                      paths: { type: array, items: { type: string } }
                mounts:
                  description: Each is HOST_PATH:CONTAINER_PATH:MODE.
                  type: array
                  items: { type: string, pattern: '^/[^:]*:/[^:]*:(ro|rw)$' }
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                resourceName: { type: string }
                devices:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [id]
                  items:
                    type: object
                    required: [id]
                    properties:
                      id: { type: string }
                      health: { type: string, enum: [Healthy, Unhealthy] }
                      topology:
                        type: object
                        required: [nodes]
                        properties:
                          nodes:
                            type: array
                            items:
                              type: object
                              required: [id]
                              properties: { id: { type: integer, format: int64 } }
                      deviceSpecs:
                        type: array
                        items:
                          type: object
                          required: [hostPath]
                          properties:
                            hostPath: { type: string }
                            containerPath: { type: string }
                            permissions: { type: string, pattern: '^r?w?m?$' }
                mounts:
                  type: array
                  items:
                    type: object
                    required: [hostPath, containerPath, readOnly]
                    properties:
                      hostPath: &path { type: string, pattern: '^/[^:]*$' }
                      containerPath: *path
                      readOnly: { type: boolean }
