import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { xnetsOf } from '../../crossplane/support.js';
import { integer, listOf, struct, text } from '../../support/schemas.js';
import { folder, spawnWebhook } from '../../support/server.js';
import { ok, runHere } from '../lifecycle.js';
import { describeCluster, freePort, RELEASE, until, useCluster } from '../support.js';
import { startCrossplane, XRDS } from './stand-in.js';

const NAME = 'xnets.example.com';

const specOf = (fields) => struct({ pools: listOf(struct(fields)) });
const XRD = xnetsOf(
  { v1: specOf({ size: integer }), v2: specOf({ size: integer, zone: text }) },
  { claimNames: { kind: 'Net', plural: 'nets' } },
);

describeCluster("Crossplane's client-side syncer", () => {
  const cluster = useCluster();
  const cwd = folder({ 'crdshift.config.yaml': JSON.stringify({ name: NAME, between: [{ from: 'v1', to: 'v2' }] }) });
  const claims = '/apis/example.com/v2/namespaces/default/nets';
  const compositePath = (version: string, name: string) => `/apis/example.com/${version}/xnets/${name}`;
  const poolsOf = async (name: string) => (await cluster.request('GET', compositePath('v2', name))).body.spec?.pools;

  async function claim(name: string) {
    const spec = { pools: [{ size: 1, zone: 'a' }, { size: 2 }] };
    const object = { apiVersion: 'example.com/v2', kind: 'Net', metadata: { name }, spec };
    await until(async () => (await cluster.request('POST', claims, object)).code === 201);
    expect(await until(() => poolsOf(name))).toEqual(spec.pools);
  }

  describe.skipIf(RELEASE < 30)('from 1.30', () => {
    let crossplane: Awaited<ReturnType<typeof startCrossplane>>;
    let server: Awaited<ReturnType<typeof spawnWebhook>>;

    beforeAll(async () => {
      crossplane = await startCrossplane(cluster, { clientSide: true });
      await ok(cluster.request('POST', XRDS, XRD));
      await until(async () => (await cluster.request('GET', claims)).code === 200);
      const port = await freePort();
      const address = [`--url=https://127.0.0.1:${port}`, `--port=${port}`, `--kubeconfig=${cluster.kubeconfig}`];
      server = await spawnWebhook(['--attach', '--drain-seconds=0', ...address], { cwd });
      await until(async () => (await server.probe('/readyz')).ok);
    });
    afterAll(() => Promise.all([crossplane?.stop(), server?.stop()]));

    it('is the only writer that may leave an item of a composite in doubt', async () => {
      await claim('a');
      const patch = { spec: { pools: [{ size: 7 }] } };
      // This writer names no field manager, as most controllers do not.
      const byAnother = () => cluster.request('PATCH', `${compositePath('v1', 'a')}?dryRun=All`, patch);
      await until(async () => (await byAnother()).body.message?.includes('edited or replaced'));

      await ok(cluster.request('PATCH', `${claims}/a`, patch));
      await until(async () => (await poolsOf('a')).length === 1);
      expect(await poolsOf('a')).toEqual(patch.spec.pools);
    });

    it('leaves no hidden value on an item that the claim has replaced in place', async () => {
      await claim('c');
      const pools = [{ size: 7 }, { size: 2 }];
      await ok(cluster.request('PATCH', `${claims}/c`, { spec: { pools } }));
      await until(async () => (await poolsOf('c'))[0].size === 7);
      expect(await poolsOf('c')).toEqual(pools);
    });

    it('brings no entry of a retired version back to a composite', async () => {
      await claim('b');
      const files = [`--config=${join(cwd, 'crdshift.config.yaml')}`, `--kubeconfig=${cluster.kubeconfig}`];
      // At this rate the syncer has time to act between two writes.
      const flags = ['--drop-data', '--yes', '--dependents=none', '--settle=200ms', '--rate=4'];
      await ok(runHere('retire', [NAME, 'v2', ...files, ...flags]));
      const { body } = await ok(cluster.request('GET', compositePath('v1', 'b')));
      expect(body.metadata.annotations).toBeUndefined();
    });
  });
});
