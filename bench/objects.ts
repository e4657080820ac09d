export const GROUP = 'batch.tutorial.kubebuilder.io';

function container(index: number, variables: number, serial: number): object {
  return {
    name: `worker-${index}`,
    image: `registry.example.com/team/worker:1.${serial % 40}.${index}`,
    args: ['--mode=batch', `--shard=${serial}`],
    env: Array.from({ length: variables }, (_, n) => ({
      name: `SETTING_${n}`,
      value: `value-${serial}-${n}-of-${index}`,
    })),
    ...(variables > 2 && {
      ports: [{ name: 'metrics', containerPort: 9090 + index, protocol: 'TCP' }],
      resources: { limits: { cpu: '1', memory: '512Mi' }, requests: { cpu: '100m', memory: '128Mi' } },
      securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] }, runAsNonRoot: true },
      volumeMounts: [{ name: 'scratch', mountPath: '/scratch' }],
    }),
  };
}

/** The set of fields that the apiserver records for a value. */
function fieldsOf(value: unknown): object {
  if (Array.isArray(value)) {
    const keyed = value.filter((item) => item.name);
    return Object.fromEntries(keyed.map((item) => [`k:{"name":"${item.name}"}`, fieldsOf(item)]));
  }
  if (typeof value !== 'object' || value === null) return {};
  return {
    '.': {},
    ...Object.fromEntries(Object.entries(value).map(([key, member]) => [`f:${key}`, fieldsOf(member)])),
  };
}

/** A v1 CronJob as the apiserver would send it, of about this many kilobytes. Half of that is managedFields. */
export function cronJob(serial: number, kilobytes: number): Record<string, any> {
  const containers =
    kilobytes <= 2
      ? [container(0, 2, serial)]
      : Array.from({ length: Math.round(kilobytes * 0.3) }, (_, index) => container(index, 16, serial));
  const spec = {
    schedule: `${serial % 60} 2 * * *`,
    concurrencyPolicy: 'Forbid',
    startingDeadlineSeconds: 60,
    jobTemplate: {
      metadata: {},
      spec: { template: { metadata: {}, spec: { containers, restartPolicy: 'OnFailure' } } },
    },
  };
  const status = { lastScheduleTime: '2026-01-02T03:04:05Z' };
  const time = '2026-01-01T00:00:00Z';
  const entry = { apiVersion: `${GROUP}/v1`, fieldsType: 'FieldsV1', operation: 'Update', time };
  const metadata = {
    name: `job-${serial}`,
    namespace: 'default',
    uid: `00000000-0000-4000-8000-${serial.toString(16).padStart(12, 'a')}`,
    creationTimestamp: time,
    generation: 1,
    labels: { 'app.kubernetes.io/name': 'reports' },
    managedFields: [
      { ...entry, manager: 'kubectl', fieldsV1: { 'f:spec': fieldsOf(spec) } },
      { ...entry, manager: 'controller', subresource: 'status', fieldsV1: { 'f:status': fieldsOf(status) } },
    ],
  };
  return { apiVersion: `${GROUP}/v1`, kind: 'CronJob', metadata, spec, status };
}

export function withoutManagedFields(object: Record<string, any>): object {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}

export function reviewOf(objects: readonly object[], version = 'v2'): object {
  const request = { uid: 'a3f1c2d4-0b5e-4c6f-8a7b-9d0e1f2a3b4c', desiredAPIVersion: `${GROUP}/${version}`, objects };
  return { kind: 'ConversionReview', apiVersion: 'apiextensions.k8s.io/v1', request };
}

export function bodyOf(objects: readonly object[], version?: string): Buffer {
  return Buffer.from(JSON.stringify(reviewOf(objects, version)));
}
