name: certificates.cert-manager.io
between:
  - from: v1alpha2
    to: v1alpha3
    steps:
      - move: [spec.organization, spec.subject.organizations]
  - from: v1alpha3
    to: v1beta1
    steps:
      - move: [spec.keySize, spec.privateKey.size]
      - move: [spec.keyAlgorithm, spec.privateKey.algorithm, mapValues: [{ rsa: RSA, ecdsa: ECDSA }]]
      - move: [spec.keyEncoding, spec.privateKey.encoding, mapValues: [{ pkcs1: PKCS1, pkcs8: PKCS8 }]]
      - tolerate: [spec]
  - from: v1beta1
    to: v1
    steps:
      - at: [spec, move: [uriSANs, uris], move: [emailSANs, emailAddresses]]
      - tolerate: [spec.privateKey.algorithm]
