apiVersion: platform.example.com/v1beta1
kind: Database
metadata:
  name: orders
  namespace: default
spec:
  engine: postgres
  storage: { sizeGB: 20 }
  compositionSelector:
    matchLabels: { tier: standard }
  writeConnectionSecretToRef: { name: orders-database }
