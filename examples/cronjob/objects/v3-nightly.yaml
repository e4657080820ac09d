apiVersion: batch.example.com/v3
kind: CronJob
metadata:
  name: nightly
spec:
  schedule: { minute: '30', hour: '2' }
  image: busybox
