import { execSync } from 'node:child_process';
import { Agent } from 'node:https';
import { expect, onTestFinished, test } from 'vitest';
import { until } from '../cluster/support.js';
import { admissionOf, crdshift, folder, reviewOf, spawnWebhook } from '../support/server.js';
import { fromRoot } from '../support/shared.js';
import { widget, widgetCrd } from '../support/widgets.js';

const V2 = 'example.com/v2';
const CONFIG = `import { defineConversion } from 'crdshift';
function spin(): void {
  for (;;);
}
export default defineConversion({ crd: ${JSON.stringify(widgetCrd)} }).between('v1', 'v2', {
  forward(object) {
    if (object.spec.size === 13) throw new Error('cannot parse "' + object.spec.note.slice(2) + '" at all');
    if (object.spec.size === 14) spin();
    if (object.spec.size === 15) /^(a+)+$/.test('a'.repeat(99) + '!');
    if (object.spec.size === 16) return { spec: { free: [1, 2].map(async () => { throw new Error(object.spec.note); }) } };
    if (object.spec.size === 17) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);
    if (object.spec.size === 18) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3000);
    return object;
  },
  backward: (object) => object,
});`;

async function start(args: string[] = [], env = {}) {
  const webhook = await spawnWebhook(args, { cwd: folder({ 'crdshift.config.ts': CONFIG }), env });
  onTestFinished(() => webhook.stop().then(() => {}));
  return webhook;
}

test('on SIGTERM it turns unready, serves on while asking callers to reconnect, and exits with 0', async () => {
  const webhook = await start([], { CRDSHIFT_DRAIN_SECONDS: '3', CRDSHIFT_ATTACH: 'false' });
  const agent = new Agent({ keepAlive: true });
  const call = () => webhook.post(reviewOf([widget('v1', {})], V2), { agent });
  expect((await call()).headers).toMatchObject({ connection: 'keep-alive', 'keep-alive': 'timeout=120' });
  // This one stays idle to the end.
  await webhook.post(reviewOf([], V2), { agent: new Agent({ keepAlive: true }) });

  const exit = webhook.stop('SIGTERM');
  await until(async () => (await webhook.probe('/readyz')).status === 503);
  expect((await webhook.probe('/healthz')).status).toBe(200);
  for (const reply of [await call(), await call()]) {
    expect(reply).toMatchObject({ code: 200, headers: { connection: 'close' } });
  }
  expect(await exit).toBe(0);
});

test('the log has no line for a success, one for a failure, no field values, and no flood', async () => {
  const webhook = await start();
  const before = webhook.logs().length;
  await webhook.review([widget('v1', { size: 1 })], V2);
  const failing = (name: string) => webhook.review([widget('v1', { size: 13, note: 'xxhunter2secret' }, name)], V2);
  expect((await failing('once')).result.message).toContain('"hunter2secret"');
  for (let retry = 0; retry < 50; retry++) await failing('often');
  await webhook.stop();

  const often = expect.stringContaining('default/often');
  expect(webhook.logs().slice(before)).toMatchObject([
    { level: 'error', code: 'step-failed', msg: /^Widget default\/once, v1 -> v2: cannot parse "▒" at all/ },
    ...Array.from({ length: 3 }, () => ({ msg: often })),
  ]);
  expect(webhook.output.stderr).not.toContain('hunter');
});

test('a step that leaves rejected promises behind fails its review, and the process serves on', async () => {
  const webhook = await start();
  const { result } = await webhook.review([widget('v1', { size: 16, note: 'hunter2' })], V2);
  expect(result.message).toMatch(/must be synchronous/);
  const line = await until(() => webhook.logs().find(({ stack }) => stack));
  expect(line.stack[0]).toMatch(/crdshift.config.ts:10/);
  expect((await webhook.review([widget('v1', {})], V2)).result.status).toBe('Success');
  expect(webhook.output.stderr).not.toContain('hunter');
});

test('metrics take no label value from a request', async () => {
  const webhook = await start();
  await webhook.review([widget('v1', { size: 1 }), widget('v2', {})], V2);
  await webhook.review([widget('v7', {})], V2);
  await webhook.review([{ ...widget('v1', {}), kind: 'Forged' }], V2);
  await webhook.post('{');
  expect((await webhook.metrics()).match(/^crdshift_(objects|reviews|refused_requests)_total.*/gm)).toEqual([
    'crdshift_reviews_total{group="example.com",kind="Widget",result="success"} 1',
    'crdshift_reviews_total{group="example.com",kind="Widget",result="failure"} 1',
    'crdshift_reviews_total{group="unknown",kind="unknown",result="failure"} 1',
    'crdshift_objects_total{group="example.com",kind="Widget",from="v1",to="v2",result="success"} 1',
    'crdshift_objects_total{group="example.com",kind="Widget",from="v2",to="v2",result="success"} 1',
    'crdshift_objects_total{group="example.com",kind="Widget",from="unknown",to="v2",result="failure"} 1',
    'crdshift_objects_total{group="unknown",kind="unknown",from="unknown",to="unknown",result="failure"} 1',
    'crdshift_refused_requests_total{reason="invalid-json"} 1',
  ]);
});

test.each([
  [14, /at spin \(.*crdshift.config.ts:\d/],
  [15, /forward \(.*crdshift.config.ts:9/],
])('a step that never returns fails its object by name, and the process serves on (%i)', async (size, frame) => {
  const webhook = await start(['--step-timeout-seconds=1']);
  const review = (uid: string) => {
    const object = widget('v1', { size }, 'stuck');
    return webhook.review([{ ...object, metadata: { ...object.metadata, uid } }], V2);
  };
  const [stuck, beside] = await Promise.all([review('a'), webhook.review([widget('v1', { size: 1 })], V2)]);
  expect(stuck.result.message).toMatch(/^Widget default\/stuck, v1 -> v2: a step has not returned.*step-stuck/);
  expect(beside.result.status).toBe('Success');

  // The same content is refused with no second interruption.
  expect((await review('b')).result).toEqual(stuck.result);
  expect((await webhook.review([widget('v1', { size: 1 }, 'stuck')], V2)).result.status).toBe('Success');
  await webhook.stop();
  expect(webhook.logs().filter(({ stack }) => stack)).toMatchObject([
    { msg: /^Widget default\/stuck/, stack: expect.arrayContaining([expect.stringMatching(frame)]) },
  ]);
});

test('admission gives up on a step within its time-out, and that does not fail a slow conversion', async () => {
  const webhook = await start();
  const admit = async (size: number) => {
    const review = admissionOf({ object: widget('v1', { size }) });
    return (await webhook.post(review, { path: '/convert/validate' })).body.response;
  };
  for (const size of [15, 18]) {
    expect(await admit(size)).toMatchObject({
      allowed: false,
      status: { message: expect.stringMatching(/1.5 s.*step-stuck/) },
    });
  }
  expect((await admit(1)).allowed).toBe(true);
  expect((await webhook.review([widget('v1', { size: 18 })], V2)).result.status).toBe('Success');
});

test('slow objects in a row are not taken for a stuck step', async () => {
  const webhook = await start(['--step-timeout-seconds=2']);
  const agent = new Agent({ keepAlive: true });
  const all = (size: number) =>
    Promise.all(Array.from({ length: 10 }, () => webhook.post(reviewOf([widget('v1', { size })], V2), { agent })));
  // With the connections open, the next ten arrive in one turn of the event loop.
  await all(1);
  expect((await all(17)).map(({ code }) => code)).toEqual(Array(10).fill(200));
});

test("it serves under Node's permission model, and says that the watchdog is off", async () => {
  const known = process.allowedNodeEnvironmentFlags;
  const permission = known.has('--permission') ? '--permission' : '--experimental-permission';
  const execArgv = [permission, '--allow-fs-read=*', ...(known.has('--allow-net') ? ['--allow-net'] : [])];
  const webhook = await spawnWebhook([], { cwd: folder({ 'crdshift.config.ts': CONFIG }), execArgv });
  onTestFinished(() => webhook.stop().then(() => {}));
  expect((await webhook.review([widget('v1', {})], V2)).result.status).toBe('Success');
  expect(await webhook.metrics()).toContain('crdshift_reviews_total{');
  expect(webhook.output.stderr).toContain('turns the watchdog off');
});

test('a port in use is named', async () => {
  const { port, certDir } = await start();
  const args = ['serve', '--host=127.0.0.1', '--port=0', `--metrics-port=${port}`, `--cert-dir=${certDir}`];
  const { code, stderr } = await crdshift(args, { cwd: folder({ 'crdshift.config.ts': CONFIG }) });
  expect([code, stderr]).toEqual([1, expect.stringMatching(`cannot listen on port ${port}.*\n.*--metrics-port`)]);
});

test('npm start prints a curl line that converts an object', async () => {
  const { default: manifest } = await import('../../package.json');
  const webhook = await spawnWebhook(manifest.scripts.start.split(' ').slice(3), { cwd: fromRoot() });
  onTestFinished(() => webhook.stop().then(() => {}));
  const line = await until(() => /^curl .*(?=\n)/m.exec(webhook.output.stdout)?.[0]);
  const { response } = JSON.parse(execSync(line, { encoding: 'utf8', env: { PATH: process.env.PATH } }));
  expect(response.convertedObjects[0].spec.schedule).toEqual({ minute: '30', hour: '2' });
});
