// The pods and their Service. The settings are the defaults of charts/crdshift, and a test compares the two.
import type { Component } from './component.js';

export function printWorkload({ instance, configFile, certificate }: Component): string {
  const labels = `{ app.kubernetes.io/name: crdshift, app.kubernetes.io/instance: ${JSON.stringify(instance)} }`;
  const certificateFlags = certificate
    ? `
        - --existing-secret=${certificate.secret}
        - --with-injector`
    : '';
  return `apiVersion: apps/v1
kind: Deployment
metadata:
  name: crdshift
  namespace: system
  labels: ${labels}
spec:
  replicas: 2
  # An old pod goes only after a new one is ready, so a broken config or image replaces nothing.
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 100% }
  selector:
    matchLabels: ${labels}
  template:
    metadata:
      labels: ${labels}
    spec:
      serviceAccountName: crdshift
      # A Service named crdshift would set CRDSHIFT_PORT.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: ${labels}
      containers:
      - name: webhook
        image: crdshift
        # The Service, the ServiceAccount and the guard's configurations share one name, whatever the prefix.
        env:
        - name: NAME
          valueFrom: { fieldRef: { fieldPath: spec.serviceAccountName } }
        - name: NAMESPACE
          valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
        # config/default adds the manager's flags to the args of every Deployment, so --ignore-rest must stay last.
        command:
        - crdshift
        - serve
        - --attach
        - --config=/etc/crdshift/${configFile}
        - --service=$(NAMESPACE)/$(NAME)
        - --guard-name=$(NAME)${certificateFlags}
        - --ignore-rest
        args: []
        # Port 9443 is not listed, since config/default may add it.
        ports:
        - { name: metrics, containerPort: 8080 }
        resources:
          requests: { cpu: 100m, memory: 160Mi }
          limits: { memory: 1Gi }
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: { drop: [ALL] }
        terminationMessagePolicy: FallbackToLogsOnError
        startupProbe:
          httpGet: { path: /healthz, port: metrics }
          periodSeconds: 1
          timeoutSeconds: 5
          failureThreshold: 120
        readinessProbe:
          httpGet: { path: /readyz, port: metrics }
          periodSeconds: 1
          timeoutSeconds: 5
          failureThreshold: 10
        livenessProbe:
          httpGet: { path: /healthz, port: metrics }
          periodSeconds: 10
          timeoutSeconds: 10
          failureThreshold: 6
        volumeMounts:
        - { name: crdshift-config, mountPath: /etc/crdshift, readOnly: true }
      volumes:
      - name: crdshift-config
        configMap: { name: crdshift-config }
---
apiVersion: v1
kind: Service
metadata:
  name: crdshift
  namespace: system
  labels: ${labels}
spec:
  selector: ${labels}
  ports:
  - { name: webhook, port: 443, targetPort: 9443, appProtocol: https }
  - { name: metrics, port: 8080, targetPort: metrics, appProtocol: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: crdshift
  namespace: system
spec:
  maxUnavailable: 1
  selector:
    matchLabels: ${labels}
`;
}
