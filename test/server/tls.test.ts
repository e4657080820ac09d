import { once } from 'node:events';
import { copyFileSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, type ConnectionOptions } from 'node:tls';
import { expect, onTestFinished, test, vi } from 'vitest';
import { writeDevelopmentCertificate } from '../../src/pki/development.js';
import { issueAuthority, issueCertificate } from '../../src/pki/issue.js';
import { until } from '../cluster/support.js';
import { leafOutliving } from '../pki/support.js';
import { certificateFolder, folder, reviewOf, startWebhook } from '../support/server.js';
import { widgets } from '../support/widgets.js';

const FILES = ['tls.crt', 'tls.key'];
const DAY = 86_400_000;

async function start(options = {}) {
  const webhook = await startWebhook(widgets, options);
  onTestFinished(() => webhook.close());
  return webhook;
}

async function handshake(port: number, options: ConnectionOptions) {
  const socket = connect({ host: '127.0.0.1', port, ...options });
  await once(socket, 'secureConnect');
  const protocol = socket.getProtocol();
  socket.end();
  return protocol;
}

function swapLink(target: string, link: string) {
  symlinkSync(target, `${link}.new`);
  renameSync(`${link}.new`, link);
}

/** A folder whose certificate is valid between these days from now, and a check that a port presents it. */
async function dated(from: number, to: number) {
  const validity = { now: Date.now() + from * DAY, lifetime: (to - from) * DAY };
  const { cert, key } = await issueCertificate(await issueAuthority(), ['127.0.0.1'], validity);
  const isServedOn = async (port: number) => {
    const socket = connect({ host: '127.0.0.1', port, rejectUnauthorized: false });
    await once(socket, 'secureConnect');
    const presented = socket.getPeerX509Certificate()!.toString();
    socket.end();
    return presented === cert;
  };
  return { certDir: folder({ 'tls.crt': cert, 'tls.key': key }), isServedOn };
}

function skipDays(days: number) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + days * DAY, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}

test('TLS 1.2 is the oldest version, also after a reload', async () => {
  const { port, certDir } = await start();
  const next = await certificateFolder();
  for (const file of FILES) copyFileSync(join(next.certDir, file), join(certDir, file));
  expect(await until(() => handshake(port, { ca: next.ca, maxVersion: 'TLSv1.2' }))).toBe('TLSv1.2');
  const old = { ca: next.ca, minVersion: 'TLSv1', maxVersion: 'TLSv1.1', ciphers: 'DEFAULT@SECLEVEL=0' } as const;
  await expect(handshake(port, old)).rejects.toThrow(/protocol version/);
});

test.each([
  [
    'overwritten',
    (from: string, to: string) => FILES.forEach((file) => copyFileSync(join(from, file), join(to, file))),
  ],
  ['renamed', (from: string, to: string) => FILES.forEach((file) => renameSync(join(from, file), join(to, file)))],
  ['replaced with their folder', (from: string, to: string) => (rmSync(to, { recursive: true }), renameSync(from, to))],
])('files that are %s are loaded, time after time', async (_how, replace) => {
  const { port, certDir } = await start();
  for (const next of [await certificateFolder(), await certificateFolder()]) {
    replace(next.certDir, certDir);
    expect(await until(() => handshake(port, { ca: next.ca }))).toBe('TLSv1.3');
  }
});

test('files that are swapped by symlink, as in a mounted Secret, are loaded', async () => {
  const certDir = folder();
  swapLink((await certificateFolder()).certDir, join(certDir, '..data'));
  for (const file of FILES) symlinkSync(`..data/${file}`, join(certDir, file));
  const { port } = await start({ certDir });
  const next = await certificateFolder();
  swapLink(next.certDir, join(certDir, '..data'));
  expect(await until(() => handshake(port, { ca: next.ca }))).toBe('TLSv1.3');
});

test('a bad pair keeps the old one, and is logged and counted', async () => {
  const { port, certDir, ca, logs, metrics, probe } = await start();
  const next = await certificateFolder();
  copyFileSync(join(next.certDir, 'tls.crt'), join(certDir, 'tls.crt'));
  await until(() => logs.some(({ msg }) => /keeping the old certificate: .* do not belong together/.test(msg)));
  expect(await handshake(port, { ca })).toBe('TLSv1.3');
  expect(await metrics()).toContain('crdshift_certificate_reload_errors_total 1\n');
  expect((await probe('/readyz')).status).toBe(200);

  writeFileSync(join(certDir, 'tls.key'), readFileSync(join(next.certDir, 'tls.key')));
  expect(await until(() => handshake(port, { ca: next.ca }))).toBe('TLSv1.3');
});

test('a pair that has expired or is not valid yet replaces no valid one, and is taken up when its time comes', async () => {
  const [valid, expired, future] = [await dated(0, 9), await dated(-2, -1), await dated(1, 9)];
  const { port, logs, probe } = await start({ certDir: valid.certDir });
  for (const [next, reason] of [
    [expired, 'expired on'],
    [future, 'is not valid until'],
  ] as const) {
    for (const file of FILES) copyFileSync(join(next.certDir, file), join(valid.certDir, file));
    await until(() => logs.some(({ msg }) => msg.startsWith(`keeping the old certificate: the new one ${reason}`)));
    expect(await valid.isServedOn(port)).toBe(true);
    expect((await probe('/readyz')).status).toBe(200);
  }
  skipDays(2);
  await until(() => future.isServedOn(port));
});

test('the server is ready only between the dates of its certificate', async () => {
  const { probe } = await start({ certDir: (await dated(1, 3)).certDir });
  const readiness = () => probe('/readyz').then(async (reply) => `${reply.status} ${await reply.text()}`);
  expect(await readiness()).toMatch(/^503 the certificate is not valid until/);
  skipDays(2);
  expect(await readiness()).toBe('200 ok\n');
  vi.setSystemTime(Date.now() + 2 * DAY);
  expect(await readiness()).toMatch(/^503 the certificate expired on/);
});

test('a CA that expires before the certificate sets the gauge, and ends readiness until it is renewed', async () => {
  const expiry = Math.floor(Date.now() / 1000) * 1000 + 2 * DAY;
  const { renewedCa, ...files } = await leafOutliving('127.0.0.1', expiry);
  const certDir = folder(files);
  const { probe, metrics } = await start({ certDir });
  expect(await metrics()).toContain(`crdshift_certificate_expiry_timestamp_seconds ${expiry / 1000}\n`);
  skipDays(3);
  expect(await (await probe('/readyz')).text()).toMatch(/^the certificate depends on a CA that expired on/);
  writeFileSync(join(certDir, 'ca.crt'), files['ca.crt'] + renewedCa);
  await until(async () => (await probe('/readyz')).ok);
});

test('--dev replaces a certificate that is not valid yet', async () => {
  skipDays(2);
  const { certDir, ca } = await certificateFolder();
  vi.useRealTimers();
  await writeDevelopmentCertificate(certDir);
  expect(readFileSync(join(certDir, 'ca.crt'), 'utf8')).not.toBe(ca);
});

test('with a client CA, only its certificates of the right name get through', async () => {
  const [authority, stranger] = [await issueAuthority('clients'), await issueAuthority('others')];
  const clientCa = join(folder({ 'ca.crt': authority.cert }), 'ca.crt');
  const { post } = await start({ clientCa, clientName: 'apiserver' });
  const call = (client: object) => post(reviewOf([], 'example.com/v2'), { ...client, agent: false });

  expect((await call(await issueCertificate(authority, ['apiserver'], { usage: 'clientAuth' }))).code).toBe(200);
  expect((await call(await issueCertificate(authority, ['other'], { usage: 'clientAuth' }))).body).toMatchObject({
    code: 403,
  });
  await expect(call(await issueCertificate(stranger, ['apiserver'], { usage: 'clientAuth' }))).rejects.toThrow(
    /hang up|reset|alert/i,
  );
  await expect(call({})).rejects.toThrow(/hang up|reset|alert/i);
});

test.each(['TLSv1.2', 'TLSv1.3'])('a client that is turned away is logged and counted (%s)', async (maxVersion) => {
  const [authority, stranger] = [await issueAuthority('clients'), await issueAuthority('others')];
  const { post, logs, metrics } = await start({ clientCa: join(folder({ 'ca.crt': authority.cert }), 'ca.crt') });
  const clients = [
    [await issueCertificate(stranger, ['a'], { usage: 'clientAuth' }), 'is not trusted (UNABLE_TO_VERIFY_LEAF'],
    [await issueCertificate(authority, ['a'], { usage: 'serverAuth' }), 'is not trusted (INVALID_PURPOSE)'],
    [{}, 'showed no client certificate'],
  ] as const;
  for (const [client, reason] of clients) {
    await expect(post('', { ...client, maxVersion, agent: false } as object)).rejects.toThrow(/socket|reset|alert/i);
    const line = await until(() => logs.find(({ msg }) => msg.includes(reason)));
    expect(line).toMatchObject({ code: 'unknown-client', help: expect.stringContaining('--client-ca') });
  }
  expect((await metrics()).match(/^crdshift_refused.*/gm)).toEqual([
    'crdshift_refused_requests_total{reason="unknown-client"} 3',
  ]);
});

test('a failed handshake is logged', async () => {
  const { port, logs } = await start();
  await expect(fetch(`http://127.0.0.1:${port}/convert`)).rejects.toThrow('fetch failed');
  await until(() => logs.some(({ msg }) => msg.includes('TLS failed (ERR_SSL_HTTP_REQUEST)')));
});
