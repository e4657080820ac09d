import { at, defineConversion, fill, move, oneWay, removed } from 'crdshift';

function refuse(reason: string): never {
  throw new Error(reason);
}

export default defineConversion({ name: 'kafkaconnects.kafka.strimzi.io' }).between(
  'v1beta2',
  'v1',
  oneWay(
    // Right for files, which is all that upstream converts. A webhook must accept fragments with no spec.
    { forward: (connect) => (connect.spec ? connect : refuse('v1 needs a spec')) },
    at(
      'spec',
      at('externalConfiguration', { forward: () => refuse('v1 has no external configuration') }),
      at('authentication.type', { forward: (type) => (type === 'oauth' ? refuse('v1 has no OAuth') : type) }),
      at('tracing', { forward: (tracing) => (tracing.type === 'jaeger' ? undefined : tracing) }),
      move('config["group.id"]', 'groupId'),
      move('config["config.storage.topic"]', 'configStorageTopic'),
      move('config["status.storage.topic"]', 'statusStorageTopic'),
      move('config["offset.storage.topic"]', 'offsetStorageTopic'),
      fill('groupId', 'connect-cluster'),
      fill('configStorageTopic', 'connect-cluster-configs'),
      fill('statusStorageTopic', 'connect-cluster-status'),
      fill('offsetStorageTopic', 'connect-cluster-offsets'),
      fill('replicas', 3),
      move('build.output.additionalKanikoOptions', 'build.output.additionalBuildOptions'),
      removed('template.deployment'),
    ),
  ),
);
