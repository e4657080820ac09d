import { spawnSync } from 'node:child_process';
import { findBinary, requireBinary } from '../../src/testing/binaries.js';
import { parseYamlDocuments } from '../../src/yaml/text.js';
import { fromRoot } from '../support/shared.js';

export const CHART = fromRoot('charts/crdshift');

/** global-setup.ts has said why not, or has failed the run in CI. */
export const hasHelm = Boolean(findBinary('helm'));

/** Every optional part that needs no other operator. */
export const BUILT_IN_OPTIONS = {
  config: { yaml: 'conversions: []' },
  clientAuth: { ca: 'PEM', name: 'proxy' },
  takeOver: true,
  dashboard: { enabled: true },
  service: { annotations: { a: 'b' } },
  autoscaling: { enabled: true },
  networkPolicy: { enabled: true, webhookFrom: [{ ipBlock: { cidr: '10.0.0.0/24' } }] },
  env: [{ name: 'CRDSHIFT_MAX_DEPTH', value: '50' }],
  imagePullSecrets: [{ name: 'registry' }],
  priorityClassName: 'system-cluster-critical',
  nodeSelector: { pool: 'system' },
  tolerations: [{ operator: 'Exists' }],
};

/** The objects of the release `widgets` in the namespace `hooks`. Throws what Helm says if it refuses. */
export function render(values: object = {}, kubernetes = '1.34.0') {
  const input = JSON.stringify({ crds: ['widgets.example.com'], ...values });
  const args = ['template', 'widgets', CHART, '--namespace=hooks', '--values=-', `--kube-version=${kubernetes}`];
  const { status, stdout, stderr } = spawnSync(requireBinary('helm'), args, { input, encoding: 'utf8' });
  if (status !== 0) throw new Error(stderr);
  const objects = parseYamlDocuments(stdout).filter(Boolean) as any[];
  const find = (kind: string) => objects.find((object) => object.kind === kind);
  const pod = find('Deployment').spec.template;
  return { objects, find, pod, container: pod.spec.containers[0] };
}
