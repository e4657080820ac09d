import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { LAST_APPLIED } from '../../../src/convert/last-applied.js';
import { findBinary } from '../../../src/testing/binaries.js';
import { Daemon } from '../../../src/testing/daemon.js';
import { folder } from '../../support/server.js';
import { JSON_PATCH, RELEASE, until, useCluster } from '../support.js';
import { startWorld, type World } from './world.js';

const ADMISSION = '/apis/admissionregistration.k8s.io/v1';

describe.skipIf(RELEASE < 30)('while the guard is down (from 1.30)', () => {
  const cluster = useCluster();
  const { request } = cluster;
  const controllerManager = findBinary('kube-controller-manager');

  describe.concurrent.each(['v2', 'v1'])('with %s stored', (storage) => {
    let w: World;
    beforeAll(async () => void (w = await startWorld(cluster, storage)));
    afterAll(() => w.close());

    /** Its only manager uses the storage version, and it has an entry there. */
    const create = (name: string, namespace = 'default') => {
      const key = storage === 'v1' ? w.keyOf('spec.note') : w.keyOf('spec.legacy', 'v1');
      const metadata = { annotations: { [key]: '{"value":"x"}' }, finalizers: ['example.com/hold'] };
      return request('POST', w.url(storage, '', namespace), w.doc(storage, name, { size: 1 }, metadata));
    };
    const codeOf = async (name: string, body: object, rest?: string) => (await w.patch(storage, name, body, rest)).code;

    test.sequential('only a write that changes entries, or applies another version, fails', async () => {
      for (const name of ['a', 'b', 'c']) await create(name);
      const applied = (version: string, size: number) => ({
        metadata: { annotations: { [LAST_APPLIED]: JSON.stringify(w.doc(version, 'a', { size })) } },
      });
      await codeOf('a', applied(storage === 'v1' ? 'v2' : 'v1', 1));
      await codeOf('b', applied(storage, 1));
      w.relay.become('down');
      expect(await codeOf('b', applied(storage, 2))).toBe(200);
      for (const name of ['b', 'c']) await request('DELETE', w.url(storage, name));
      expect({
        create: (await request('POST', w.url(storage), w.doc(storage, 'new', { size: 1 }))).code,
        patch: await codeOf('a', { spec: { size: 2 } }),
        status: await codeOf('a', { status: { phase: 'x' } }, '/status'),
        drop: await codeOf('a', { metadata: { annotations: null } }),
        newVersion: await codeOf('a', applied(storage, 1)),
        disguisedDrop: await codeOf('a', {
          metadata: { annotations: null, deletionTimestamp: '2030-01-01T00:00:00Z' },
        }),
        dropWhileDeleted: await codeOf('b', { metadata: { annotations: null } }),
        finalizer: await codeOf('b', { metadata: { finalizers: null } }),
        finalizerAndDrop: await codeOf('c', { metadata: { finalizers: null, annotations: null } }),
      }).toEqual({
        create: 201,
        patch: 200,
        status: 200,
        drop: 500,
        newVersion: 500,
        disguisedDrop: 500,
        dropWhileDeleted: 500,
        finalizer: 200,
        finalizerAndDrop: 200,
      });

      w.relay.become('hanging');
      expect(await codeOf('new', { spec: { size: 3 } })).toBe(200);
      w.relay.become('up');
    });

    test
      .runIf(storage === 'v2')
      .sequential('an unconvertible write gets in, and can be edited and repaired later', async () => {
        await create('broken');
        w.relay.become('down');
        expect(await codeOf('broken', { spec: { timeout: 'soon' } })).toBe(200);
        w.relay.become('up');
        expect(await codeOf('broken', { spec: { size: 2 } })).toBe(200);
        expect(await codeOf('broken', { metadata: { finalizers: null } })).toBe(200);
        expect((await request('GET', w.url('v1', 'broken'))).code).toBe(500);
        expect(await codeOf('broken', { spec: { timeout: '5s' } })).toBe(200);
        expect((await w.get('v1', 'broken')).spec.seconds).toBe(5);
      });

    test
      .runIf(controllerManager)
      .sequential(
        'a namespace goes, though the configurations name a Service that is gone',
        async ({ onTestFinished }) => {
          const namespace = `leaving-${storage}`;
          await request('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
          await create('a', namespace);
          const value = { service: { namespace: 'default', name: 'uninstalled' } };
          const patch = [0, 1].map((index) => ({ op: 'replace', path: `/webhooks/${index}/clientConfig`, value }));
          for (const phase of ['mutating', 'validating']) {
            await request(
              'PATCH',
              `${ADMISSION}/${phase}webhookconfigurations/${w.crd.metadata.name}`,
              patch,
              JSON_PATCH,
            );
          }
          const path = w.url(storage, 'a', namespace);
          await until(
            async () =>
              (await request('PATCH', `${path}?dryRun=All`, { metadata: { annotations: null } })).code === 500,
          );

          const flags = [
            `--kubeconfig=${cluster.kubeconfig}`,
            '--controllers=namespace',
            '--leader-elect=false',
            '--secure-port=0',
          ];
          const manager = new Daemon(controllerManager!, flags, join(folder(), 'log'));
          onTestFinished(() => manager.kill());
          await request('DELETE', `/api/v1/namespaces/${namespace}`);
          await until(async () => (await request('GET', path)).body.metadata.deletionTimestamp);
          expect((await request('PATCH', path, { metadata: { finalizers: null } })).code).toBe(200);
          await until(async () => (await request('GET', `/api/v1/namespaces/${namespace}`)).code === 404);
        },
      );
  });
});
