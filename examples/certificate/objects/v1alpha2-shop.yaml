apiVersion: cert-manager.example.com/v1alpha2
kind: Certificate
metadata:
  name: shop
spec:
  secretName: shop-tls
  issuerRef: { name: internal-ca, kind: ClusterIssuer }
  dnsNames: [shop.example.com]
  organization: [Example Retail]
  keySize: 384
  keyAlgorithm: ecdsa
  keyEncoding: pkcs8
  privateKey: { rotationPolicy: Always }
  uriSANs: ['spiffe://example.com/shop']
  emailSANs: [ops@example.com]
