apiVersion: v2
name: crdshift
description: A CRD conversion webhook that issues its own certificates and attaches itself to your CRDs
type: application
version: 0.2.0
appVersion: 0.2.0
# The guard needs 1.30.
kubeVersion: '>=1.25.0-0'
keywords: [conversion-webhook, crd]
