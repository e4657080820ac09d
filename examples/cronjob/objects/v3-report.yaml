apiVersion: batch.example.com/v3
kind: CronJob
metadata:
  name: report
spec:
  schedule: { minute: '0', hour: '9', dayOfWeek: '1' }
  timeZone: Europe/Lisbon
  image: busybox
  command: [date]
  policy: { paused: true, deadlineSeconds: 600 }
