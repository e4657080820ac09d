name: cronjobs.batch.tutorial.kubebuilder.io
between:
  - from: v1
    to: v2
    steps:
      - at: [spec.schedule, split: [' ', { fields: [minute, hour, dayOfMonth, month, dayOfWeek], blank: '*' }]]
