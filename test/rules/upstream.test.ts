// What five projects' own converters do, written with rules in upstream/ and run on their CRDs.
import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { parseYaml } from '../../src/yaml/text.js';
import { runOn, withoutRemainder } from '../support/conversions.js';
import { corpusCrd, corpusObjects } from '../support/corpus.js';
import { hasShared, shared } from '../support/shared.js';
import karpenter from './upstream/karpenter.js';
import kueue from './upstream/kueue.js';
import machineDeployment from './upstream/machinedeployment.js';
import otel from './upstream/otel.js';
import strimzi from './upstream/strimzi.js';

function useUpstream(name: string, conversion, isRefused = (_object) => false) {
  const [{ from, to }] = conversion.edges;
  let run: Awaited<ReturnType<typeof runOn>>;
  beforeAll(async () => {
    const crd = corpusCrd(name);
    const versions = crd.spec.versions.filter((version) => [from, to].includes(version.name));
    run = await runOn({ ...crd, spec: { ...crd.spec, versions } }, conversion);
  });
  test('its published objects lose nothing', () => {
    const accepted = corpusObjects(name).filter(({ object }) => !isRefused(object));
    expect(accepted).not.toEqual([]);
    for (const { object } of accepted) run.expectLossless(object);
  });
  return {
    up: (fields) => run.view(from, to, fields),
    down: (fields) => run.view(to, from, fields),
    convert: (object, version) => run.convert(object, version),
  };
}

describe.skipIf(!hasShared)('MachineDeployment', () => {
  const { up, down } = useUpstream('capi-machinedeployment', machineDeployment);
  const machine = (spec) => ({ spec: { template: { spec } } });

  test('the spec is regrouped', () => {
    const [after, rollingUpdate] = ['2030-01-01T00:00:00Z', { maxSurge: 1, maxUnavailable: '10%' }];
    const [remediation, naming] = [{ maxInFlight: 2 }, { template: '{{ .random }}' }];
    const old = {
      minReadySeconds: 5,
      rolloutAfter: after,
      strategy: { type: 'RollingUpdate', rollingUpdate: { ...rollingUpdate, deletePolicy: 'Oldest' }, remediation },
      machineNamingStrategy: naming,
    };
    const current = {
      template: { spec: { minReadySeconds: 5 } },
      rollout: { after, strategy: { type: 'RollingUpdate', rollingUpdate } },
      deletion: { order: 'Oldest' },
      remediation,
      machineNaming: naming,
    };
    expect(up({ spec: { ...old, progressDeadlineSeconds: 9, revisionHistoryLimit: 1 } }).spec).toEqual(current);
    expect(down({ spec: current }).spec).toEqual(old);
  });

  test('durations become whole seconds, capped at an int32', () => {
    const old = { nodeDrainTimeout: '5m', nodeVolumeDetachTimeout: '1.9s', nodeDeletionTimeout: '1000000h' };
    const deletion = { nodeDrainTimeoutSeconds: 300, nodeVolumeDetachTimeoutSeconds: 1 };
    expect(up(machine(old))).toMatchObject(
      machine({ deletion: { ...deletion, nodeDeletionTimeoutSeconds: 2147483647 } }),
    );
    expect(down(machine({ deletion })).spec.template.spec).toEqual({
      nodeDrainTimeout: '5m0s',
      nodeVolumeDetachTimeout: '1s',
    });
  });

  test('references keep their kind, name and group', () => {
    const named = { kind: 'Template', name: 'a' };
    const both = (reference) => machine({ infrastructureRef: reference, bootstrap: { configRef: reference } });
    const extras = { namespace: 'other', uid: '1', resourceVersion: '2', fieldPath: 'spec' };
    expect(up(both({ ...named, ...extras, apiVersion: 'a.io/v1' })).spec).toEqual(
      both({ ...named, apiGroup: 'a.io' }).spec,
    );
    expect(up(both({ apiVersion: 'v1' })).spec).toEqual(both({ apiGroup: '' }).spec);
    expect(() => up(both({ apiVersion: 'a/b/c' }))).toThrow('infrastructureRef.apiVersion: an apiVersion has at most');
    expect(down(both({ ...named, apiGroup: 'a.io' })).spec).toEqual(both({ ...named, namespace: 'team' }).spec);
  });

  test('the two generations of status trade places', () => {
    const condition = { type: 'Ready', status: 'True', lastTransitionTime: '2030-01-01T00:00:00Z' };
    const counts = { readyReplicas: 1, availableReplicas: 2, updatedReplicas: 3, unavailableReplicas: 4 };
    const v1beta1 = { ...counts, conditions: [{ ...condition, severity: 'Info' }] };
    const v1beta2 = { readyReplicas: 5, availableReplicas: 6, upToDateReplicas: 7, conditions: [condition] };
    const [old, current] = [
      { ...v1beta1, v1beta2, replicas: 8 },
      { ...v1beta2, deprecated: { v1beta1 }, replicas: 8 },
    ];
    expect([up({ status: old }).status, down({ status: current }).status]).toEqual([current, old]);
    expect([up({ status: {} }).status, down({ status: {} }).status]).toEqual([{ deprecated: { v1beta1: {} } }, {}]);
  });

  test('zero values and taints are left out', () => {
    expect(up({ spec: { paused: false } }).spec).toEqual({});
    const spec = { version: '', providerID: '', failureDomain: 'a', taints: [{ key: 'a', effect: 'NoSchedule' }] };
    expect(down(machine(spec)).spec.template.spec).toEqual({ failureDomain: 'a' });
  });
});

describe.skipIf(!hasShared)('Kueue ClusterQueue', () => {
  const { up, down } = useUpstream('kueue-clusterqueue', kueue);
  const strategy = (...names) => ({ admissionChecksStrategy: { admissionChecks: names.map((name) => ({ name })) } });

  test('going up normalises, and going down renames only the cohort', () => {
    const flavorFungibility = { whenCanBorrow: 'Borrow', whenCanPreempt: 'Preempt' };
    const normal = {
      ...strategy('a', 'b'),
      flavorFungibility: { whenCanBorrow: 'MayStopSearch', whenCanPreempt: 'MayStopSearch' },
    };
    const status = { pendingWorkloadsStatus: {}, fairSharing: { weightedShare: 1, admissionFairSharingStatus: {} } };
    const current = up({ spec: { cohort: 'c', admissionChecks: ['a', 'b'], flavorFungibility }, status });
    expect([current.spec, current.status]).toEqual([
      { cohortName: 'c', ...normal },
      { fairSharing: { weightedShare: 1 } },
    ]);
    expect(down({ spec: { ...current.spec, concurrentAdmissionPolicy: {} } }).spec).toEqual({ cohort: 'c', ...normal });
  });

  test('the old list replaces a strategy, unless it is empty', () => {
    expect(up({ spec: { admissionChecks: ['a'], ...strategy('b') } }).spec).toEqual(strategy('a'));
    expect(up({ spec: { admissionChecks: [], ...strategy('b') } }).spec).toEqual(strategy('b'));
  });
});

describe.skipIf(!hasShared)('Karpenter NodePool', () => {
  const { up, down } = useUpstream('karpenter-nodepool', karpenter);

  test('the renamed policy brings its own consolidateAfter', () => {
    const old = { disruption: { consolidationPolicy: 'WhenUnderutilized', expireAfter: '1h' } };
    const disruption = { consolidationPolicy: 'WhenEmptyOrUnderutilized', consolidateAfter: '0s' };
    const current = { disruption, template: { spec: { expireAfter: '1h' } } };
    expect(up({ spec: old }).spec).toEqual(current);
    expect(down({ spec: { ...current, disruption: { ...disruption, consolidateAfter: '5m' } } }).spec).toEqual(old);
    const spec = { disruption: { consolidationPolicy: 'WhenEmpty', consolidateAfter: '5m' } };
    expect([up({ spec }).spec, down({ spec }).spec]).toEqual([spec, spec]);
  });

  test('the kubelet goes to an annotation, and the reference keeps its group', () => {
    const [kubelet, named] = [{ maxPods: 20 }, { kind: 'Class', name: 'a' }];
    const key = 'compatibility.karpenter.sh/v1beta1-kubelet-conversion';
    const nodeClassRef = { ...named, apiVersion: 'a.io/v1' };
    const { metadata, spec } = up({ spec: { template: { spec: { kubelet, nodeClassRef, resources: {} } } } });
    expect(metadata.annotations).toEqual({ [key]: '{"maxPods":20}' });
    expect(spec.template.spec).toEqual({ nodeClassRef: { ...named, group: 'a.io' } });
    const old = down({ metadata, spec });
    expect([old.metadata.annotations, old.spec.template.spec]).toEqual([undefined, { kubelet, nodeClassRef: named }]);
    expect(() => down({ metadata: { annotations: { [key]: '{' } }, spec })).toThrow('not one valid JSON document');
  });
});

describe.skipIf(!hasShared)('OpenTelemetryCollector', () => {
  const { up, down } = useUpstream('otel-collector', otel);
  const empty = { receivers: {}, exporters: {}, service: { pipelines: {} } };

  test('the config is parsed, completed, and printed afresh', () => {
    const config = { ...empty, receivers: { otlp: null } };
    expect(up({ spec: { config: '# ours\nreceivers:\n  otlp:\n' } }).spec).toEqual({ config });
    expect(parseYaml(down({ spec: { config } }).spec.config)).toEqual(config);
  });

  test.each(['', 'receivers: [', 'a word'])('the config %j becomes an empty one', (config) => {
    expect(up({ spec: { config } }).spec).toEqual({ config: empty });
  });

  test('fields move, and replica limits stay in the autoscaler', () => {
    const observed = (name) => ({ observability: { metrics: { [name]: true } } });
    const [before, after] = [observed('DisablePrometheusAnnotations'), observed('disablePrometheusAnnotations')];
    const [strategy, autoscaler] = [{ type: 'OnDelete' }, { minReplicas: 1, maxReplicas: 3 }];
    const old = { ...before, targetAllocator: before, updateStrategy: strategy };
    const current = { ...after, targetAllocator: after, daemonSetUpdateStrategy: strategy, autoscaler };
    expect(up({ spec: { ...old, minReplicas: 1, maxReplicas: 2, autoscaler: { maxReplicas: 3 } } }).spec).toEqual(
      current,
    );
    expect(down({ spec: { ...current, hostPID: true } }).spec).toEqual({ ...old, autoscaler });
    expect(up({ status: { messages: ['a'], replicas: 1 } }).status).toEqual({});
  });

  test('label maps become selectors, and unknown strategies become empty', () => {
    const allocator = (targetAllocator) => ({ spec: { targetAllocator } });
    const [matchLabels, matchExpressions] = [{ a: 'b' }, [{ key: 'c', operator: 'Exists' }]];
    const old = { prometheusCR: { podMonitorSelector: matchLabels } };
    const prometheusCR = { podMonitorSelector: { matchLabels }, serviceMonitorSelector: {} };
    expect(up(allocator({ ...old, filterStrategy: 'other', allocationStrategy: 'per-node' })).spec).toEqual(
      allocator({ prometheusCR, filterStrategy: '', allocationStrategy: 'per-node' }).spec,
    );
    const current = allocator({ prometheusCR: { podMonitorSelector: { matchLabels, matchExpressions } } });
    expect(down(current).spec).toEqual(allocator(old).spec);
  });
});

describe.skipIf(!hasShared)('Strimzi KafkaConnect', () => {
  const { up, convert } = useUpstream('strimzi-kafkaconnect', strimzi, ({ spec }) => spec.externalConfiguration);
  const golden = (name) =>
    parseYaml(readFileSync(shared(`corpus/strimzi-kafkaconnect/golden/connect-${name}.yaml`), 'utf8'));

  test.each(['v1beta2', 'up-to-date'])('gives the golden file %s', (name) => {
    const converted = convert(golden(`${name}.in`), 'v1');
    expect(withoutRemainder(converted)).toEqual(golden(`${name}.v1.out`));
    expect(convert(converted, 'v1beta2')).toEqual(golden(`${name}.in`));
  });

  test.each([
    ['no-spec', 'v1 needs a spec'],
    ['oauth', 'spec.authentication.type: v1 has no OAuth'],
    ['external-configuration', 'spec.externalConfiguration: v1 has no external configuration'],
  ])('refuses the golden file %s', (name, cause) => {
    expect(() => convert(golden(`${name}.refused`), 'v1')).toThrow(cause);
  });

  test('a field that is set wins over its key, and the rest get their constants', () => {
    expect(up({ spec: { groupId: 'a', config: { 'group.id': 'b', other: 1 } } }).spec).toEqual({
      groupId: 'a',
      config: { other: 1 },
      configStorageTopic: 'connect-cluster-configs',
      statusStorageTopic: 'connect-cluster-status',
      offsetStorageTopic: 'connect-cluster-offsets',
      replicas: 3,
    });
  });
});
