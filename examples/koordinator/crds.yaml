# Cut-down kinds in a group of their own. v1alpha2 is made up: only the keys of the resource maps tell it from v1alpha1.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: devices.scheduling.example.com
spec:
  group: scheduling.example.com
  names: { kind: Device, plural: devices }
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: false
      schema: &schema
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                devices:
                  type: array
                  items:
                    type: object
                    properties:
                      id: { type: string }
                      type: { type: string }
                      health: { type: boolean }
                      resources: { type: object, additionalProperties: { x-kubernetes-int-or-string: true } }
    - { name: v1alpha2, served: true, storage: true, schema: *schema }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: elasticquotas.scheduling.example.com
spec:
  group: scheduling.example.com
  names: { kind: ElasticQuota, plural: elasticquotas }
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: false
      schema: &schema
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                min: &resources { type: object, additionalProperties: { x-kubernetes-int-or-string: true } }
                max: *resources
    - { name: v1alpha2, served: true, storage: true, schema: *schema }
