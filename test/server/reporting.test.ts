import fastify from 'fastify';
import { expect, onTestFinished, test } from 'vitest';
import { routeReviews } from '../../src/server/review/route.js';
import { Webhook } from '../../src/server/review/webhook.js';
import { Metrics } from '../../src/server/telemetry/metrics.js';
import { reviewOf, startWebhook } from '../support/server.js';
import { widget, widgets } from '../support/widgets.js';

const V2 = 'example.com/v2';

function emptyWebhook() {
  const logs: object[] = [];
  const write = (fields: object, msg: string) => void logs.push({ ...fields, msg });
  const log = { debug() {}, info: write, warn: write, error: write };
  const metrics = new Metrics();
  return {
    webhook: new Webhook({ compiled: [], warnings: [], conversions: new Map() }, {}, log, metrics),
    logs,
    metrics,
  };
}

test('a flood of warnings does not keep an error out of the log', async () => {
  const webhook = await startWebhook(widgets);
  onTestFinished(() => webhook.close());
  const warned = Array.from({ length: 250 }, (_, index) => widget('v1', { unknown: 1 }, `w${index}`));
  await webhook.review([...warned, widget('v1', { size: 13, note: 'x' })], V2);
  expect(webhook.logs.filter(({ code }) => code === 'unknown-field')).toHaveLength(200);
  expect(webhook.logs.at(-1)).toMatchObject({ level: 'error', code: 'step-failed' });
});

test('a fault in attaching is logged once, however often it is retried', () => {
  const { webhook, logs } = emptyWebhook();
  for (const cause of ['a', 'a', 'b', 'a']) webhook.reporter.attachFailed(new Error(cause));
  expect(logs).toMatchObject([{ msg: 'cannot attach: a' }, { msg: 'cannot attach: b' }]);
});

test("a bug in crdshift is answered, logged and counted as `internal`, and not as the user's fault", async () => {
  const bug = new TypeError('a bug');
  const { webhook, logs, metrics } = emptyWebhook();
  webhook.registry.convert = () => {
    throw bug;
  };
  const app = fastify();
  routeReviews(app, webhook, { path: '/convert', guard: true });

  const reply = await app.inject({ method: 'POST', url: '/convert', payload: reviewOf([widget('v1', {})], V2) });
  expect(reply.json()).toMatchObject({ code: 500, message: expect.stringMatching(/a bug in crdshift.*\[internal]/) });
  expect(logs).toMatchObject([
    { code: 'internal', err: { message: 'cannot convert Widget default/a, v1 -> v2', cause: bug } },
  ]);
  expect(await metrics.registry.metrics()).toContain('crdshift_refused_requests_total{reason="internal"} 1');
});
