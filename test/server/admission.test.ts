import fastify from 'fastify';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { conversionWebhook } from '../../src/server/index.js';
import { admissionOf, startWebhook, type Webhook } from '../support/server.js';
import { widget, widgets } from '../support/widgets.js';

let webhook: Webhook;
beforeAll(
  async () => void (webhook = await startWebhook(widgets, { maxBodyBytes: 100_000, maxDepth: 20, guardPort: 0 })),
);
afterAll(() => webhook.close());

const post = (body: unknown, options = {}) => webhook.post(body, { path: '/convert/validate', ...options });
const UNLUCKY = admissionOf({ object: widget('v1', { size: 13, note: 'hunter2' }, 'unlucky') });

test('a refusal tells the writer the cause, and the log and the metrics no value', async () => {
  const { response } = (await post(UNLUCKY)).body;
  expect(response).toMatchObject({ uid: 'the-uid', allowed: false, status: { code: 422 } });
  expect(response.status.message).toMatch(/every list through v2 would fail: Widget default\/unlucky.*hunter2/);
  expect(webhook.logs.at(-1)).toMatchObject({ code: 'unconvertible', msg: expect.stringContaining('default/unlucky') });
  expect(JSON.stringify(webhook.logs)).not.toContain('hunter2');
  expect(await webhook.metrics()).toContain(
    'admissions_total{group="example.com",kind="Widget",phase="validate",result="refused"} 1',
  );
});

test.each([
  ['a delete', { oldObject: widget('v1', { size: 13 }), object: null }],
  ['another subresource', { object: widget('v1', { size: 13 }), subResource: 'scale' }],
])('%s is allowed', async (_name, request) => {
  expect((await post(admissionOf(request))).body.response).toEqual({ uid: 'the-uid', allowed: true });
});

test.each([
  ['another kind of review', { ...UNLUCKY, kind: 'ConversionReview' }, 400, 'kind must be AdmissionReview'],
  ['no uid', admissionOf({ uid: '' }), 400, 'request.uid'],
  ['an object with no kind', admissionOf({ object: { metadata: {} } }), 400, 'request.object needs'],
  ['an unknown kind', admissionOf({ object: { ...widget('v1', {}), kind: 'Other' } }), 404, 'unknown-kind'],
  ['bad JSON', '{"kind":', 400, 'invalid-json'],
  ['a large body', admissionOf({ object: widget('v1', { note: 'x'.repeat(100_000) }) }), 413, 'too-large'],
  ['deep nesting', admissionOf({ oldObject: JSON.parse('['.repeat(30) + ']'.repeat(30)) }), 400, 'too-deep'],
])('%s gets an HTTP error', async (_name, body, code, text) => {
  expect(await post(body)).toMatchObject({ code, body: { message: expect.stringContaining(text) } });
});

test('protobuf is refused, since the apiserver never sends it', async () => {
  expect((await post(UNLUCKY, { headers: { 'content-type': 'application/vnd.kubernetes.protobuf' } })).code).toBe(415);
});

test('the guard port has the same routes', async () => {
  const { guardPort: port } = webhook.logs.find(({ msg }) => msg === 'listening')!;
  expect(port).not.toBe(webhook.port);
  expect((await post(admissionOf({ object: widget('v1', {}) }), { port })).body.response.allowed).toBe(true);
});

test.each([
  [undefined, 200],
  [false, 404],
])('with guard: %s, the plugin answers %i', async (guard, code) => {
  const app = fastify();
  await app.register(conversionWebhook, { conversions: widgets, path: '/hooks/', guard });
  onTestFinished(() => app.close());
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  const options = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(UNLUCKY) };
  expect((await fetch(`${url}/hooks/mutate`, options)).status).toBe(code);
});
