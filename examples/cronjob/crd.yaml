apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cronjobs.batch.example.com
spec:
  group: batch.example.com
  scope: Namespaced
  names: { kind: CronJob, plural: cronjobs }
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: Runs a container on a schedule.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [schedule, image]
              properties:
                schedule:
                  description: Five cron fields with one space between, as in `30 2 * * *`.
                  type: string
                image:
                  type: string
                command:
                  type: array
                  items: { type: string }
                suspend:
                  description: Starts no new runs while true.
                  type: boolean
                startingDeadlineSeconds:
                  description: How late a run may start.
                  type: integer
                  format: int64
                  minimum: 0
            status:
              type: object
              properties:
                lastScheduleTime:
                  type: string
                  format: date-time
    - name: v2
      served: true
      storage: false
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: Runs a container on a schedule.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [schedule, image]
              properties:
                schedule:
                  description: When to run. A field that is left out means "every".
                  type: object
                  properties:
                    minute: { type: string, pattern: '^[^ ]*$' }
                    hour: { type: string, pattern: '^[^ ]*$' }
                    dayOfMonth: { type: string, pattern: '^[^ ]*$' }
                    month: { type: string, pattern: '^[^ ]*$' }
                    dayOfWeek: { type: string, pattern: '^[^ ]*$' }
                image:
                  type: string
                command:
                  type: array
                  items: { type: string }
                suspend:
                  description: Starts no new runs while true.
                  type: boolean
                startingDeadlineSeconds:
                  description: How late a run may start.
                  type: integer
                  format: int64
                  minimum: 0
            status:
              type: object
              properties:
                lastScheduleTime:
                  type: string
                  format: date-time
    - name: v3
      served: true
      storage: false
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: Runs a container on a schedule.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [schedule, image]
              properties:
                schedule:
                  description: When to run. A field that is left out means "every".
                  type: object
                  properties:
                    minute: { type: string, pattern: '^[^ ]*$' }
                    hour: { type: string, pattern: '^[^ ]*$' }
                    dayOfMonth: { type: string, pattern: '^[^ ]*$' }
                    month: { type: string, pattern: '^[^ ]*$' }
                    dayOfWeek: { type: string, pattern: '^[^ ]*$' }
                timeZone:
                  description: The zone of the schedule, such as `Europe/Lisbon`.
                  type: string
                image:
                  type: string
                command:
                  type: array
                  items: { type: string }
                policy:
                  type: object
                  properties:
                    paused:
                      description: Starts no new runs while true.
                      type: boolean
                    deadlineSeconds:
                      description: How late a run may start.
                      type: integer
                      format: int64
                      minimum: 0
            status:
              type: object
              properties:
                lastScheduleTime:
                  type: string
                  format: date-time
