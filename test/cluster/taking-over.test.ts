// Stashes of other webhooks, client-side apply across versions, and migrations that the plain write does not cover.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { move } from 'crdshift';
import { expect, it, onTestFinished, vi } from 'vitest';
import { LAST_APPLIED } from '../../src/convert/last-applied.js';
import { KubeClient } from '../../src/kube/client.js';
import { crdPath } from '../../src/kube/names.js';
import { requireBinary } from '../../src/testing/binaries.js';
import { hasHelm, render } from '../chart/support.js';
import { gadgetCrd } from '../lifecycle/gadgets.js';
import { crdOf, integer, struct, text } from '../support/schemas.js';
import { folder } from '../support/server.js';
import { fromRoot } from '../support/shared.js';
import { RICH, startWorld, VISIBLE, withoutAnnotations, type WorldOptions } from './guard/world.js';
import { kubeconfigWith, ok, runHere, useGadgets } from './lifecycle.js';
import { describeCluster, RELEASE, until, useCluster } from './support.js';

const STASH = 'cluster.x-k8s.io/conversion-data';
const adopt = { annotation: STASH, version: 'v2' };

describeCluster('taking over and migrating', () => {
  const cluster = useCluster();
  const install = useGadgets(cluster);
  const run = (command: string, ...args: string[]) => runHere(command, [`--kubeconfig=${cluster.kubeconfig}`, ...args]);
  const migrate = (...args: string[]) => run('migrate', '--settle=200ms', ...args);
  const doctor = (name: string) => run('doctor', name, '--dependents=none');
  const store = async (name: string, storage: string) => {
    const { spec } = (await cluster.request('GET', crdPath(name))).body;
    const versions = spec.versions.map((version) => ({ ...version, storage: version.name === storage }));
    await ok(cluster.request('PATCH', crdPath(name), { spec: { versions } }));
  };
  const trim = (name: string, storage: string) =>
    ok(cluster.request('PATCH', `${crdPath(name)}/status`, { status: { storedVersions: [storage] } }));
  async function worldOf(storage: string, options?: WorldOptions) {
    const world = await startWorld(cluster, storage, options);
    onTestFinished(() => world.close());
    const create = (spec: object, stash: object, name = 'a') => {
      const annotations = { [STASH]: JSON.stringify(stash) };
      return cluster.request('POST', world.url('v1'), world.doc('v1', name, spec, { annotations }));
    };
    return { ...world, name: world.crd.metadata.name, create };
  }
  const guarded = it.skipIf(RELEASE < 30);

  guarded.for(['v1', 'v2'])('keeps and judges a stash as entries, with %s stored (from 1.30)', async (storage) => {
    const { name, create, get, put, patch, relay } = await worldOf(storage, { adopt });
    const spec = { ...RICH, ...VISIBLE, ports: RICH.ports };
    await ok(create(VISIBLE, { spec: RICH }));
    const rich = await get('v2', 'a');
    expect([rich.spec, rich.metadata.annotations]).toEqual([spec, undefined]);

    const forge = (stash: object) =>
      patch('v1', 'a', { metadata: { annotations: { [STASH]: JSON.stringify(stash) } } });
    expect((await create(VISIBLE, { spec: { tier: 'mud' } }, 'b')).text).toContain('forged-entry');
    if (storage === 'v1') expect((await forge({ spec: { ...RICH, zone: 'z2' } })).text).toContain('forged-entry');
    relay.become('down');
    expect((await forge({ spec: { note: 'x' } })).code).toBe(500);
    relay.become('up');

    await until(async () => (await put(withoutAnnotations(await get('v1', 'a')))).code === 200);
    await ok(forge({ spec: RICH, status: { ready: 9 } }));
    expect(await get('v2', 'a')).toMatchObject({ spec });
    expect((await get('v2', 'a')).status).toBeUndefined();
    await store(name, 'v2');
    await ok(migrate(name));
    const [stored] = (await cluster.listEtcd(`/registry/${name.replace('widgets.', '')}/`)).values();
    expect([JSON.parse(stored!).spec, JSON.parse(stored!).metadata.annotations]).toEqual([spec, undefined]);
  });

  guarded('reports a stash that nothing reads, and counts an adopted one as data (from 1.30)', async () => {
    const { name, crd, create, get } = await worldOf('v1');
    await ok(create(VISIBLE, { spec: RICH }));
    expect((await doctor(name)).stdout).toMatch(/warning\[foreign-stash\].*\n +default\/a: .*\n.*adopt/);
    const config = (options: object) => {
      const between = [
        { from: 'v2', to: 'v1', steps: [{ move: ['spec.timeout', 'spec.seconds', { duration: ['s'] }] }] },
      ];
      const files = {
        'crd.json': JSON.stringify(crd),
        'c.yaml': JSON.stringify({ crd: 'crd.json', ...options, between }),
      };
      return `--config=${join(folder(files), 'c.yaml')}`;
    };
    const check = async (options: object) => (await run('check', '--cluster', '--runs=1', config(options))).stdout;
    expect(await check({})).toContain('foreign-stash');
    expect(await check({ adopt })).not.toContain('foreign-stash');
    expect((await get('v2', 'a')).spec.zone).toBeUndefined();
    await store(name, 'v2');
    expect((await migrate(name)).stderr).toMatch(/data-loss.*\n +default\/a: cluster.x-k8s.io.*\n.*adopt/);
    // A later `migrate --all` would wait for this CRD's webhook.
    await store(name, 'v1');
    await trim(name, 'v1');

    const adopting = await worldOf('v1', { adopt });
    await ok(adopting.create(VISIBLE, { spec: { ...VISIBLE, zone: 'z1' } }));
    expect(await doctor(adopting.name)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('note[foreign-stash]'),
    });
    const flags = [config({ adopt, name: adopting.name, crd: undefined }), '--yes', '--settle=0s', '--dependents=none'];
    expect((await run('retire', adopting.name, 'v2', ...flags)).stderr).toMatch(
      /data-loss.*\n +default\/a: spec.zone\n/,
    );
    await ok(run('retire', adopting.name, 'v2', '--drop-data', ...flags));
    expect((await adopting.get('v1', 'a')).metadata.annotations).toBeUndefined();
  });

  guarded('lets a client-side apply delete a moved field, before and after a retirement (from 1.30)', async () => {
    const gadgets = await install({ guard: true });
    const apply = async (version: string, ...objects: [string, object][]) => {
      const manifests = objects.map(([name, spec]) => ({
        apiVersion: `${gadgets.group}/${version}`,
        kind: 'Gadget',
        metadata: { name },
        spec,
      }));
      await ok(
        cluster.kubectl('apply', '--validate=false', '-f', '-', {
          input: manifests.map((each) => JSON.stringify(each)).join('\n'),
        }),
      );
    };
    const read = async (name: string) => (await cluster.request('GET', gadgets.path('v3', name))).body;
    await apply('v1', ['a', { size: 1, timeout: '5s' }], ['b', { size: 1, timeout: '5s' }]);
    await apply('v3', ['a', { seconds: 5 }]);
    expect((await read('a')).spec).toEqual({ seconds: 5 });

    await gadgets.store('v2');
    await ok(gadgets.run('retire', ['v1', '--yes', '--dependents=none']));
    const { annotations, managedFields } = (await read('b')).metadata;
    expect(JSON.parse(annotations[LAST_APPLIED]).spec).toEqual({ scale: { count: 1 }, seconds: 5 });
    expect(managedFields).toMatchObject([{ manager: 'kubectl-client-side-apply' }]);
    expect(JSON.stringify(managedFields)).toContain(LAST_APPLIED);
    await apply('v3', ['b', { seconds: 5 }]);
    expect((await read('b')).spec).toEqual({ seconds: 5 });
  });

  it.skipIf(!hasHelm || RELEASE < 30)(
    "migrates an immutable spec that gains a default, as the chart's Job does (from 1.30)",
    async () => {
      const immutable = { 'x-kubernetes-validations': [{ rule: 'self == oldSelf' }] };
      const versions = {
        v1: { spec: struct({ size: integer }) },
        v2: { spec: struct({ count: integer, grace: { ...text, default: '1h' } }, immutable) },
      };
      const { name, group, doc, url, get, patch } = await worldOf('v1', {
        versions,
        steps: [move('spec.count', 'spec.size')],
      });
      await ok(cluster.request('POST', url('v1'), doc('v1', 'a', { size: 1 })));
      await ok(cluster.request('POST', url('v2'), doc('v2', 'b', { count: 2, grace: '2h' })));
      await store(name, 'v2');
      expect(JSON.parse((await ok(migrate('--all', '--dry-run', '--json'))).stdout).crds).toContainEqual(
        expect.objectContaining({ crd: name, objects: 2, defaulted: 1 }),
      );

      expect(render().find('Job')).toBeUndefined();
      const { objects, find, pod } = render({ crds: [name, 'absents.example.com'], migrate: { enabled: true } });
      const input = objects
        .filter(({ metadata }) => metadata.name.endsWith('migrate'))
        .map((each) => JSON.stringify(each));
      await ok(cluster.request('POST', '/api/v1/namespaces', { metadata: { name: 'hooks' } }));
      await ok(cluster.kubectl('create', '--dry-run=server', '-f', '-', { input: input.join('\n') }));
      const { metadata, spec } = find('Job').spec.template;
      expect(spec.serviceAccountName).not.toBe(pod.spec.serviceAccountName);
      expect(metadata.labels).not.toMatchObject(find('Service').spec.selector);
      const role = objects.find(({ kind, metadata }) => kind === 'ClusterRole' && metadata.name.endsWith('.migrate'));
      const args = [...spec.containers[0].args.slice(1), await kubeconfigWith(cluster, 'job', role.rules)];

      expect((await ok(migrate(...args))).stdout).toContain(`1 object gained defaults of v2.\nMigrated: ${name}`);
      for (const stored of (await cluster.listEtcd(`/registry/${group}/`)).values())
        expect(stored).toContain(`"apiVersion":"${group}/v2","kind"`);
      expect((await get('v2', 'a')).spec).toEqual({ count: 1, grace: '1h' });
      await ok(patch('v2', 'a', { metadata: { labels: { a: 'b' } } }));
      expect((await ok(migrate(...args))).stdout).toContain('No CRD has an old stored version');
    },
  );

  it('does not believe storedVersions, and names what the storage version would refuse', async () => {
    const v2 = { spec: struct({ count: integer }, { required: ['count'] }) };
    const crd = crdOf('Thing', { v1: { spec: struct({ size: integer }) }, v2 }, { group: 'trimmed.io' });
    const { name } = crd.metadata;
    await cluster.installCrd(crd);
    const thing = { apiVersion: 'trimmed.io/v1', kind: 'Thing', metadata: { name: 'a' }, spec: { size: 1 } };
    await ok(cluster.request('POST', '/apis/trimmed.io/v1/namespaces/default/things', thing));
    await store(name, 'v2');
    await trim(name, 'v2');
    expect((await migrate(name)).stderr).toContain('default/a: spec.size of v1');
    expect((await run('retire', name, 'v1', '--yes')).stderr).toContain('default/a: spec.size of v1');
    expect((await doctor(name)).stdout).toMatch(/warning\[invalid-object\].*\n +default\/a: spec.count /);
  });

  it('rewrites objects before it detaches a CRD with a version that it cannot read', async () => {
    const gadgets = await install({
      versions: ['v1'],
      edit: (config) => config.replace(/\.between.*/s, ".between('v1', 'v2');"),
    });
    await ok(gadgets.apply('alice', 'v1', 'a', { spec: { big: 1 } }));
    const crd = gadgetCrd(gadgets.group, 'v1', ['v1']);
    const [v1] = crd.spec.versions;
    await gadgets.deploy({
      ...crd,
      spec: {
        ...crd.spec,
        versions: [
          { ...v1, storage: false },
          { ...v1, name: 'v2' },
        ],
      },
    });
    await trim(gadgets.name, 'v2');
    await gadgets.patchVersions((each) => ({ ...each, served: each.storage }));
    expect((await doctor(gadgets.name)).stdout).toContain('note[unproven-migration]');
    await ok(gadgets.run('detach', ['--yes']));
    expect(await gadgets.stored()).toEqual(['v2']);
  });

  it('finds that the webhook is down although gets come from the cache, and lists what needs the remainder', async () => {
    const gadgets = await install({ versions: ['v1', 'v2'], storage: 'v2' });
    await ok(gadgets.apply('alice', 'v1', 'a', { spec: { legacy: 'old' } }));
    await ok(gadgets.apply('alice', 'v2', 'b', { spec: { colour: 'red' } }));
    const annotations = { note: 'mentions gadget.v1.abc.crdshift1/spec.legacy' };
    await ok(cluster.request('PATCH', gadgets.path('v2', 'b'), { metadata: { annotations } }));
    const page = readFileSync(fromRoot('docs/going-back.md'), 'utf8');
    const script = /```sh\n(.*?)```/s.exec(page)![1]!.replace('widgets.v2.example.com', `gadgets.v2.${gadgets.group}`);
    const PATH = `${dirname(requireBinary('kubectl'))}:${process.env.PATH}`;
    const env = { PATH, KUBECONFIG: cluster.kubeconfig, HOME: folder() };
    const cached = () => cluster.request('GET', `${gadgets.path('v1')}?resourceVersion=0`);
    await until(async () => (await cached()).body.items.length === 2);
    await gadgets.webhook.close();
    expect(execFileSync('sh', ['-c', script], { env, encoding: 'utf8' })).toMatch(
      /^default\/a gadget\.v1\.\w+\.crdshift1\/spec\.legacy\n$/,
    );

    // As from Kubernetes 1.38.
    const get = Reflect.get(KubeClient.prototype, 'get');
    const spy = vi.spyOn(KubeClient.prototype, 'get').mockImplementation(function (this: KubeClient, path, options) {
      const query = path.includes(`/apis/${gadgets.group}/`) && { resourceVersion: 0 };
      return get.call(this, path, { ...options, query: { ...options?.query, ...query } });
    });
    onTestFinished(() => spy.mockRestore());
    expect((await doctor(gadgets.name)).stdout).toContain('error[webhook-unreachable]: v1 cannot be listed');
  });
});
