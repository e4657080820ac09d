apiVersion: platform.example.com/v1beta1
kind: Database
metadata:
  name: billing
  namespace: default
spec:
  engine: mysql
  storage: { sizeGB: 100 }
  backupSchedule: 0 3 * * *
