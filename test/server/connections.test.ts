import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { connect as dial, type Socket } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'node:tls';
import { expect, onTestFinished, test, vi } from 'vitest';
import { until } from '../cluster/support.js';
import { reviewOf, startWebhook, type Webhook } from '../support/server.js';
import { widget, widgets } from '../support/widgets.js';

const DAY = 86_400;
const SMALL = reviewOf([widget('v1', {})], 'example.com/v2');

async function start(options = {}) {
  const webhook = await startWebhook(widgets, options);
  onTestFinished(() => webhook.close());
  return webhook;
}

async function opened(socket: Socket, event: string) {
  onTestFinished(() => void socket.destroy());
  await once(socket, event);
  return socket;
}
const openTcp = (port: number) => opened(dial(port, '127.0.0.1'), 'connect');
const open = ({ port, ca }: Webhook) => opened(connect({ host: '127.0.0.1', port, ca }), 'secureConnect');

const head = (framing: string, path = '/convert') =>
  `POST ${path} HTTP/1.1\r\nhost: a\r\ncontent-type: application/json\r\n${framing}\r\n\r\n`;
const callOf = (review: object, body = JSON.stringify(review)) => head(`content-length: ${body.length}`) + body;
const statusesIn = (text: string) => text.match(/(?<=HTTP\/1.1 )\d+/g);
const refusals = async ({ metrics }: Webhook) => (await metrics()).match(/(?<=^crdshift_refused_requests_total).*/gm);

test('a stop lets a slow reader take all of its reply', async () => {
  const webhook = await start();
  const [idle, reader] = [await open(webhook), await open(webhook)];
  idle.write(callOf(SMALL));
  await once(idle, 'data');
  // Each reply is written in one piece. Sooner or later, one is left waiting behind the kernel's full buffers.
  const call = callOf(reviewOf([widget('v1', { note: 'x'.repeat(7000) })], 'example.com/v2'));
  const responses: ServerResponse[] = [];
  const onRequest = (event: unknown) => void responses.push((event as { response: ServerResponse }).response);
  subscribe('http.server.request.start', onRequest);
  onTestFinished(() => void unsubscribe('http.server.request.start', onRequest));
  let calls = 0;
  do {
    reader.write(call);
    calls++;
    await until(() => responses[calls - 1]?.writableEnded, { interval: 1 });
    await sleep(1);
  } while (responses.at(-1)!.writableFinished);

  const closing = webhook.close();
  await sleep(300);
  const replies = await readText(reader);
  expect(replies.match(/"x{7000}"/g)).toHaveLength(calls);
  expect(() => JSON.parse(replies.slice(replies.lastIndexOf('\r\n\r\n')))).not.toThrow();
  await closing;
});

test('a stop answers a call whose headers have begun, and does not wait for a spare connection', async () => {
  const webhook = await start();
  const [spare, caller] = [await open(webhook), await open(webhook)];
  caller.write(callOf(SMALL).slice(0, 9));
  await webhook.post(SMALL);
  const closing = webhook.close();
  expect(await readText(spare)).toBe('');
  caller.write(callOf(SMALL).slice(9));
  expect(await readText(caller)).toMatch(/^HTTP\/1.1 200[^]*connection: close/);
  await closing;
});

test('a stop waits for the first call of a connection that has just been made', async () => {
  const webhook = await start();
  const caller = await open(webhook);
  await webhook.post(SMALL);
  const closing = webhook.close();
  await sleep(150);
  caller.write(callOf(SMALL));
  expect(await readText(caller)).toMatch(/^HTTP\/1.1 200/);
  await closing;
});

test('a stop waits at most 30 s, even for a handshake', async () => {
  const webhook = await start({ headerTimeoutSeconds: 200 });
  const silent = (await openTcp(webhook.port)).resume();
  await webhook.post(SMALL);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const closing = webhook.close();
  await sleep(100);
  vi.advanceTimersByTime(30_000);
  await Promise.all([closing, once(silent, 'close')]);
  expect(silent.bytesRead).toBe(0);
});

test.each([
  ['maxBodyBytes', [1, 1.5, 2 ** 31 - 1], [413, 413, 200]],
  ['maxInFlightBytes', [1, 1.5, Infinity], [413, 413, 200]],
  ['maxDepth', [3, 3.5, 1000], [200, 200, 200]],
  ['headerTimeoutSeconds', [1.125, 301, DAY], [200, 200, 200]],
  ['bodyTimeoutSeconds', [1.0001, DAY], [200, 200]],
  ['stepTimeoutSeconds', [0, 1.0001, DAY], [200, 200, 200]],
])('%s may be %j', async (limit, values, codes) => {
  const call = async (value: number) => (await (await start({ [limit]: value })).post(SMALL)).code;
  expect(await Promise.all(values.map(call))).toEqual(codes);
});

test('the longest time-outs do not wrap around', async () => {
  const socket = await open(await start({ headerTimeoutSeconds: DAY, bodyTimeoutSeconds: DAY }));
  socket.write(callOf(SMALL).slice(0, 9));
  await sleep(1200);
  socket.write(callOf(SMALL).slice(9));
  expect(statusesIn(String(await once(socket, 'data')))).toEqual(['200']);
});

test.each([0.1, 0.125])('a handshake that takes over %d s is closed, logged and counted', async (seconds) => {
  const webhook = await start({ headerTimeoutSeconds: seconds, bodyTimeoutSeconds: 0.1 });
  expect(await readText(await openTcp(webhook.port))).toBe('');
  expect(webhook.logs.at(-1)!.msg).toContain(`the TLS handshake did not end within ${seconds} s`);
  expect(await refusals(webhook)).toEqual(['{reason="too-slow"} 1']);
});

test.concurrent.for([
  ['stalls', head('content-length: 999'), '413', 'too-large'],
  ['stalls on a wrong path', head('content-length: 9', '/other'), '404', 'wrong-path'],
  ['stalls on a damaged path', head('content-length: 9', '/%zz'), '404', 'wrong-path'],
  ['breaks', `${head('transfer-encoding: chunked')}b\r\nhello world\r\n`, '413', 'too-large', 'no chunk\r\n'],
])('a refused body that then %s gets no second reply', async ([, sent, status, reason, more], context) => {
  const webhook = await startWebhook(widgets, { maxBodyBytes: 10, headerTimeoutSeconds: 2, bodyTimeoutSeconds: 0.1 });
  context.onTestFinished(() => webhook.close());
  const socket = connect({ host: '127.0.0.1', port: webhook.port, ca: webhook.ca });
  socket.write(sent!);
  await once(socket, 'readable');
  if (more) socket.write(more);
  context.expect(statusesIn(await readText(socket))).toEqual([status]);
  context.expect(await refusals(webhook)).toEqual([`{reason="${reason}"} 1`]);
});

test('after a refused body has ended, the next fault is answered', async () => {
  const socket = await open(await start({ maxBodyBytes: 1 }));
  socket.write(head('content-length: 2'));
  await once(socket, 'readable');
  socket.write('{}no request\r\n');
  expect(statusesIn(await readText(socket))).toEqual(['413', '400']);
});

test.each([
  ['port', 2048],
  ['metricsPort', 256],
] as const)('a connection to the %s beyond %i is closed and logged', async (port, limit) => {
  const webhook = await start({ headerTimeoutSeconds: 100 });
  const held = [];
  while (held.length < limit) held.push(await openTcp(webhook[port]));
  expect(await readText(await openTcp(webhook[port]))).toBe('');
  expect(webhook.logs.at(-1)!.msg).toContain(`port ${webhook[port]} has its limit of ${limit} connections open`);
  await Promise.all(held.map((socket) => once(socket.resume().end(), 'close')));
  expect(await refusals(webhook)).toEqual(['{reason="overloaded"} 1']);
});
