import { added, at, defineConversion, duration, fill, move, oneWay, removed, reverse } from 'crdshift';

const seconds = [duration('s'), oneWay({ forward: (count) => Math.min(count, 2 ** 31 - 1) })];
const unlessZero = oneWay({ forward: (value) => value || undefined });

function groupOf(apiVersion: string): string {
  const parts = apiVersion.split('/');
  if (parts.length > 2) throw new Error('an apiVersion has at most one slash');
  return parts.at(-2) ?? '';
}

export default defineConversion({ name: 'machinedeployments.cluster.x-k8s.io' }).between(
  'v1beta1',
  'v1beta2',
  at(
    'spec',
    move('minReadySeconds', 'template.spec.minReadySeconds'),
    move('rolloutAfter', 'rollout.after'),
    move('strategy.rollingUpdate.deletePolicy', 'deletion.order'),
    move('strategy.remediation', 'remediation'),
    move('strategy', 'rollout.strategy'),
    move('machineNamingStrategy', 'machineNaming'),
    removed('progressDeadlineSeconds', 'revisionHistoryLimit'),
    at('paused', unlessZero),
  ),
  at(
    'spec.template.spec',
    move('nodeDrainTimeout', 'deletion.nodeDrainTimeoutSeconds', ...seconds),
    move('nodeVolumeDetachTimeout', 'deletion.nodeVolumeDetachTimeoutSeconds', ...seconds),
    move('nodeDeletionTimeout', 'deletion.nodeDeletionTimeoutSeconds', ...seconds),
    at(
      ['infrastructureRef', 'bootstrap.configRef'],
      // Going back, upstream asks the cluster for the version. Here it is in the remainder, or nowhere.
      move('apiVersion', 'apiGroup', { forward: groupOf, backward: () => undefined }),
      reverse(oneWay({ forward: (reference, { metadata }) => ({ ...reference, namespace: metadata.namespace }) })),
      removed('namespace', 'uid', 'resourceVersion', 'fieldPath'),
    ),
    at(['version', 'providerID', 'failureDomain'], reverse(unlessZero)),
    added('taints'),
  ),
  at(
    'status',
    move('conditions', 'deprecated.v1beta1.conditions'),
    move('readyReplicas', 'deprecated.v1beta1.readyReplicas'),
    move('availableReplicas', 'deprecated.v1beta1.availableReplicas'),
    move('updatedReplicas', 'deprecated.v1beta1.updatedReplicas'),
    move('unavailableReplicas', 'deprecated.v1beta1.unavailableReplicas'),
    move('v1beta2.conditions', 'conditions'),
    move('v1beta2.readyReplicas', 'readyReplicas'),
    move('v1beta2.availableReplicas', 'availableReplicas'),
    move('v1beta2.upToDateReplicas', 'upToDateReplicas'),
    fill('deprecated', { v1beta1: {} }),
  ),
);
