apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pipelines.ci.example.com
spec:
  group: ci.example.com
  scope: Namespaced
  names: { kind: Pipeline, plural: pipelines }
  versions:
    - name: v1
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                git: { type: object, properties: { url: { type: string }, branch: { type: string } } }
                oci: { type: object, properties: { image: { type: string } } }
                enabled: { type: boolean }
                params:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties: { name: { type: string }, value: { type: string } }
                runners:
                  type: array
                  items:
                    type: object
                    required: [name, image]
                    properties: { name: { type: string }, image: { type: string } }
                tasks:
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties: { name: { type: string }, runner: { type: string } }
    - name: v2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                source:
                  type: object
                  required: [type]
                  properties:
                    type: { type: string, enum: [Git, OCI] }
                    git: { type: object, properties: { url: { type: string }, branch: { type: string } } }
                    oci: { type: object, properties: { image: { type: string } } }
                paused: { type: boolean }
                timeoutSeconds: { type: integer, format: int32 }
                params:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties: { name: { type: string }, value: { type: string } }
                runners:
                  type: array
                  items:
                    type: object
                    required: [name, image]
                    properties: { name: { type: string }, image: { type: string } }
                tasks:
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties: { name: { type: string }, runner: { type: string }, image: { type: string } }
