import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect, createServer } from 'node:tls';
import { afterAll, expect, it, onTestFinished } from 'vitest';
import { writeDevelopmentCertificate } from '../../src/pki/development.js';

const root = mkdtempSync(join(tmpdir(), 'crdshift-pki-'));
afterAll(() => rmSync(root, { recursive: true }));
const read = (dir: string, file: string) => readFileSync(join(root, dir, file), 'utf8');

it('writes a pair that TLS accepts for loopback and for nothing else', async () => {
  await writeDevelopmentCertificate(join(root, 'new'));
  const server = createServer({ cert: read('new', 'tls.crt'), key: read('new', 'tls.key') }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const handshake = async (servername?: string) => {
    const socket = connect({
      host: '127.0.0.1',
      port: (server.address() as AddressInfo).port,
      ca: read('new', 'ca.crt'),
      servername,
    });
    await once(socket, 'secureConnect').finally(() => socket.end());
  };
  await handshake();
  await handshake('localhost');
  await expect(handshake('example.com')).rejects.toMatchObject({ code: 'ERR_TLS_CERT_ALTNAME_INVALID' });
  expect(statSync(join(root, 'new', 'tls.key')).mode & 0o777).toBe(0o600);
});

it('keeps a valid pair, and replaces a broken one', async () => {
  await writeDevelopmentCertificate(join(root, 'kept'));
  const first = read('kept', 'tls.crt');
  await writeDevelopmentCertificate(join(root, 'kept'));
  expect(read('kept', 'tls.crt')).toBe(first);
  writeFileSync(join(root, 'kept', 'tls.key'), 'cut short');
  await writeDevelopmentCertificate(join(root, 'kept'));
  expect(read('kept', 'tls.crt')).not.toBe(first);
});

it('names a folder that it cannot write', async () => {
  writeFileSync(join(root, 'file'), '');
  await expect(writeDevelopmentCertificate(join(root, 'file'))).rejects.toMatchObject({
    code: 'invalid-certificate',
    where: join(root, 'file'),
  });
});
