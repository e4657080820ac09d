import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { expect, it, onTestFinished, vi } from 'vitest';
import { connect, KubeClient } from '../../src/kube/client.js';
import { crdPath } from '../../src/kube/names.js';
import { paceOf, type Job } from '../../src/lifecycle/job/job.js';
import { migrate } from '../../src/lifecycle/migrate/migrate.js';
import { listObjects } from '../../src/lifecycle/job/objects.js';
import { rewrite } from '../../src/lifecycle/job/rewrite.js';
import { forEachConcurrently } from '../../src/lifecycle/job/sweep.js';
import type { ApiServer } from '../../src/testing/control-plane.js';
import { parseJson } from '../../src/json/text.js';
import { CLI } from '../support/server.js';
import { lockObjects, ok, useGadgets, type Gadgets } from './lifecycle.js';
import { describeCluster, RELEASE, request, until, useCluster } from './support.js';

/** docs/performance.md says how to measure with 10,000. */
const OBJECTS = Number(process.env.CRDSHIFT_TEST_OBJECTS ?? 60);
const BIG = 9007199254740993n;
const LONG = { timeout: 120_000 + OBJECTS * 200 };

describeCluster('migrate', () => {
  const cluster = useCluster({
    flags: ['--feature-gates=StorageVersionAPI=true', '--runtime-config=internal.apiserver.k8s.io/v1alpha1=true'],
  });
  const install = useGadgets(cluster);
  const namesOf = (count: number) => Array.from({ length: count }, (_, index) => `o${String(index).padStart(5, '0')}`);
  const storedVersions = async (gadgets: Gadgets) => (await gadgets.crd()).status.storedVersions;

  /** Objects that are stored as v1, under a CRD that now stores v2. */
  async function installed(names: string[], options?: Parameters<typeof install>[0]) {
    const gadgets = await install({ versions: ['v1', 'v2'], ...options });
    await forEachConcurrently(names, 8, async (name) => {
      await ok(gadgets.apply('alice', 'v1', name, { spec: { size: 0, big: BIG, legacy: name } }));
    });
    await gadgets.store('v2');
    return gadgets;
  }

  async function jobWith(progress: Partial<Job['progress']> = {}): Promise<Job> {
    const client = await connect({ kubeconfig: cluster.kubeconfig });
    const limits = { pace: paceOf(Infinity), concurrency: 4, pageSize: 10, settle: 200, patience: 100_000 };
    return { client, ...limits, progress: { say() {}, count() {}, ...progress } };
  }

  /** Edits and deletes objects through these apiservers until it is told to check that etcd has all of that. */
  function startWriter(gadgets: Gadgets, names: string[], servers: ApiServer[]) {
    const sizes = new Map(names.map((name) => [name, 0]));
    let [writing, edits] = [true, 0];
    const done = (async () => {
      while (writing) {
        // Every third object, so that most are left for the migration.
        const name = names[(++edits * 7919 * 3) % (names.length - (names.length % 3))]!;
        const [server, path] = [servers[edits % servers.length]!, gadgets.path('v1', name)];
        if (!sizes.has(name)) continue;
        if (edits % 25 === 0) sizes.delete(name);
        else sizes.set(name, edits);
        await ok(
          sizes.has(name) ? request(server, 'PATCH', path, { spec: { size: edits } }) : request(server, 'DELETE', path),
        );
        await new Promise((resolve) => setTimeout(resolve, 20));
      }
    })();
    return async () => {
      writing = false;
      await done;
      const stored = [...(await cluster.listEtcd(`/registry/${gadgets.group}/`)).values()].map(
        (text) => parseJson(text) as any,
      );
      expect(new Map(stored.map(({ metadata, spec }) => [metadata.name, spec.replicas]))).toEqual(sizes);
      const isWhole = ({ apiVersion, metadata, spec }: any) =>
        apiVersion.endsWith('/v2') &&
        spec.big === BIG &&
        metadata.managedFields.length > 0 &&
        Object.values(metadata.annotations).includes(`{"value":"${metadata.name}"}`);
      expect(stored.filter((object) => !isWhole(object))).toEqual([]);
      expect(await storedVersions(gadgets)).toEqual(['v2']);
      return edits;
    };
  }

  function start({ name }: Gadgets, { kubeconfig }: ApiServer) {
    const flags = [`--kubeconfig=${kubeconfig}`, '--settle=500ms', `--rate=${OBJECTS}`];
    const child = spawn(process.execPath, [CLI, 'migrate', name, ...flags], { stdio: ['ignore', 'pipe', 'pipe'] });
    const run = { child, output: '', exit: once(child, 'close') };
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (run.output += chunk));
    return run;
  }

  it('rewrites every object under a writer, and loses no edit', LONG, async () => {
    const gadgets = await installed(namesOf(OBJECTS));
    const finish = startWriter(gadgets, namesOf(OBJECTS), [cluster.plane]);
    const run = start(gadgets, cluster.plane);

    const [began, megabytes] = [performance.now(), [] as number[]];
    const measure = () =>
      megabytes.push(
        Math.round(Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${run.child.pid}/status`, 'utf8'))?.[1]) / 1024),
      );
    const timer = process.env.CRDSHIFT_TEST_OBJECTS ? setInterval(measure, 5000) : undefined;
    run.child.once('exit', () => clearInterval(timer));
    expect(await run.exit, run.output).toEqual([0, null]);
    const rate = Math.round((OBJECTS * 1000) / (performance.now() - began));

    const edits = await finish();
    expect(run.output).toMatch(/Rewrote \d+ objects as v2, and removed v1 from status.storedVersions/);
    if (timer) console.log(`${rate} objects/s beside ${edits} edits; resident MiB every 5 s: ${megabytes.join(' ')}`);
  });

  it('does the same over two apiservers, when killed at random points', LONG, async () => {
    const [gadgets, second] = await Promise.all([installed(namesOf(OBJECTS)), cluster.plane.addApiServer()]);
    const servers = [cluster.plane, second];
    await until(async () => (await request(second, 'GET', gadgets.path('v1', 'o00000'))).code === 200);
    const finish = startWriter(gadgets, namesOf(OBJECTS), servers);

    for (const [index, server] of servers.entries()) {
      // An object that the writer leaves alone, somewhere in this quarter of them.
      const victim = namesOf(OBJECTS)[3 * Math.floor(((index + Math.random()) * OBJECTS) / 12) + 1]!;
      const key = `/registry/${gadgets.group}/gadgets/default/${victim}`;
      const run = start(gadgets, server);
      await until(async () => (await cluster.readEtcd(key))?.startsWith(`{"apiVersion":"${gadgets.group}/v2"`), LONG);
      run.child.kill('SIGKILL');
      await run.exit;
      const isUnfinished = (await gadgets.stored()).includes('v1');
      if (isUnfinished) expect(await storedVersions(gadgets), `killed at ${victim}`).toEqual(['v1', 'v2']);
    }
    const run = start(gadgets, second);
    expect(await run.exit, run.output).toEqual([0, null]);
    await finish();
    await second.kill();
  });

  it.skipIf(RELEASE < 30)('names what a policy denies, trims nothing, and can be run again (from 1.30)', async () => {
    const gadgets = await installed(['a', 'locked-1', 'locked-2', 'z']);
    const before = await gadgets.snapshot();
    expect((await ok(gadgets.run('migrate', ['--dry-run']))).stdout).toContain('Would rewrite 4 objects as v2');
    expect(await gadgets.snapshot()).toEqual(before);

    const unlock = await lockObjects(cluster, gadgets, 'locked-1');
    const { code, stdout, stderr } = await gadgets.run('migrate', ['--json']);
    expect(stderr).toMatch(
      /2 objects of 4 could not be rewritten.*\n +default\/locked-1: .*it is locked\n +default\/locked-2: /,
    );
    expect([code, await storedVersions(gadgets)]).toEqual([1, ['v1', 'v2']]);
    expect(JSON.parse(stdout)).toMatchObject({
      ok: false,
      error: { code: 'migration-incomplete', affected: { count: 2 } },
    });

    await unlock();
    expect(JSON.parse((await ok(gadgets.run('migrate', ['--json']))).stdout)).toEqual({
      defaulted: 0,
      fixed: 0,
      rebound: 0,
      notChecked: { count: 0, objects: [] },
      ok: true,
      crd: gadgets.name,
      dryRun: false,
      storageVersion: 'v2',
      trimmed: ['v1'],
      objects: 4,
    });
    expect([await gadgets.stored(), await storedVersions(gadgets)]).toEqual([['v2'], ['v2']]);
  });

  it('writes nothing through another version, which could prune, if the storage version is not served', async () => {
    const gadgets = await installed(['a']);
    await gadgets.patchVersions((version) => ({ ...version, served: !version.storage }));
    for (const { code, stderr } of [await gadgets.run('migrate'), await gadgets.run('retire', ['v1', '--yes'])]) {
      expect([code, stderr]).toEqual([1, expect.stringContaining('the storage version v2 is not served')]);
    }
    expect(await gadgets.stored()).toEqual(['v1']);
  });

  it('refuses to store what the webhook would lose', async () => {
    const gadgets = await installed(['a'], { edit: (text) => text.replace('name:', 'remainder: false, name:') });
    expect((await gadgets.run('migrate')).stderr).toMatch(/data-loss.*\n +default\/a: spec.legacy of v1\n/);
    expect(await gadgets.stored()).toEqual(['v1']);
    await ok(gadgets.run('migrate', ['--drop-data']));
    expect(await gadgets.stored()).toEqual(['v2']);
  });

  it('blames the webhook neither for what admission replaces, nor for a copy in an annotation', async () => {
    const gadgets = await installed(['a']);
    const copy = JSON.stringify({ apiVersion: `${gadgets.group}/v2`, kind: 'Gadget', spec: { big: 1 } });
    await ok(cluster.request('PATCH', gadgets.path('v2', 'a'), { metadata: { annotations: { copy } } }));
    const patch = Reflect.get(KubeClient.prototype, 'patch');
    // The apiserver gets what a mutating webhook would have made of each write.
    const spy = vi.spyOn(KubeClient.prototype, 'patch').mockImplementation(function (this: KubeClient, ...args) {
      if (args[0].endsWith('/gadgets/a')) args[2] = { ...(args[2] as object), spec: { big: 2 } };
      return patch.apply(this, args);
    });
    onTestFinished(() => spy.mockRestore());
    await ok(gadgets.run('migrate', ['--dry-run']));
  });

  it('goes past an object that fails the list, and names it', async () => {
    const gadgets = await installed(['a', 'z']);
    await gadgets.store('v1');
    await until(async () => (await gadgets.apply('alice', 'v1', 'm', { spec: { timeout: 'soon' } })).code < 300);
    await gadgets.store('v2');
    const { stderr } = await gadgets.run('migrate');
    expect(stderr).toMatch(/1 object of 3 .*\n +default\/m: conversion webhook .*spec.timeout/);
    expect([await gadgets.stored(), await storedVersions(gadgets)]).toEqual([
      ['v1', 'v2'],
      ['v1', 'v2'],
    ]);
  });

  it('trims nothing if the storage version changed, even back again, but lets another change pass', async () => {
    const gadgets = await installed(['a']);
    const job = await jobWith();
    const stale = await gadgets.crd();
    await gadgets.store('v1');
    await gadgets.store('v2');
    await expect(migrate(job, stale, false)).rejects.toThrow('may have changed and changed back');
    expect(await storedVersions(gadgets)).toEqual(['v1', 'v2']);

    const crd = await gadgets.crd();
    await gadgets.patchVersions((version) => ({ ...version, deprecated: version.name === 'v1' }));
    await migrate(job, crd, false);
    expect(await storedVersions(gadgets)).toEqual(['v2']);
  });

  it('waits for the StorageVersion API where that reports the resource', async () => {
    const gadgets = await installed(['a']);
    const base = '/apis/internal.apiserver.k8s.io/v1alpha1/storageversions';
    const name = `${gadgets.group}.gadgets`;
    const [v1, v2] = [`${gadgets.group}/v1`, `${gadgets.group}/v2`];
    const report = (versions: string[], commonEncodingVersion?: string) => {
      const storageVersions = versions.map((encodingVersion, id) => ({
        apiServerID: `s${id}`,
        encodingVersion,
        decodableVersions: [v1, v2],
      }));
      return ok(
        cluster.request('PATCH', `${base}/${name}/status`, { status: { storageVersions, commonEncodingVersion } }),
      );
    };
    await ok(cluster.request('POST', base, { metadata: { name }, spec: {} }));
    await report([v1, v2]);
    expect((await gadgets.run('migrate', ['--patience=500ms'])).stderr).toContain(
      'the StorageVersion API does not yet show',
    );
    expect(await gadgets.stored()).toEqual(['v1']);

    await report([v2, v2], v2);
    await ok(gadgets.run('migrate', ['--settle=1h']));
    expect(await gadgets.stored()).toEqual(['v2']);
  });

  it('puts back the managedFields that a conversion failing in mid-write erased', async () => {
    const failing = ((globalThis as any).failing = { now: false });
    const step =
      "{ forward: (o) => o, backward: (o) => { if (globalThis.failing.now) throw new Error('no'); return o; } }";
    const gadgets = await installed(['a'], { edit: (text) => text.replace("'v1', 'v2',", `'v1', 'v2', ${step},`) });
    await ok(gadgets.run('migrate'));
    const read = async () => (await cluster.request('GET', gadgets.path('v2', 'a'))).body;
    const [job, item, owners] = [await jobWith(), await read(), [] as unknown[]];

    // It fails between the dry run and the write.
    const patch = job.client.patch.bind(job.client);
    job.client.patch = async (...args) => {
      const result: any = await patch(...args);
      failing.now = owners.push(result.metadata.managedFields?.length) === 1;
      return result;
    };
    await rewrite(job, await gadgets.crd(), item, { through: 'v2' });
    expect(owners).toEqual(RELEASE < 37 ? [1, undefined, 1] : [1, 1]);
    expect((await read()).metadata.managedFields).toEqual(item.metadata.managedFields);
  });

  it.skipIf(RELEASE >= 37)('keeps the owners of an object that its schema no longer fits (before 1.37)', async () => {
    const gadgets = await install({ versions: ['v1'] });
    const { body } = await ok(gadgets.apply('alice', 'v1', 'a', { spec: { legacy: 'text' } }));
    await gadgets.patchVersions((version) =>
      JSON.parse(JSON.stringify(version).replace(/(?<="legacy":{"type":")string/, 'integer')),
    );
    await until(async () => (await gadgets.apply('bob', 'v1', 'b', { spec: { legacy: 1 } })).code < 300);
    // Without validation ratcheting, older releases refuse the patch themselves.
    await expect(rewrite(await jobWith(), await gadgets.crd(), body, { through: 'v1' })).rejects.toThrow(
      RELEASE >= 30 ? 'a write would erase its managedFields: it does not fit its schema' : 'spec.legacy',
    );
    expect((await cluster.request('GET', gadgets.path('v1', 'a'))).body).toEqual(body);
  });

  it('reports the managedFields that the apiserver dropped to fit an object into etcd', async () => {
    const gadgets = await install({ versions: ['v1'] });
    const { body } = await ok(gadgets.apply('alice', 'v1', 'a', { spec: { legacy: 'x'.repeat(1_400_000) } }));
    const fieldsV1 = { 'f:spec': { 'f:limits': { [`f:${'x'.repeat(200_000)}`]: {} } } };
    const change = { managedFields: [{ ...body.metadata.managedFields[0], fieldsV1 }] };
    await expect(rewrite(await jobWith(), await gadgets.crd(), body, { through: 'v1', change })).rejects.toMatchObject({
      code: 'data-loss',
      message: 'the apiserver erased its managedFields: it is too large for etcd with them',
    });
  });

  it('goes on after the list has expired, and after the apiserver has restarted', async () => {
    const gadgets = await installed(namesOf(30));
    const [said, crd] = [[] as string[], await gadgets.crd()];
    let restarted: Promise<void> | undefined;
    const restart = async () => {
      await cluster.plane.kill();
      const etcd = (path: string, body: object) =>
        fetch(`${cluster.plane.etcdUrl}/v3/kv/${path}`, { method: 'POST', body: JSON.stringify(body) });
      const { header } = (await (await etcd('range', { key: btoa('/') })).json()) as any;
      expect((await etcd('compaction', { revision: header.revision })).ok).toBe(true);
      await until(() => said.some((text) => text.startsWith('Waiting for the cluster')));
      await cluster.plane.restart();
    };
    const job = await jobWith({
      say: (text) => said.push(text),
      count: (done) => void (done === 12 && (restarted = restart())),
    });
    const pages = listObjects(job.client, crd, { versions: ['v1'], brief: true, pageSize: 1 });
    const token = (await pages.next()).value.metadata.continue;

    expect(await migrate(job, crd, false)).toMatchObject({ objects: 30 });
    await restarted;
    expect(
      (
        await cluster.request(
          'GET',
          `${gadgets.path('v1').replace('/namespaces/default', '')}?limit=1&continue=${token}`,
        )
      ).code,
    ).toBe(410);

    expect([
      await gadgets.stored(),
      (await cluster.request('GET', crdPath(gadgets.name))).body.status.storedVersions,
    ]).toEqual([['v2'], ['v2']]);
  });
});
