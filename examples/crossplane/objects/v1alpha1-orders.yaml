apiVersion: platform.example.com/v1alpha1
kind: Database
metadata:
  name: orders
  namespace: default
spec:
  engine: postgres
  storageGB: 20
  compositionSelector:
    matchLabels: { tier: standard }
  writeConnectionSecretToRef: { name: orders-database }
