# A cut-down Certificate, in a group of its own so that applying it cannot replace cert-manager's.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: certificates.cert-manager.example.com
spec:
  group: cert-manager.example.com
  names: { kind: Certificate, plural: certificates }
  scope: Namespaced
  versions:
    - name: v1alpha2
      served: true
      storage: false
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [secretName, issuerRef]
              properties:
                <<: &common
                  secretName: { type: string }
                  commonName: { type: string }
                  dnsNames: &strings { type: array, items: { type: string } }
                  issuerRef:
                    type: object
                    required: [name]
                    properties: { name: { type: string }, kind: { type: string } }
                organization: *strings
                subject: { type: object, properties: { countries: *strings } }
                keySize: { type: integer }
                keyAlgorithm: &algorithm { type: string, enum: [rsa, ecdsa] }
                keyEncoding: &encoding { type: string, enum: [pkcs1, pkcs8] }
                privateKey: &privateKey { type: object, properties: { rotationPolicy: { type: string } } }
                uriSANs: *strings
                emailSANs: *strings
            status: &status
              type: object
              properties: { notAfter: { type: string, format: date-time }, revision: { type: integer } }
    - name: v1alpha3
      served: true
      storage: false
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [secretName, issuerRef]
              properties:
                <<: *common
                subject: &subject { type: object, properties: { countries: *strings, organizations: *strings } }
                keySize: { type: integer }
                keyAlgorithm: *algorithm
                keyEncoding: *encoding
                privateKey: *privateKey
                uriSANs: *strings
                emailSANs: *strings
            status: *status
    - name: v1beta1
      served: true
      storage: false
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [secretName, issuerRef]
              properties:
                <<: *common
                subject: *subject
                privateKey:
                  type: object
                  properties:
                    rotationPolicy: { type: string }
                    size: { type: integer }
                    algorithm: { type: string, enum: [RSA, ECDSA] }
                    encoding: { type: string, enum: [PKCS1, PKCS8] }
                uriSANs: *strings
                emailSANs: *strings
            status: *status
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [secretName, issuerRef]
              properties:
                <<: *common
                subject: *subject
                privateKey:
                  type: object
                  properties:
                    rotationPolicy: { type: string }
                    size: { type: integer }
                    algorithm: { type: string, enum: [RSA, ECDSA, Ed25519] }
                    encoding: { type: string, enum: [PKCS1, PKCS8] }
                uris: *strings
                emailAddresses: *strings
            status: *status
