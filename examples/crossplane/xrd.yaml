apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xdatabases.platform.example.com
spec:
  group: platform.example.com
  names: { kind: XDatabase, plural: xdatabases }
  claimNames: { kind: Database, plural: databases }
  versions:
    - name: v1alpha1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [engine]
              properties:
                engine: { type: string, enum: [postgres, mysql] }
                storageGB: { type: integer, minimum: 1, description: The size of the disk. }
            status:
              type: object
              properties:
                address: { type: string, description: Where clients connect. }
    - name: v1beta1
      served: true
      referenceable: false
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [engine]
              properties:
                engine: { type: string, enum: [postgres, mysql] }
                storage:
                  type: object
                  properties:
                    sizeGB: { type: integer, minimum: 1, description: The size of the disk. }
                backupSchedule: { type: string, description: 'When to take backups, as a cron expression.' }
            status:
              type: object
              properties:
                endpoint: { type: string, description: Where clients connect. }
