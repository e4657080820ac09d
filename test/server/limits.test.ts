import { once } from 'node:events';
import { request } from 'node:https';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'node:tls';
import { defineConversion } from 'crdshift';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Budget, Overloaded } from '../../src/server/review/budget.js';
import { until } from '../cluster/support.js';
import { encodeReview, PROTOBUF } from '../support/protobuf.js';
import { reviewOf, startWebhook, type Webhook } from '../support/server.js';
import { widget, widgetCrd, widgets } from '../support/widgets.js';

const V2 = 'example.com/v2';
const MiB = 1 << 20;
const sized = (bytes: number) => reviewOf([widget('v1', { note: 'x'.repeat(bytes) })], V2);
const nested = (depth: number): unknown => (depth ? { a: nested(depth - 1) } : 1);

async function start(options = {}, conversion = widgets) {
  const webhook = await startWebhook(conversion, options);
  onTestFinished(() => webhook.close());
  return webhook;
}

async function open({ port, ca }: Webhook, sent = '') {
  const socket = connect({ host: '127.0.0.1', port, ca, allowHalfOpen: true });
  onTestFinished(() => void socket.destroy());
  await once(socket, 'secureConnect');
  if (sent) socket.write(sent);
  return socket;
}
const head = (length: number) =>
  `POST /convert HTTP/1.1\r\nhost: a\r\ncontent-type: application/json\r\ncontent-length: ${length}\r\n\r\n`;

test('an object of 3 MB that arrives as 18 MB converts', async () => {
  const { post } = await start();
  const body = JSON.stringify(sized(1)).replace('"x"', `"${'\\u003c'.repeat(3 * MiB)}"`);
  expect((await post(body)).body.response.convertedObjects[0].spec.note === '<'.repeat(3 * MiB)).toBe(true);
});

test.each([{}, { 'transfer-encoding': 'chunked' }])(
  'a body over the limit gets 413, which names it',
  async (headers) => {
    const { post } = await start({ maxBodyBytes: MiB });
    const { body } = await post(sized(8 * MiB), { headers });
    expect(body).toMatchObject({ code: 413, message: /limit of 1048576 bytes.*--max-body-bytes/ });
    expect((await post(sized(MiB - 500), { headers })).code).toBe(200);
  },
);

test('a declared length over the limit is refused before any of the body is sent', async () => {
  const socket = await open(await start(), head(200 * MiB));
  expect(String(await once(socket, 'data'))).toMatch(/^HTTP\/1.1 413/);
});

test.each([
  ['application/json', (review: object) => review],
  [PROTOBUF, encodeReview],
])('depth is limited, and the deepest object allowed goes there and back (%s)', async (type, encode) => {
  const { post, review } = await start({ maxDepth: 1000 });
  const send = (depth: number) =>
    post(encode(reviewOf([widget('v1', { free: nested(depth - 2) })], V2)), { headers: { 'content-type': type } });
  expect((await send(1001)).body).toMatchObject({ code: 400, message: /more than 1000 levels.*--max-depth/ });
  expect((await send(1000)).code).toBe(200);
  const there = await review([widget('v1', { free: nested(998) })], V2);
  expect((await review(there.convertedObjects, 'example.com/v1')).result.status).toBe('Success');
});

test.each([
  ['values', `[{"a":[${'0,'.repeat(1_000_000)}0]}]`, /limit for one object/],
  ['bytes', `[{"a":"${'x'.repeat(24 * MiB)}"}]`, /limit for one object/],
  ['objects', `[${'{},'.repeat(200_000)}{}]`, /at most 200000 objects/],
])('too many %s get 413', async (_what, objects, message) => {
  const { post } = await start();
  const { body } = await post(JSON.stringify(reviewOf([], V2)).replace('[]', objects));
  expect(body).toMatchObject({ code: 413, message });
});

test('overload gets 429 with spread Retry-After, small calls pass, and room returns when a caller leaves', async () => {
  const webhook = await start();
  const hog = await open(webhook, head(128 * MiB));
  await until(async () => (await webhook.post(sized(2 * MiB))).code === 429);

  const waits = [];
  for (let caller = 0; caller < 10; caller++) {
    const reply = String(await once(await open(webhook, head(100 * MiB)), 'data'));
    waits.push(Number(/^HTTP\/1.1 429[^]*retry-after: (\d+)/.exec(reply)![1]));
  }
  expect(new Set(waits).size).toBeGreaterThan(1);
  expect(waits.filter((seconds) => seconds < 1 || seconds > 20)).toEqual([]);
  expect((await webhook.post(sized(100))).code).toBe(200);

  hog.end();
  await until(async () => (await webhook.post(sized(2 * MiB))).code === 200);
});

test('requests of any one size leave room for much smaller ones', () => {
  for (const size of [40_000, MiB, 18 * MiB]) {
    const budget = new Budget(144 * MiB);
    expect(() => {
      for (;;) budget.open().hold(size);
    }).toThrow(Overloaded);
    budget.open().hold(size / 32);
  }
});

test('the largest review is admitted beside small ones', () => {
  const budget = new Budget(144 * MiB);
  budget.open().hold(2000);
  budget.open().hold(128 * MiB);
  budget.open().hold(2000);
  expect(() => budget.open().hold(2 * MiB)).toThrow(Overloaded);
});

test('a pipelined request gives its room back when the connection ends before its turn', async () => {
  const { webhook, review, seen } = await startSlow();
  const first = JSON.stringify(review);
  const socket = await open(webhook, head(first.length) + first + head(126 * MiB));
  await until(() => seen.size > 0, { interval: 1 });
  const isRefused = async () => (await webhook.post(sized(3 * MiB))).code === 429;
  expect(await isRefused()).toBe(true);
  socket.destroy();
  await until(async () => !(await isRefused()));
});

test('a refusal leaves an old connection open, since a caller that is still sending would see only the reset', async () => {
  const webhook = await start();
  await open(webhook, head(128 * MiB));
  await until(async () => (await webhook.post(sized(2 * MiB))).code === 429);
  const clock = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 61_000);
  onTestFinished(() => clock.mockRestore());
  expect(await webhook.post(sized(20 * MiB))).toMatchObject({ code: 429, headers: { connection: 'keep-alive' } });
});

test('a small review whose packed entries make a huge reply gets 413', async () => {
  const { post, review } = await start({ maxInFlightBytes: 4 * MiB });
  const { convertedObjects } = await review([widget('v2', { colour: 'x'.repeat(3 * MiB) })], 'example.com/v1');
  const send = (count: number) => post(reviewOf(Array(count).fill(convertedObjects[0]), V2));
  expect((await send(100)).body).toMatchObject({ code: 413, message: /the reply.*--max-in-flight-bytes/ });
  expect((await send(2)).code).toBe(200);
});

test('slow headers and a slow body get 408, and a connection that is not used yet is left alone', async () => {
  const webhook = await start({ headerTimeoutSeconds: 1, bodyTimeoutSeconds: 1 });
  const spare = await open(webhook);
  const [headers, body] = [await open(webhook, 'POST /convert HT'), await open(webhook, `${head(100)}{`)];
  expect(await readText(headers)).toMatch(/^HTTP\/1.1 408[^]*--header-timeout-seconds/);
  expect(await readText(body)).toMatch(/^HTTP\/1.1 408[^]*--body-timeout-seconds/);

  const review = JSON.stringify(sized(1));
  spare.write(head(review.length) + review);
  expect(String(await once(spare, 'data'))).toMatch(/^HTTP\/1.1 200/);
});

test('a caller that does not take its reply loses its room', async () => {
  const webhook = await start({ maxBodyBytes: 24 * MiB, maxInFlightBytes: 24 * MiB, bodyTimeoutSeconds: 3 });
  const review = JSON.stringify(sized(20 * MiB));
  (await open(webhook, head(review.length) + review)).on('error', () => {});
  await until(async () => (await webhook.metrics()).includes('crdshift_reviews_total{'));
  await until(async () => (await webhook.post(sized(5 * MiB))).code === 200, { interval: 500 });
  expect(await webhook.metrics()).toContain('crdshift_refused_requests_total{reason="overloaded"}');
});

test('a connection is asked to close once it is a minute old, so that new replicas get their share', async () => {
  const { post } = await start();
  expect((await post(sized(1))).headers.connection).toBe('keep-alive');
  const clock = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 61_000);
  onTestFinished(() => clock.mockRestore());
  expect((await post(sized(1))).headers.connection).toBe('close');
});

test('beyond 256 open connections, a caller is asked to close its own', async () => {
  const webhook = await start();
  await Promise.all(Array.from({ length: 255 }, () => open(webhook)));
  expect((await webhook.post(sized(1))).headers.connection).toBe('keep-alive');
  await open(webhook);
  await until(async () => (await webhook.post(sized(1))).headers.connection === 'close');
});

/** A review that takes at least 2 s, and the names of the objects that have been converted. */
async function startSlow() {
  const seen = new Set<string>();
  const forward = (object: any) => {
    seen.add(object.metadata.name);
    if (object.metadata.name !== 'a') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    return object;
  };
  const slow = defineConversion({ crd: widgetCrd }).between('v1', 'v2', { forward, backward: (object) => object });
  const review = reviewOf(
    Array.from({ length: 1000 }, (_, index) => widget('v1', {}, `w${index}`)),
    V2,
  );
  return { webhook: await start({}, slow), review, seen };
}

test("work stops when the caller's timeout has passed", async () => {
  const { webhook, review, seen } = await startSlow();
  const { body } = await webhook.post(review, { path: '/convert?timeout=100ms' });
  expect(body).toMatchObject({ code: 408, message: /timeout of 0.1 s/ });
  expect(seen.size).toBeLessThan(1000);
});

test('small calls pass a large one, whose work stops when its caller has gone', async () => {
  const { webhook, review, seen } = await startSlow();
  const call = request(webhook.url, {
    method: 'POST',
    ca: webhook.ca,
    headers: { 'content-type': 'application/json' },
  });
  call.on('error', () => {}).end(JSON.stringify(review));
  await until(() => seen.size > 0, { interval: 1 });
  expect((await webhook.post(sized(1))).code).toBe(200);

  call.destroy();
  await until(async () => {
    const before = seen.size;
    return (await sleep(50), seen.size === before);
  });
  expect(seen.size).toBeLessThan(1000);
});
