import type { Readable } from 'node:stream';
import { conversionWebhook, type PluginOptions } from 'crdshift/server';
import fastify from 'fastify';
import { Registry } from 'prom-client';
import { expect, onTestFinished, test } from 'vitest';
import { folder, reviewOf, spawnWebhook } from '../support/server.js';
import { widget, widgetCrd, widgets } from '../support/widgets.js';

test('a call that follows a large reply at once, while the server is busy, is answered', async () => {
  // Other work takes up each turn of the event loop, just after the reply is written.
  const config = `import { defineConversion } from 'crdshift';
    const block = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    const forward = (object) => (block(2), queueMicrotask(() => queueMicrotask(() => setImmediate(block, 50))), object);
    export default defineConversion({ crd: ${JSON.stringify(widgetCrd)} })
      .between('v1', 'v2', { forward, backward: (object) => object });`;
  const webhook = await spawnWebhook([], { cwd: folder({ 'crdshift.config.mjs': config }) });
  onTestFinished(() => void webhook.stop());
  const object = widget('v1', { note: 'x'.repeat(40_000) });
  for (let call = 0; call < 10; call++) {
    expect((await webhook.post(reviewOf([object, object], 'example.com/v2'))).code).toBe(200);
  }
});

async function startPlugin(options: Partial<PluginOptions> = {}) {
  const app = fastify();
  onTestFinished(() => app.close());
  return app.register(conversionWebhook, { conversions: widgets, ...options });
}

test('a large reply is written in small pieces, since a TLS connection keeps a buffer for its largest', async () => {
  const app = fastify();
  const sizes: number[] = [];
  app.addHook('onSend', async (_request, _reply, payload: Readable) =>
    payload.map((piece: Buffer) => {
      sizes.push(piece.length);
      return piece;
    }),
  );
  await app.register(conversionWebhook, { conversions: widgets });
  const object = widget('v2', { note: 'x'.repeat(3 << 20) });
  const reply = await app.inject({ method: 'POST', url: '/convert', payload: reviewOf([object], 'example.com/v2') });
  expect(reply.json().response.convertedObjects).toEqual([object]);
  expect(sizes.length).toBeGreaterThan(0);
  expect(Math.max(...sizes)).toBeLessThan(200_000);
});

test('the plugin answers in a host whose large buffers come from a shared pool', async () => {
  const { poolSize } = Buffer;
  Buffer.poolSize = 1 << 20;
  onTestFinished(() => void (Buffer.poolSize = poolSize));
  const url = await (await startPlugin()).listen({ host: '127.0.0.1', port: 0 });
  const note = 'x'.repeat(200_000);
  const body = JSON.stringify(reviewOf([widget('v1', { note })], 'example.com/v2'));
  for (let call = 0; call < 3; call++) {
    const reply = await fetch(`${url}/convert`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    });
    expect(await reply.json()).toMatchObject({ response: { convertedObjects: [widget('v2', { note })] } });
  }
});

test("the plugin adds its metrics to the host's prom-client registry", async () => {
  const metrics = new Registry();
  const app = await startPlugin({ metrics });
  await app.inject({ method: 'POST', url: '/convert', payload: reviewOf([widget('v1', {})], 'example.com/v2') });
  expect(await metrics.metrics()).toContain(
    'crdshift_reviews_total{group="example.com",kind="Widget",result="success"} 1',
  );
});
