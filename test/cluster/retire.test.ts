import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { connect } from '../../src/kube/client.js';
import { crdPath, DETACHED_ANNOTATION } from '../../src/kube/names.js';
import { paceOf } from '../../src/lifecycle/job/job.js';
import { retire } from '../../src/lifecycle/retire/retire.js';
import { planRetirement } from '../../src/lifecycle/retire/plan.js';
import { gadgetConfig, gadgetCrd, type Style } from '../lifecycle/gadgets.js';
import { kubeconfigWith, lockCrd, lockObjects, ok, useGadgets, type Gadgets } from './lifecycle.js';
import { APPLY, describeCluster, RELEASE, until, useCluster } from './support.js';

const BIG = 9007199254740993n;
const SHARED = { big: BIG, limits: { cpu: '1' }, tags: ['a'], args: ['x', 'y'] };

/** What two appliers and an updater write through the old version. */
const WRITES: Record<string, { alice: object; bob: object; carol: object }> = {
  v1: {
    alice: { ...SHARED, size: 3, legacy: 'old', ports: [{ name: 'web', port: 80 }] },
    bob: { size: 3, tags: ['b'], limits: { memory: '2' }, ports: [{ name: 'dns', port: 53 }] },
    carol: { timeout: '30s' },
  },
  v2: {
    alice: { ...SHARED, replicas: 3, shade: 'dark', colour: 'red', ports: [{ name: 'web', port: 80 }] },
    bob: {
      replicas: 3,
      tags: ['b'],
      ports: [
        { name: 'web', weight: 5 },
        { name: 'dns', port: 53 },
      ],
    },
    carol: { seconds: 30 },
  },
};

/** For each leaf, the least fragment that holds it, with `change` made to its value. */
function fragments(value: any, change: (leaf: any) => any, key = ''): any[] {
  if (key === 'args') return [value.map(change)];
  if (Array.isArray(value)) {
    return value.flatMap((item) => {
      if (typeof item === 'string') return [[item]];
      const { name, ...rest } = item;
      return fragments(rest, change).map((part) => [{ name, ...part }]);
    });
  }
  if (typeof value !== 'object') return [change(value)];
  return Object.keys(value).flatMap((name) => fragments(value[name], change, name).map((part) => ({ [name]: part })));
}

describeCluster('retire', () => {
  const cluster = useCluster();
  const install = useGadgets(cluster);
  const read = async (gadgets: Gadgets, version: string) =>
    (await ok(cluster.request('GET', gadgets.path(version, 'a')))).body;

  async function populate(gadgets: Gadgets, old: string) {
    const { alice, bob, carol } = WRITES[old]!;
    await ok(
      gadgets.apply('alice', old, 'a', {
        metadata: { labels: { team: 'x' }, finalizers: ['example.com/f'] },
        spec: alice,
      }),
    );
    await ok(gadgets.apply('bob', old, 'a', { metadata: { labels: { tier: 'y' } }, spec: bob }));
    await ok(cluster.request('PATCH', `${gadgets.path(old, 'a')}?fieldManager=carol`, { spec: carol }));
    await ok(gadgets.apply('operator', old, 'a/status', { status: { phase: 'Up' } }));
    if (old === 'v2') await ok(gadgets.apply('erin', 'v1', 'a', { spec: { legacy: 'kept' } }));
    await ok(gadgets.apply('dave', 'v3', 'a', { spec: { extra: 'new', ...(old === 'v1' && { colour: 'blue' }) } }));
    await ok(
      cluster.request('PATCH', `${gadgets.path('v3', 'a')}?fieldManager=carol`, { spec: { limits: { disk: '3' } } }),
    );
  }

  /** What the survivors show, whom each change would conflict with, and what each applier would remove. */
  async function behaviour(gadgets: Gadgets, survivors: string[]) {
    const seen: Record<string, unknown> = {};
    const attempt = async (manager: string, version: string, body: object, object = 'a') => {
      const reply = await gadgets.apply(manager, version, object, body, '&dryRun=All');
      const { spec, status, metadata, details } = reply.body;
      const rivals = details?.causes?.map((cause: any) => /"(\w+)"/.exec(cause.message)?.[1]);
      expect([200, 409], reply.text).toContain(reply.code);
      const label = `${manager} ${version} ${JSON.stringify(body, (_key, value) => (typeof value === 'bigint' ? 'big' : value))}`;
      seen[label] = rivals ? [...new Set<string>(rivals)].sort() : [spec, status, metadata.labels, metadata.finalizers];
    };
    const other = (leaf: any) => (typeof leaf === 'string' ? `1${leaf}` : 7);
    for (const version of survivors) {
      const { spec, status } = await read(gadgets, version);
      seen[version] = { spec, status };
      await Promise.all(
        fragments({ spec, metadata: { labels: { team: 'x' } } }, other).map((body) =>
          attempt('intruder', version, body),
        ),
      );
      await attempt('intruder', version, fragments({ status }, other)[0], 'a/status');
    }
    const { spec } = await read(gadgets, 'v3');
    for (const manager of ['alice', 'bob', 'dave']) {
      await Promise.all(fragments({ spec }, (leaf) => leaf).map((body) => attempt(manager, 'v3', body)));
    }
    return seen;
  }

  it.for<[old: string, style: Style, from: string, to: string]>([
    ['v1', 'rules', 'v1', 'v3'],
    ['v1', 'functions', 'v1', 'v2'],
    ['v2', 'rules', 'v2', 'v1'],
    ['v2', 'functions', 'v1', 'v3'],
    ['v2', 'functions', 'v1', 'v1'],
  ])(
    'keeps data, conflicts and removals, under the guard: %s with %s, stored as %s then %s',
    async ([old, style, from, to], { skip }) => {
      skip(old === 'v2' && RELEASE < 30, 'older apiservers fail some applies among owners at different versions');
      const gadgets = await install({ style, storage: from, guard: true });
      const survivors = ['v1', 'v2', 'v3'].filter((version) => version !== old);
      await populate(gadgets, old);
      await gadgets.store(to);
      const before = await behaviour(gadgets, survivors);
      expect(Object.values(before)).toContainEqual(['alice', 'bob']);

      const { stdout } = await ok(gadgets.run('retire', [old, '--yes', '--drop-data']));
      expect(stdout).toContain(`delete the item "name: ${old}" from spec.versions`);
      expect(stdout).toContain(old === 'v2' ? 'Keep the edges of v2' : 'no longer needs its edge to v1');
      const { spec, status } = await gadgets.crd();
      expect([spec.versions.map(({ name }: any) => name), status.storedVersions]).toEqual([survivors, [to]]);
      expect(await gadgets.stored()).toEqual([to]);
      const [stored] = (await cluster.listEtcd(`/registry/${gadgets.group}/`)).values();
      expect(stored).not.toMatch(new RegExp(`example.com/${old}|${old === 'v1' ? 'legacy' : 'shade'}`));
      expect(stored).toContain(String(BIG));

      expect(await behaviour(gadgets, survivors)).toEqual(before);
      // And once the webhook, too, has lost the version's schema.
      await gadgets.deploy(gadgetCrd(gadgets.group, to, survivors));
      expect(await behaviour(gadgets, survivors)).toEqual(before);
    },
  );

  it('makes every refusal, and a dry run, before the first write', async () => {
    const gadgets = await install();
    await populate(gadgets, 'v1');
    await ok(gadgets.apply('alice', 'v2', 'locked', { spec: { replicas: 1 } }));
    await gadgets.store('v3');
    const before = await gadgets.snapshot();
    const refusal = async (args: string[], code: number, text: string | RegExp, input?: string) => {
      const result = await gadgets.run('retire', args, input);
      expect(result.stderr).toMatch(text);
      expect(result.code).toBe(code);
    };
    const config = (change: (text: string) => string) => {
      const file = join(gadgets.cwd, 'other.mjs');
      writeFileSync(file, change(gadgetConfig(gadgets.group, 'rules')));
      return `--config=${file}`;
    };

    await refusal(['v3', '--yes'], 1, 'v3 is the storage version');
    await refusal(['v9', '--yes'], 2, 'the CRD has no version v9');
    await refusal(['v1', '--yes'], 1, /data-loss.*retiring v1 would lose.*\n +default\/a: spec.legacy\n/);
    await refusal(['v1', '--drop-data'], 2, /1\. rewrite 2 objects as v3.*nobody to ask/s, '');
    await refusal(['v1', '--drop-data'], 1, 'not confirmed', 'n\n');
    await refusal(
      ['v2', '--yes', config((text) => text.replace("'v1', 'v2'", "'v0', 'v2'"))],
      1,
      'no edge of the config leads to v1',
    );
    await refusal(
      ['v1', '--yes', config((text) => text.replace("duration('s')", "duration('ms')"))],
      1,
      'disagree on spec.timeout of v1',
    );
    const reader = await kubeconfigWith(cluster, 'reader', [
      { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] },
    ]);
    await refusal(
      ['v1', '--yes', reader],
      1,
      /patch gadgets.* in all namespaces; patch customresourcedefinitions .*; patch customresourcedefinitions\/status/,
    );

    const { stdout } = await ok(gadgets.run('retire', ['v1', '--dry-run', '--drop-data', '--json']));
    expect(JSON.parse(stdout)).toMatchObject({
      ok: true,
      dryRun: true,
      managers: { alice: 1, bob: 1, carol: 1, operator: 1 },
      dropped: { count: 1, objects: [{ object: 'default/a', reason: 'spec.legacy' }] },
    });
    expect(await gadgets.snapshot()).toEqual(before);
  });

  it.skipIf(RELEASE < 30)(
    'learns before the first write that a policy guards an object or the CRD (from 1.30)',
    async () => {
      const [gadgets, single] = await Promise.all([install(), install({ versions: ['v1'] })]);
      await ok(gadgets.apply('alice', 'v1', 'a', { spec: { size: 1 } }));
      await ok(gadgets.apply('alice', 'v1', 'locked', { spec: { size: 1 } }));
      await gadgets.store('v3');
      const before = await gadgets.snapshot();
      await lockObjects(cluster, gadgets, 'locked');
      expect((await gadgets.run('retire', ['v1', '--yes'])).stderr).toMatch(/default\/locked: .*it is locked/);

      await Promise.all([lockCrd(cluster, gadgets), lockCrd(cluster, single)]);
      const denied = { code: 1, stderr: expect.stringMatching(/the CRD may not be changed: .*it is locked/) };
      expect(await gadgets.run('migrate')).toMatchObject(denied);
      expect(await gadgets.run('retire', ['v1', '--yes'])).toMatchObject(denied);
      expect(await single.run('detach', ['--dry-run'])).toMatchObject(denied);
      expect(await gadgets.snapshot()).toEqual(before);
    },
  );

  it('takes nothing that a survivor needs for lost, and ends the webhook with the last but one version', async () => {
    const gadgets = await install();
    await ok(gadgets.apply('alice', 'v2', 'a', { spec: { replicas: 2, colour: 'red' } }));
    await ok(gadgets.run('retire', ['v2'], 'y\n'));
    expect((await read(gadgets, 'v3')).spec).toEqual({ scale: { count: 2 }, colour: 'red' });

    await gadgets.store('v3');
    const { apiVersion, kind, spec } = await gadgets.crd();
    const part = { apiVersion, kind, metadata: { name: gadgets.name }, spec: { conversion: spec.conversion } };
    await ok(cluster.request('PATCH', `${crdPath(gadgets.name)}?fieldManager=injector`, part, APPLY));
    await ok(gadgets.run('retire', ['v1', '--yes']));
    const crd = await gadgets.crd();
    expect([crd.spec.conversion, crd.metadata.annotations[DETACHED_ANNOTATION]]).toEqual([
      { strategy: 'None' },
      'true',
    ]);
    await gadgets.webhook.close();
    const { body } = await ok(gadgets.apply('alice', 'v3', 'a', { spec: { scale: { count: 2 } } }));
    expect([body.spec, body.metadata.annotations]).toEqual([{ scale: { count: 2 } }, undefined]);

    expect((await ok(gadgets.run('retire', ['v1', '--yes']))).stdout).toContain('has no trace of v1');
  });

  it('goes on from where it was stopped, beside a writer whose edits all stay', async () => {
    const gadgets = await install();
    await ok(gadgets.apply('alice', 'v1', 'a', { spec: { size: 1 } }));
    await gadgets.store('v3');
    await gadgets.patchVersions((version) => ({ ...version, served: version.name !== 'v1' }));

    let [writing, edits] = [true, 0];
    const writer = (async () => {
      while (writing) {
        await ok(cluster.request('PATCH', gadgets.path('v3', 'a'), { spec: { limits: { [`k${++edits}`]: 'x' } } }));
        await sleep(100);
      }
    })();
    await ok(gadgets.run('retire', ['v1', '--yes'])).finally(() => (writing = false));
    await writer;
    const { spec } = (await ok(gadgets.apply('alice', 'v3', 'a', { spec: { colour: 'red' } }))).body;
    expect([spec.scale, Object.keys(spec.limits).length]).toEqual([undefined, edits]);
  });

  it('stops short of the removal if data of the version appears after the plan', async () => {
    const gadgets = await install({ storage: 'v3' });
    const client = await connect({ kubeconfig: cluster.kubeconfig });
    const job = {
      client,
      pace: paceOf(1000),
      concurrency: 1,
      settle: 0,
      patience: 60_000,
      progress: { say() {}, count() {} },
    };
    const { retirement } = await planRetirement(job, await gadgets.crd(), 'v1', {
      config: join(gadgets.cwd, 'crdshift.config.mjs'),
    });
    await ok(gadgets.apply('alice', 'v1', 'a', { spec: { legacy: 'late' } }));
    await expect(retire(job, [{ retirement, deniesReferences: false }], false)).rejects.toThrow(
      'default/a: spec.legacy was set after the plan was made',
    );

    await gadgets.patchVersions((version) => ({ ...version, served: true }));
    expect((await until(() => read(gadgets, 'v1'))).spec).toEqual({ legacy: 'late' });
  });

  it('fixes the managers of a version that was removed by hand', async () => {
    const gadgets = await install({ storage: 'v3' });
    await populate(gadgets, 'v1');
    const before = await behaviour(gadgets, ['v2', 'v3']);
    await gadgets.patchVersions((version) => (version.name === 'v1' ? [] : version));
    await until(async () => (await gadgets.apply('alice', 'v3', 'a', {}, '&dryRun=All')).code === 500);
    expect((await gadgets.run('doctor')).stdout).toMatch(/error\[removed-version-manager\].* v1.*"alice"/);
    expect((await gadgets.run('migrate')).stderr).toContain('default/a: a write would erase its managedFields');

    await ok(gadgets.run('retire', ['v1', '--yes', '--drop-data']));
    expect(await behaviour(gadgets, ['v2', 'v3'])).toEqual(before);
    expect((await ok(gadgets.run('retire', ['v1']))).stdout).toContain('has no trace of v1');
  });

  it('fixes two such versions at once', async () => {
    const gadgets = await install({ storage: 'v3' });
    await ok(gadgets.apply('alice', 'v1', 'a', { spec: { size: 1 } }));
    await ok(gadgets.apply('bob', 'v2', 'a', { spec: { colour: 'red' } }));
    await gadgets.patchVersions((version) => (version.storage ? version : []));
    await until(async () => (await gadgets.apply('alice', 'v3', 'a', {}, '&dryRun=All')).code === 500);
    await ok(gadgets.run('retire', ['v1', '--yes']));
    const { text } = await gadgets.apply('intruder', 'v3', 'a', { spec: { scale: { count: 2 }, colour: 'blue' } });
    expect(text).toMatch(/alice.*spec.scale.count.*bob.*spec.colour/);
  });

  it('lets the one owner of a label go on through any survivor', async () => {
    const gadgets = await install({ storage: 'v2' });
    const manifest = { metadata: { labels: { team: 'x' } }, spec: { big: 1 } };
    await ok(gadgets.apply('alice', 'v1', 'a', { ...manifest, spec: { big: 1, size: 2 } }));
    await ok(gadgets.apply('operator', 'v1', 'a/status', { status: { phase: 'Up' } }));
    await ok(gadgets.run('retire', ['v1', '--yes']));
    for (const version of ['v2', 'v3']) {
      expect((await ok(gadgets.apply('alice', version, 'a', manifest, '&dryRun=All'))).body.spec).toEqual({ big: 1 });
    }
  });

  it('looks into the stored objects where no remainder is kept', async () => {
    const gadgets = await install({ edit: (text) => text.replace('{ name:', '{ remainder: false, name:') });
    await ok(gadgets.apply('alice', 'v1', 'a', { spec: { size: 1, legacy: 'old' } }));
    await gadgets.store('v2');
    // Retiring v3 would migrate this object too.
    for (const version of ['v1', 'v3']) {
      const { stderr } = await gadgets.run('retire', [version, '--yes']);
      expect(stderr).toMatch(/data-loss.*\n +default\/a: spec.legacy of v1\n/);
    }
  });

  it('needs no config under strategy None', async () => {
    const gadgets = await install();
    await gadgets.patchCrd(() => ({ spec: { conversion: { strategy: 'None', webhook: null } } }));
    await gadgets.webhook.close();
    await until(async () => (await gadgets.apply('alice', 'v2', 'b', { spec: { tags: ['a'] } })).code < 300);
    await ok(gadgets.apply('bob', 'v1', 'a', { spec: { size: 1, big: 1 } }));
    await gadgets.store('v3');
    expect((await gadgets.run('migrate')).stderr).toMatch(/strategy None.*\n +default\/a: spec.size of v1\n/);
    expect((await gadgets.run('retire', ['v1', '--yes'])).stderr).toContain('default/a: spec.size');
    expect((await gadgets.run('retire', ['v1beta1', '--yes'])).code).toBe(2);

    await ok(gadgets.run('retire', ['v1', '--yes', '--drop-data', '--config=none.ts']));
    expect((await gadgets.apply('intruder', 'v3', 'a', { spec: { big: 2 } })).text).toContain(
      'conflict with \\"bob\\"',
    );
  });
});
