apiVersion: cert-manager.example.com/v1
kind: Certificate
metadata:
  name: shop
spec:
  secretName: shop-tls
  issuerRef: { name: internal-ca, kind: ClusterIssuer }
  dnsNames: [shop.example.com]
  subject: { organizations: [Example Retail] }
  privateKey: { size: 384, algorithm: ECDSA, encoding: PKCS8, rotationPolicy: Always }
  uris: ['spiffe://example.com/shop']
  emailAddresses: [ops@example.com]
