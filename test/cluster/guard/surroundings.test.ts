import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { at } from 'crdshift';
import { describe, expect, onTestFinished, test } from 'vitest';
import { integer, listMap, struct, text } from '../../support/schemas.js';
import { RELEASE, request, until, useCluster } from '../support.js';
import { SEEDED, startWorld, withoutAnnotations, type WorldOptions } from './world.js';

describe.skipIf(RELEASE < 30)('the guard among others (from 1.30)', () => {
  const cluster = useCluster();

  async function start(storage: string, options?: WorldOptions) {
    const world = await startWorld(cluster, storage, options);
    onTestFinished(() => world.close());
    return world;
  }

  test('puts back what a later mutating webhook drops', async () => {
    const w = await start('v2');
    await w.seed('a');
    const [cert, key] = ['tls.crt', 'tls.key'].map((file) => readFileSync(join(w.webhook.certDir, file)));
    const patch = btoa(JSON.stringify([{ op: 'add', path: '/metadata/annotations', value: { tidied: 'yes' } }]));
    const server = createServer({ cert, key }, (call, reply) => {
      void json(call).then(({ apiVersion, kind, request: { uid } }: any) => {
        reply.setHeader('content-type', 'application/json');
        reply.end(
          JSON.stringify({ apiVersion, kind, response: { uid, allowed: true, patchType: 'JSONPatch', patch } }),
        );
      });
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => server.close().closeAllConnections());

    const webhook = {
      name: 'tidy.example.com',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      clientConfig: {
        url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
        caBundle: btoa(w.webhook.ca),
      },
      rules: [{ apiGroups: [w.group], apiVersions: ['*'], resources: ['widgets'], operations: ['UPDATE'] }],
    };
    const path = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations';
    await cluster.request('POST', path, { metadata: { name: 'zzz-last' }, webhooks: [webhook] });
    await until(async () => (await w.patch('v1', 'a', { spec: { size: 2 } })).body.metadata.annotations.tidied);
    expect(await w.hidden('a')).toEqual(SEEDED);
  });

  test('works through a second apiserver', async () => {
    const w = await start('v1');
    const object = await w.seed('a');
    const second = await cluster.plane.addApiServer();
    onTestFinished(() => second.kill());
    await until(async () => (await request(second, 'GET', w.url('v1', 'a'))).code === 200);
    const reply = await request(second, 'PUT', w.url('v1', 'a'), withoutAnnotations(object));
    expect([reply.code, await w.hidden('a')]).toEqual([200, SEEDED]);
  });

  test.each(['v1', 'v2'])(
    'refuses an apply from which the apiserver would drop a filtered item, with %s stored',
    async (storage) => {
      const parts = { spec: struct({ size: integer, items: listMap('name', { kind: text, port: integer }) }) };
      const filter = {
        forward: (items: any) => items.filter(({ kind }) => kind === 'plain'),
        backward: (items) => items,
      };
      const w = await start(storage, { versions: { v1: parts, v2: parts }, steps: [at('spec.items', filter)] });
      const apply = (item: object) => w.apply(w.doc('v2', 'a', { items: [{ name: 'a', port: 1, ...item }] }), 'app');
      await apply({ kind: 'plain' });
      await w.apply(w.doc('v1', 'a', { size: 1 }), 'other');

      expect(await apply({})).toMatchObject({ code: 422, text: expect.stringMatching(/spec.items\[0\].*lost-item/) });
      await w.patch('v2', 'a', { spec: { items: [{ name: 'a', port: 1 }] } });
      expect((await apply({})).body.spec.items).toEqual([{ name: 'a', port: 1 }]);
    },
  );
});
