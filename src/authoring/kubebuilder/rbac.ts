import { listText, type Component } from './component.js';

const OWN_SECRET = `# The replicas issue their certificates into this Secret. It is listed so that its name in the Role gets the prefix.
apiVersion: v1
kind: Secret
metadata:
  name: crdshift-tls
  namespace: system
---
`;

export function printRbac({ crds, certificate }: Component): string {
  return `apiVersion: v1
kind: ServiceAccount
metadata:
  name: crdshift
  namespace: system
---
${certificate ? '' : OWN_SECRET}# The replicas announce their configs in this Lease. It is listed so that its name in the Role gets the prefix.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: crdshift-replicas
  namespace: system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: crdshift
  namespace: system
rules:
- apiGroups: [""]
  resources: [secrets]
  resourceNames: ${listText([certificate?.secret ?? 'crdshift-tls'])}
  verbs: [get, list, watch${certificate ? '' : ', create, patch'}]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [crdshift-replicas]
  verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: crdshift
  namespace: system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: crdshift }
subjects:
- { kind: ServiceAccount, name: crdshift, namespace: system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: crdshift
rules:
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: ${listText(crds)}
  verbs: [get, list, watch, patch]
# The policy in guard.yaml narrows \`patch\` to the caBundle.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [crdshift]
  verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: crdshift
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: crdshift }
subjects:
- { kind: ServiceAccount, name: crdshift, namespace: system }
`;
}
