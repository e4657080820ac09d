name: cronjobs.batch.tutorial.kubebuilder.io
samples:
  v1:
    spec.schedule: ['* * * * *', '*/5 0-6 1,15 JAN MON-FRI', '0 3 * * *']
  v2:
    spec.schedule.minute: &parts ['*', '1', '*/5', '1-3']
    spec.schedule.hour: *parts
    spec.schedule.dayOfMonth: *parts
    spec.schedule.month: *parts
    spec.schedule.dayOfWeek: *parts
between:
  - from: v1
    to: v2
    steps:
      - at: [spec.schedule, split: [' ', { fields: [minute, hour, dayOfMonth, month, dayOfWeek], blank: '*' }]]
