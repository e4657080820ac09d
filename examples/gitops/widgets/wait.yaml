apiVersion: batch/v1
kind: Job
metadata:
  name: widgets-wait
spec:
  backoffLimit: 2
  template:
    spec:
      serviceAccountName: widgets-wait
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: wait
          image: crdshift
          args:
            - hook
            - wait
            - --service=hooks/widgets
            - --config=/etc/crdshift/crdshift.config.yaml
            - --crd-file=/etc/crds/crd.yaml
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/crdshift, readOnly: true }
            - { name: crd, mountPath: /etc/crds, readOnly: true }
      volumes:
        - { name: config, configMap: { name: widgets-config } }
        - { name: crd, configMap: { name: widgets-crd } }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: widgets-wait
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: widgets-wait
rules:
  - { apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [widgets-replicas], verbs: [get] }
  - { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: widgets-wait
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: widgets-wait }
subjects:
  - { kind: ServiceAccount, name: widgets-wait }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: widgets-wait
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [widgets.example.com]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: widgets-wait
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: widgets-wait }
subjects:
  - { kind: ServiceAccount, name: widgets-wait }
