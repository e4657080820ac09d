apiVersion: batch.example.com/v1
kind: CronJob
metadata:
  name: nightly
spec:
  schedule: '30 2 * * *'
  image: busybox
