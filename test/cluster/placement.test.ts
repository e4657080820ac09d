import { CustomObjectsApi, KubeConfig, makeInformer, type KubernetesObject } from '@kubernetes/client-node';
import { afterAll, beforeAll, expect, test } from 'vitest';
import conversions from '../../examples/placement/crdshift.config.js';
import { readCrds } from '../../src/files/crds.js';
import { fromRoot } from '../support/shared.js';
import { describeCluster, until, useCluster } from './support.js';
import { useWebhooks } from './webhook.js';

const group = 'cluster.example.com';
const labelSelector = 'tier=web';
const VERSIONS = ['v1alpha1', 'v1beta1'];

describeCluster('informers on both versions of the Placement example', () => {
  const cluster = useCluster();
  const serve = useWebhooks(cluster);
  const config = new KubeConfig();
  const running: { stop(): Promise<void> }[] = [];
  const errors: unknown[] = [];

  beforeAll(async () => {
    await serve(conversions, await readCrds(fromRoot('examples/placement/crds.yaml')));
    for (const name of ['team-a', 'team-b'])
      await cluster.request('POST', '/api/v1/namespaces', { metadata: { name } });
    config.loadFromFile(cluster.kubeconfig);
  });
  afterAll(() => Promise.all(running.map((informer) => informer.stop())));

  const pathOf = (version, plural, namespace = 'team-a') =>
    `/apis/${group}/${version}/namespaces/${namespace}/${plural}`;

  async function write(method, path, body?) {
    const reply = await cluster.request(method, path, body);
    expect(reply.code, reply.text).toBeLessThan(300);
    return reply.body;
  }

  /** An informer on each version, for team-a's objects with the label. */
  async function inform(plural: string) {
    const api = config.makeApiClient(CustomObjectsApi);
    const views = VERSIONS.map((version) => {
      const list = () => api.listNamespacedCustomObject({ group, version, namespace: 'team-a', plural, labelSelector });
      const informer = makeInformer<KubernetesObject & { spec?: any; status?: any }>(
        config,
        pathOf(version, plural),
        list,
        labelSelector,
      );
      const events: string[] = [];
      for (const verb of ['add', 'update', 'delete'] as const) {
        informer.on(verb, ({ metadata }) => void events.push(`${verb} ${metadata!.name} ${metadata!.resourceVersion}`));
      }
      informer.on('error', (error) => void errors.push(error));
      running.push(informer);
      return { informer, events, get: (name) => informer.get(name, 'team-a')! };
    });
    for (const { informer } of views) await informer.start();

    /** Waits for both to have seen this many events, and gives them without their resource versions. */
    const agreeOn = async (count: number) => {
      await until(() => views.every(({ events }) => events.length >= count));
      expect([views[0].events, errors]).toEqual([views[1].events, []]);
      return views[0].events.map((event) => event.replace(/ \d+$/, ''));
    };
    return { alpha: views[0], beta: views[1], agreeOn };
  }

  const builtIn = (name, weight) => ({ scoreCoordinate: { type: 'BuiltIn', builtIn: name }, weight });
  const configurationsOf = (placement) => placement.spec.prioritizerPolicy.configurations;

  test('agree on Placements that are edited through either', async () => {
    const [alphaPath, betaPath] = VERSIONS.map((version) => pathOf(version, 'placements'));
    const create = (version, name, spec, tier = 'web', namespace = 'team-a') =>
      write('POST', pathOf(version, 'placements', namespace), {
        apiVersion: `${group}/${version}`,
        kind: 'Placement',
        metadata: { name, labels: { tier } },
        spec,
      });
    await create('v1alpha1', 'old', { prioritizerPolicy: { configurations: [{ name: 'Balance', weight: 2 }] } });
    await create('v1beta1', 'other-label', {}, 'db');
    await create('v1alpha1', 'other-namespace', {}, 'web', 'team-b');

    const { alpha, beta, agreeOn } = await inform('placements');
    expect(await agreeOn(1)).toEqual(['add old']);
    expect(configurationsOf(alpha.get('old'))).toEqual([{ name: 'Balance', weight: 2 }]);
    expect(configurationsOf(beta.get('old'))).toEqual([builtIn('Balance', 2)]);

    // An old controller writes back what its cache holds, with an edit. It knows nothing of the new fields.
    const predicates = [{ requiredClusterSelector: { celSelector: { celExpressions: ['true'] } } }];
    await create('v1beta1', 'new', { sortBy: 'Score', predicates });
    await create('v1beta1', 'unseen', {}, 'web', 'team-b');
    await agreeOn(2);
    const cached = alpha.get('new');
    expect(cached.spec).toEqual({ predicates: [{ requiredClusterSelector: {} }] });
    await write('PUT', `${alphaPath}/new`, { ...cached, spec: { ...cached.spec, numberOfClusters: 3 } });
    await agreeOn(3);
    expect(beta.get('new').spec).toEqual({ sortBy: 'Score', predicates, numberOfClusters: 3 });

    const decisionGroups = [{ decisionGroupIndex: 0 }];
    await write('PATCH', `${betaPath}/new/status`, { status: { decisionGroups } });
    await write('PATCH', `${alphaPath}/new/status`, { status: { numberOfSelectedClusters: 3 } });
    await write('PATCH', `${betaPath}/old`, {
      spec: { prioritizerPolicy: { configurations: [builtIn('Steady', 5)] } },
    });
    await agreeOn(6);
    expect(alpha.get('new').status).toEqual({ numberOfSelectedClusters: 3 });
    expect(beta.get('new').status).toEqual({ numberOfSelectedClusters: 3, decisionGroups });
    for (const view of [alpha, beta]) expect(configurationsOf(view.get('old'))).toEqual([builtIn('Steady', 5)]);

    await write('PATCH', `${alphaPath}/other-label`, { metadata: { labels: { tier: 'web' } } });
    await write('PATCH', `${betaPath}/old`, { metadata: { labels: { tier: 'db' } } });
    await write('DELETE', `${alphaPath}/new`);
    expect((await agreeOn(9)).slice(5)).toEqual(['update old', 'add other-label', 'delete old', 'delete new']);
    for (const { informer } of [alpha, beta])
      expect(informer.list().map(({ metadata }) => metadata!.name)).toEqual(['other-label']);
  });

  test('agree on PlacementDecisions, which the same webhook converts', async () => {
    const { alpha, beta, agreeOn } = await inform('placementdecisions');
    const metadata = { name: 'a', labels: { tier: 'web' } };
    const status = { decisions: [{ clusterName: 'eu-1' }] };
    await write('POST', pathOf('v1beta1', 'placementdecisions'), {
      apiVersion: `${group}/v1beta1`,
      kind: 'PlacementDecision',
      metadata,
    });
    await write('PATCH', `${pathOf('v1alpha1', 'placementdecisions')}/a/status`, { status });
    expect(await agreeOn(2)).toEqual(['add a', 'update a']);
    expect(alpha.get('a')).toMatchObject({ apiVersion: `${group}/v1alpha1`, status });
    expect(beta.get('a')).toMatchObject({ apiVersion: `${group}/v1beta1`, status });
  });
});
