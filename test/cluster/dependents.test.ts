// What a retirement does outside the CRD's own fields: references to its objects, and the clients of its versions.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { LAST_APPLIED } from '../../src/convert/last-applied.js';
import { connect, KubeClient } from '../../src/kube/client.js';
import { findBinary, requireBinary } from '../../src/testing/binaries.js';
import { Daemon } from '../../src/testing/daemon.js';
import { parseYaml } from '../../src/yaml/text.js';
import { hasPolicy, ReferencePolicy } from '../../src/lifecycle/dependents/policy.js';
import { Random } from '../support/random.js';
import { folder } from '../support/server.js';
import { fromRoot } from '../support/shared.js';
import { kubeconfigWith, ok, useGadgets, type Gadgets } from './lifecycle.js';
import { APPLY, describeCluster, RELEASE, until, useCluster } from './support.js';

const MAPS = '/api/v1/namespaces/default/configmaps';
const SECRETS = '/api/v1/namespaces/default/secrets';

/** The rules of the three roles in the docs, for these Gadgets. */
function documentedRoles({ group }: Gadgets) {
  const page = readFileSync(fromRoot('docs/retiring.md'), 'utf8');
  const text = page
    .slice(page.indexOf('## Permissions'))
    .replaceAll('example.com', group)
    .replaceAll('widgets', 'gadgets');
  const [narrow, wide, policy] = [...text.matchAll(/^```yaml\n(.*?)^```/gms)].map(
    ([, role]) => (parseYaml(role!) as any).rules,
  );
  return { narrow, wide, policy };
}

describeCluster('dependents and readers', () => {
  const rules = [{ level: 'Metadata', verbs: ['watch'], users: ['admin'] }];
  const audit = folder({ policy: JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules }) });
  const cluster = useCluster({ flags: [`--audit-policy-file=${audit}/policy`, `--audit-log-path=${audit}/log`] });
  const install = useGadgets(cluster);
  const read = async (path: string) => (await ok(cluster.request('GET', path))).body;

  async function createOwner(gadgets: Gadgets, name = 'owner') {
    const { apiVersion, kind, metadata } = (await ok(gadgets.apply('alice', 'v1', name, { spec: { size: 1 } }))).body;
    return { apiVersion, kind, name, uid: metadata.uid, controller: true };
  }
  const applyMap = (name: string, ownerReferences?: object[]) => {
    const map = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, ownerReferences }, data: { a: 'b' } };
    return ok(cluster.request('PATCH', `${MAPS}/${name}?fieldManager=operator`, map, APPLY));
  };
  const versionsIn = ({ metadata }) => metadata.ownerReferences.map(({ apiVersion }) => apiVersion.split('/').at(-1));

  it('runs all four commands under the roles in the docs, and keeps the owners of a reference', async () => {
    const gadgets = await install({ versions: ['v1', 'v2'], guard: true, searches: true });
    const owner = await createOwner(gadgets);
    const stranger = { apiVersion: 'other.io/v1', kind: 'Gadget', name: 'x', uid: 'x' };
    const before = (await applyMap('child', [owner, stranger])).body;
    await ok(cluster.request('POST', SECRETS, { metadata: { name: 'child', ownerReferences: [owner] } }));
    await gadgets.store('v2');
    const { narrow, wide } = documentedRoles(gadgets);
    const [asNarrow, asWide] = [
      await kubeconfigWith(cluster, 'narrow', narrow),
      await kubeconfigWith(cluster, 'wide', [...narrow, ...wide]),
    ];
    const retire = (...args: string[]) => gadgets.run('retire', ['v1', '--yes', ...args]);

    const unlisted = await retire(asNarrow, '--json');
    expect(unlisted).toMatchObject({ code: 1, stderr: expect.stringContaining('--dependents none') });
    expect(JSON.parse(unlisted.stdout).error.affected.objects).toContainEqual({
      object: 'secrets',
      reason: 'these credentials may not list it',
    });
    expect((await retire(asWide)).stderr).toContain('secrets default/child: these credentials may not patch it');
    const mistyped = await retire(asNarrow, '--dependents=confgmaps');
    expect(mistyped).toMatchObject({ code: 2, stderr: expect.not.stringContaining('Dry run') });
    expect(await read(`${MAPS}/child`)).toEqual(before);
    await ok(retire(asNarrow, '--dependents=none', '--dry-run'));
    const versioned = await ok(retire('--dependents=deployments.v1.apps,ConfigMap.v1', '--dry-run'));
    expect(versioned.stdout).toContain('configmaps (1 object)');

    await ok(gadgets.run('migrate', [asNarrow]));
    const healthy = await ok(gadgets.run('doctor', [asNarrow, '--dependents=configmaps']));
    expect(healthy.stdout).not.toMatch(/not-checked|unknown/);
    const { stdout } = await ok(retire(asNarrow, '--dependents=cm', '--json'));
    expect(JSON.parse(stdout).dependents).toEqual({ configmaps: 1 });
    await ok(gadgets.run('detach', ['--yes', asNarrow]));
    const after = await read(`${MAPS}/child`);
    expect([versionsIn(after), after.metadata.managedFields]).toEqual([['v2', 'v1'], before.metadata.managedFields]);
    expect((await applyMap('child')).body.metadata.ownerReferences).toBeUndefined();

    // The Secret was left out of the search.
    expect((await gadgets.run('doctor', [asWide])).stdout).toMatch(
      /error\[removed-version-owner\].* v1.*\n +secrets default\/child: owned by owner\n/,
    );
    expect((await gadgets.run('doctor', [asNarrow])).stdout).toMatch(/ownerReferences of \d+ kinds are unknown/);
    await ok(retire());
    expect(versionsIn(await read(`${SECRETS}/child`))).toEqual(['v2']);
    await ok(gadgets.run('doctor'));
  });

  it('goes on serving the version while a controller writes its references back', async () => {
    const gadgets = await install({ storage: 'v2' });
    const metadata = { ownerReferences: [await createOwner(gadgets)] };
    await applyMap('contested');
    const request = Reflect.get(KubeClient.prototype, 'request');
    const spy = vi.spyOn(KubeClient.prototype, 'request').mockImplementation(async function (
      this: KubeClient,
      method,
      path,
      content,
    ) {
      if (path === '/api/v1/configmaps')
        await ok(cluster.request('PATCH', `${MAPS}/contested?fieldManager=old-operator`, { metadata }));
      return request.call(this, method, path, content);
    });
    onTestFinished(() => spy.mockRestore());

    const { code, stderr } = await gadgets.run('retire', ['v1', '--yes', '--settle=0s', '--dependents=cm.v1']);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/configmaps default\/contested: .*"old-operator"/)]);
    expect((await gadgets.crd()).spec.versions[0]).toMatchObject({ name: 'v1', served: true });
  });

  /** Runs `action` just before `retire` stops serving v1. */
  function beforeEndOfServing(action: () => Promise<unknown>) {
    const request = Reflect.get(KubeClient.prototype, 'request');
    const spy = vi.spyOn(KubeClient.prototype, 'request').mockImplementation(async function (
      this: KubeClient,
      method,
      path,
      content: any,
    ) {
      if (!content?.query?.dryRun && content?.body?.spec?.versions?.[0].served === false) await action();
      return request.call(this, method, path, content);
    });
    onTestFinished(() => spy.mockRestore());
  }

  it.skipIf(RELEASE < 30)('denies a reference that comes after the last search (from 1.30)', async () => {
    const gadgets = await install({ storage: 'v2' });
    const owner = await createOwner(gadgets);
    await ok(cluster.request('POST', SECRETS, { metadata: { name: 'unsearched', ownerReferences: [owner] } }));
    const create = (apiVersion: string) =>
      cluster.request('POST', `${MAPS}?dryRun=All`, {
        metadata: { name: 'late', ownerReferences: [{ ...owner, apiVersion }] },
      });
    const tried = vi.fn(async () => {
      await until(async () => (await create(owner.apiVersion)).text.includes('crdshift is retiring Gadget'));
      await ok(create(`${gadgets.group}/v2`));
      await ok(cluster.request('PATCH', `${SECRETS}/unsearched`, { metadata: { labels: { a: 'b' } } }));
    });
    const { narrow, policy } = documentedRoles(gadgets);
    const flag = await kubeconfigWith(cluster, 'policies', [...narrow, ...policy]);
    beforeEndOfServing(tried);
    const { stderr } = await ok(gadgets.run('retire', ['v1', '--yes', '--settle=0s', '--dependents=cm.v1', flag]));
    expect(stderr).toMatch(/\d\. deny new ownerReferences.*If this stops early.*kubectl delete/s);
    expect(tried).toHaveBeenCalledOnce();
    for (const kind of ['policies', 'policybindings'])
      expect((await read(`/apis/admissionregistration.k8s.io/v1/validatingadmission${kind}`)).items).toEqual([]);
  });

  it.skipIf(RELEASE < 30)('reports and deletes the policy of a run that was stopped (from 1.30)', async () => {
    const gadgets = await install({ storage: 'v2' });
    const job: any = { client: await connect({ kubeconfig: cluster.kubeconfig }) };
    onTestFinished(() => job.client.close());
    const crd = await gadgets.crd();
    const longName = `${'a'.repeat(63)}.`.repeat(4).slice(0, 253);
    expect(await new ReferencePolicy(job, { ...crd, metadata: { name: longName } }, 'v1').findObstacle()).toBe(
      undefined,
    );

    await new ReferencePolicy(job, crd, 'v1').create();
    expect((await gadgets.run('doctor')).stdout).toMatch(/warning\[left-policy\].*\n.*kubectl delete/);
    expect((await ok(gadgets.run('retire', ['v1', '--yes', '--settle=0s']))).stderr).toContain('an earlier run left');
    expect(await hasPolicy(job.client, crd)).toBe(false);
  });

  it('serves the version again if it may not deny such a reference, and finds one', async () => {
    const gadgets = await install({ storage: 'v2' });
    const owner = await createOwner(gadgets);
    const flag = await kubeconfigWith(cluster, 'no-policies', documentedRoles(gadgets).narrow);
    beforeEndOfServing(() => applyMap('late', [owner]));
    const { stderr } = await gadgets.run('retire', ['v1', '--yes', '--settle=0s', '--dependents=cm.v1', flag]);
    expect(stderr).toMatch(/v1 cannot be denied.*configmaps default\/late: written by "operator"/s);
    expect((await gadgets.crd()).spec.versions[0]).toMatchObject({ name: 'v1', served: true });
  });

  it('refuses a watched version, and names its clients from an audit log', async () => {
    const gadgets = await install({ storage: 'v2' });
    const client = await connect({ kubeconfig: cluster.kubeconfig });
    onTestFinished(() => client.close());
    const watch = async (path: string) =>
      (await client.stream(path, { query: { watch: true, resourceVersion: 0 } })).on('error', () => {});
    await ok(cluster.kubectl('get', '--raw', `${gadgets.path('v1')}?watch=1&resourceVersion=0&timeoutSeconds=1`));
    await Promise.all(['v1', 'v3'].map((version) => watch(`/apis/${gadgets.group}/${version}/gadgets`)));
    const retire = (...args: string[]) => gadgets.run('retire', [...args, '--dry-run', '--dependents=none']);

    expect((await retire('v1', `--audit-log=${audit}/log`)).stderr).toMatch(
      /v1 has 1 open watch.*\n.*1 client in the audit log\n +admin with kubectl.*: watch; last 2/,
    );
    await ok(retire('v1', '--ignore-watches'));
    // The one on the preferred version passes for the control plane's, but one in a namespace does not.
    await ok(retire('v3'));
    await watch(gadgets.path('v3'));
    expect((await retire('v3')).stderr).toContain('v3 has 1 open watch');

    const { versions } = JSON.parse((await gadgets.run('doctor', ['--json', '--dependents=none'])).stdout).crds[0];
    expect(versions.map(({ watches }) => watches)).toEqual([1, 0, 1]);
    expect(versions[0].requests).toBeGreaterThan(0);
    const blind = await kubeconfigWith(cluster, 'blind', [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }]);
    expect((await ok(retire('v1', blind))).stdout).toContain('/metrics cannot be read');
  });

  it('ends in the same state if it is killed after any write, and run again', async () => {
    async function retireWith(run: (retire: () => Promise<unknown>) => Promise<unknown>) {
      const gadgets = await install({ guard: true });
      const owner = await createOwner(gadgets);
      const map = `${MAPS}/${gadgets.group}`;
      await applyMap(gadgets.group, [owner]);
      const manifest = { apiVersion: owner.apiVersion, kind: 'Gadget', metadata: { name: 'a' }, spec: { size: 2 } };
      const metadata = {
        name: 'a',
        ownerReferences: [owner],
        annotations: { [LAST_APPLIED]: JSON.stringify(manifest) },
      };
      const object = { ...manifest, metadata, spec: { size: 2, legacy: 'old' } };
      await ok(cluster.request('POST', `${gadgets.path('v1')}?fieldManager=kubectl-client-side-apply`, object));
      await gadgets.store('v3');
      const flags = ['--yes', '--drop-data', '--settle=0s', '--concurrency=1', `--dependents=cm.v1,${gadgets.name}`];
      await run(() => ok(gadgets.run('retire', ['v1', ...flags])));

      const { spec, status } = await gadgets.crd();
      const { items } = await read(gadgets.path('v3'));
      const state = [spec.versions, status.storedVersions, await gadgets.stored(), items, await read(map)];
      const varying = ['uid', 'time', 'creationTimestamp', 'resourceVersion'];
      const text = JSON.stringify(state, (key, value) => (varying.includes(key) ? undefined : value));
      return JSON.parse(text.replaceAll(gadgets.group, 'GROUP').replaceAll(owner.uid, 'UID'));
    }
    const expected = await retireWith((retire) => retire());
    expect(JSON.stringify(expected)).not.toMatch(/GROUP\/v1|crdshift/);

    const random = new Random(22);
    const request = Reflect.get(KubeClient.prototype, 'request');
    const versions = new Map<string, string>();
    let writesLeft = Infinity;
    let kills = 0;
    // A killed process sends nothing more, and never sees the answer to its last write.
    const spy = vi.spyOn(KubeClient.prototype, 'request').mockImplementation(async function (
      this: KubeClient,
      method,
      path,
      content,
    ) {
      if (writesLeft <= 0) throw new Error('killed');
      const reply: any = await request.call(this, method, path, content);
      if (method !== 'PATCH' || content?.query?.dryRun) return reply;
      if (versions.get(reply.metadata.uid) !== reply.metadata.resourceVersion) writesLeft--;
      versions.set(reply.metadata.uid, reply.metadata.resourceVersion);
      if (writesLeft <= 0) throw new Error('killed');
      return reply;
    });
    onTestFinished(() => spy.mockRestore());
    const actual = await retireWith(async (retire) => {
      for (; ; kills++) {
        writesLeft = random.pick([1, 1, 1, 2]);
        try {
          return await retire();
        } catch (error) {
          if ((error as Error).message !== 'killed') throw error;
        }
      }
    });
    expect(actual).toEqual(expected);
    expect(kills).toBeGreaterThan(7);
  });

  it.skipIf(!findBinary('kube-controller-manager'))(
    'leaves the garbage collector working, and collects nothing meanwhile',
    async () => {
      const gadgets = await install({ storage: 'v2', searches: true });
      const [owner, early] = [await createOwner(gadgets), await createOwner(gadgets, 'early')];
      await applyMap('kept', [owner]);
      await applyMap('canary', [early]);
      await ok(gadgets.apply('alice', 'v1', 'part', { metadata: { ownerReferences: [owner] } }));
      const flags = ['--controllers=garbagecollector', '--leader-elect=false', '--secure-port=0', '--kube-api-qps=500'];
      const program = requireBinary('kube-controller-manager');
      const manager = new Daemon(program, [...flags, `--kubeconfig=${cluster.kubeconfig}`], join(folder(), 'log'));
      onTestFinished(() => manager.kill());
      const isGone = async (path: string) => (await cluster.request('GET', path)).code === 404;
      await ok(cluster.request('DELETE', gadgets.path('v2', 'early')));
      await until(() => isGone(`${MAPS}/canary`));

      await ok(gadgets.run('retire', ['v1', '--yes', `--dependents=cm.v1,${gadgets.name}`]));
      const dependents = [`${MAPS}/kept`, gadgets.path('v2', 'part')];
      for (const path of dependents) expect(versionsIn(await read(path))).toEqual(['v2']);
      await ok(cluster.request('DELETE', gadgets.path('v2', 'owner')));
      for (const path of dependents) await until(() => isGone(path));
    },
  );
});
