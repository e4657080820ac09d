import { BUILD_THE_IMAGE, ownImage } from '../init/image.js';
import type { Component } from './component.js';

export function printKustomization({ crds, configFile, certificate }: Component): string {
  const { repository, tag, isPublished } = ownImage();
  return `# crdshift, as the conversion webhook of this project. config/default/kustomization.yaml takes it in with:
#   components:
#   - ../crdshift
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

${isPublished ? '' : BUILD_THE_IMAGE}images:
- name: crdshift
  newName: ${repository}
  newTag: ${JSON.stringify(tag)}

resources:
- workload.yaml
- rbac.yaml
# Needs Kubernetes 1.30. For an older cluster, take it out, and add --no-guard in workload.yaml.
- guard.yaml

# Its name ends in a hash, so a change of the config rolls the pods.
configMapGenerator:
- name: crdshift-config
  namespace: system
  files:
  - ${configFile}

configurations:
- kustomizeconfig.yaml

patches:
${crds.map(printCrdPatch).join('')}${certificate ? printCertificatePatch(certificate.name) : ''}`;
}

/** It replaces the stanza that the scaffold may have put there for the manager. */
function printCrdPatch(name: string): string {
  return `- patch: |-
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: ${JSON.stringify(name)}
    spec:
      conversion:
        strategy: Webhook
        webhook:
          conversionReviewVersions: [v1]
          clientConfig:
            service: { namespace: system, name: crdshift, path: /convert }
`;
}

function printCertificatePatch(name: string): string {
  return `# config/default has cert-manager inject the CA of this Certificate into the CRDs and into every webhook
# configuration, the guard's included. So crdshift serves it too.
- target: { group: cert-manager.io, kind: Certificate, name: ${JSON.stringify(name)} }
  patch: |-
    - op: add
      path: /spec/dnsNames/-
      value: $(CRDSHIFT_SERVICE).$(CRDSHIFT_NAMESPACE).svc

# kustomize warns that vars are deprecated. Do not turn these into replacements: a component's replacements run
# before config/default sets the prefix and the namespace.
vars:
- name: CRDSHIFT_SERVICE
  objref: { apiVersion: v1, kind: Service, name: crdshift }
- name: CRDSHIFT_NAMESPACE
  objref: { apiVersion: v1, kind: Service, name: crdshift }
  fieldref: { fieldPath: metadata.namespace }
`;
}

export const REFERENCES = `# The fields that must follow when kustomize renames an object.
nameReference:
- kind: Service
  version: v1
  fieldSpecs:
  - kind: CustomResourceDefinition
    version: v1
    group: apiextensions.k8s.io
    path: spec/conversion/webhook/clientConfig/service/name
- kind: Lease
  fieldSpecs:
  - { kind: Role, path: rules/resourceNames }
- kind: MutatingWebhookConfiguration
  fieldSpecs:
  - { kind: ClusterRole, path: rules/resourceNames }
  - { kind: ValidatingAdmissionPolicy, path: spec/matchConstraints/resourceRules/resourceNames }
- kind: ValidatingAdmissionPolicy
  group: admissionregistration.k8s.io
  fieldSpecs:
  - { kind: ValidatingAdmissionPolicyBinding, group: admissionregistration.k8s.io, path: spec/policyName }

varReference:
- { kind: Certificate, group: cert-manager.io, path: spec/dnsNames }
`;
