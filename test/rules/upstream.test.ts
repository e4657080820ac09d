// What public projects' own converters do, written in YAML in upstream/ and run on their CRDs.
// test/examples/real-crds.test.ts runs the four that also have an example.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { parseYaml } from '../../src/yaml/text.js';
import { runOn, withoutRemainder } from '../support/conversions.js';
import { corpusCrd, corpusNames, corpusObjects } from '../support/corpus.js';
import { fromRoot, hasShared, shared } from '../support/shared.js';

test.skipIf(!hasShared)('every conversion that the corpus describes is written in YAML', () => {
  const described = corpusNames.filter((name) => existsSync(shared(`corpus/${name}/mapping.md`)));
  const written = readdirSync(fromRoot('test/rules/upstream')).filter((file) => file.endsWith('.yaml'));
  expect(written).toEqual(described.map((name) => `${name}.yaml`));
});

function useUpstream(name: string) {
  let from: string;
  let to: string;
  let run: Awaited<ReturnType<typeof runOn>>;
  beforeAll(async () => {
    const [conversion] = await loadConfig(fromRoot(`test/rules/upstream/${name}.yaml`));
    ({ from, to } = conversion.edges[0]);
    const crd = corpusCrd(name);
    const versions = crd.spec.versions.filter((version) => [from, to].includes(version.name));
    run = await runOn({ ...crd, spec: { ...crd.spec, versions } }, conversion);
  });
  test('its published objects lose nothing', () => {
    const objects = corpusObjects(name);
    expect(objects).not.toEqual([]);
    for (const { object } of objects) run.expectLossless(object);
  });
  return {
    up: (fields) => run.view(from, to, fields),
    down: (fields) => run.view(to, from, fields),
    convert: (object, version) => run.convert(object, version),
  };
}

describe.skipIf(!hasShared)('MachineDeployment', () => {
  const { up, down } = useUpstream('capi-machinedeployment');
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

describe.skipIf(!hasShared)('Cluster', () => {
  const { up, down } = useUpstream('capi-cluster');
  const named = { kind: 'Template', name: 'a' };

  test('references keep their group, and what is gone is left out', () => {
    const variables = [{ name: 'a', value: 1 }];
    const stale = [{ ...variables[0], definitionFrom: 'inline' }];
    const both = (reference) => ({ infrastructureRef: reference, controlPlaneRef: reference });
    const topology = {
      rolloutAfter: '2030-01-01T00:00:00Z',
      variables: stale,
      controlPlane: { variables: { overrides: stale } },
    };
    expect(
      up({ spec: { ...both({ ...named, apiVersion: 'a.io/v1', uid: '1' }), paused: false, topology } }).spec,
    ).toEqual({
      ...both({ ...named, apiGroup: 'a.io' }),
      topology: { variables, controlPlane: { variables: { overrides: variables } } },
    });
    expect(down({ spec: both({ ...named, apiGroup: 'a.io' }) }).spec).toEqual(both({ ...named, namespace: 'team' }));
  });

  test('the topology is regrouped', () => {
    const timeouts = { nodeDrainTimeout: '1s', nodeVolumeDetachTimeout: '2s', nodeDeletionTimeout: '3s' };
    const deletion = { nodeDrainTimeoutSeconds: 1, nodeVolumeDetachTimeoutSeconds: 2, nodeDeletionTimeoutSeconds: 3 };
    const condition = { type: 'Ready', status: 'False' };
    const template = { ...named, apiVersion: 'a.io/v1' };
    const machineHealthCheck = {
      enable: true,
      nodeStartupTimeout: '4s',
      unhealthyConditions: [{ ...condition, timeout: '5s' }],
      maxUnhealthy: '40%',
      unhealthyRange: '[1-2]',
      remediationTemplate: template,
    };
    const checks = { nodeStartupTimeoutSeconds: 4, unhealthyNodeConditions: [{ ...condition, timeoutSeconds: 5 }] };
    const remediation = {
      triggerIf: { unhealthyLessThanOrEqualTo: '40%', unhealthyInRange: '[1-2]' },
      templateRef: template,
    };
    const healthCheck = { enabled: true, checks, remediation };
    const strategy = {
      type: 'RollingUpdate',
      rollingUpdate: { maxSurge: 1, deletePolicy: 'Oldest' },
      remediation: { maxInFlight: 2 },
    };
    const old = {
      class: 'a',
      classNamespace: 'b',
      controlPlane: { ...timeouts, machineHealthCheck },
      workers: {
        machineDeployments: [{ name: 'a', ...timeouts, machineHealthCheck, strategy }],
        machinePools: [{ name: 'b', ...timeouts }],
      },
    };
    const deployment = {
      name: 'a',
      deletion: { ...deletion, order: 'Oldest' },
      healthCheck: { ...healthCheck, remediation: { ...remediation, maxInFlight: 2 } },
      rollout: { strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1 } } },
    };
    const current = {
      classRef: { name: 'a', namespace: 'b' },
      controlPlane: { deletion, healthCheck },
      workers: { machineDeployments: [deployment], machinePools: [{ name: 'b', deletion }] },
    };
    expect(up({ spec: { topology: old } }).spec.topology).toEqual(current);
    const controlPlane = {
      deletion,
      healthCheck: { ...healthCheck, checks: { ...checks, unhealthyMachineConditions: [condition] } },
    };
    expect(down({ spec: { topology: { ...current, controlPlane } } }).spec.topology).toEqual(old);
  });

  test('the status trades places, and failure domains become a sorted list', () => {
    const v1beta1 = { conditions: [{ type: 'Old', severity: 'Info' }], failureReason: 'a', failureMessage: 'b' };
    const v1beta2 = { conditions: [{ type: 'New' }], controlPlane: { replicas: 1 }, workers: { replicas: 2 } };
    const old = { ...v1beta1, v1beta2, controlPlaneReady: true };
    const current = { ...v1beta2, deprecated: { v1beta1 }, initialization: { controlPlaneInitialized: true } };
    expect([up({ status: old }).status, down({ status: current }).status]).toEqual([current, old]);
    const failureDomains = { b: {}, a: { controlPlane: true, attributes: { x: 'y' } } };
    expect(up({ status: { failureDomains, controlPlaneReady: false, infrastructureReady: true } }).status).toEqual({
      failureDomains: [
        { name: 'a', ...failureDomains.a },
        { name: 'b', controlPlane: false },
      ],
      initialization: { infrastructureProvisioned: true },
    });
  });
});

describe.skipIf(!hasShared)('Kueue ClusterQueue', () => {
  const { up, down } = useUpstream('kueue-clusterqueue');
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
  const { up, down } = useUpstream('karpenter-nodepool');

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
  const { up, down } = useUpstream('otel-collector');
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
  const { up, convert } = useUpstream('strimzi-kafkaconnect');
  const golden = (name) =>
    parseYaml(readFileSync(shared(`corpus/strimzi-kafkaconnect/golden/connect-${name}.yaml`), 'utf8'));

  test.each(['v1beta2', 'up-to-date'])('gives the golden file %s', (name) => {
    const converted = convert(golden(`${name}.in`), 'v1');
    expect(withoutRemainder(converted)).toEqual(golden(`${name}.v1.out`));
    expect(convert(converted, 'v1beta2')).toEqual(golden(`${name}.in`));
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
