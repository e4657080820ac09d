import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterAll, afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { stringify } from 'yaml';
import { connect } from '../../src/kube/client.js';
import { watchObject } from '../../src/kube/watch.js';
import { until } from '../cluster/support.js';

const dir = mkdtempSync(join(tmpdir(), 'crdshift-kube-'));
afterAll(() => rmSync(dir, { recursive: true }));
afterEach(() => void vi.unstubAllEnvs());

let files = 0;
function write(content: string | Buffer) {
  const path = join(dir, `file-${files++}`);
  writeFileSync(path, content);
  return path;
}

const kubeconfigText = (name: string, server: string, user = {}) =>
  stringify({
    'current-context': name,
    clusters: [{ name, cluster: { server } }],
    users: [{ name: 'me', user }],
    contexts: [{ name, context: { cluster: name, user: 'me', namespace: `${name}-space` } }],
  });

/** Faults that a real apiserver does not show on demand. Each request gets the next reply, and the last one repeats. */
async function scripted(replies: RequestListener[], user = {}) {
  const seen = { requests: 0, connections: 0 };
  const server = createServer((request, response) =>
    replies[Math.min(seen.requests++, replies.length - 1)]!(request, response),
  );
  await once(server.on('connection', () => seen.connections++).listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const client = await connect({ kubeconfig: write(kubeconfigText('a', url, user)) });
  onTestFinished(() => void (client.close(), server.close()));
  return { client, seen };
}
const ok: RequestListener = (_, response) => response.end('{"ok":true}');
const reset: RequestListener = (request) => request.socket.destroy();

describe('requests', () => {
  it('share a connection, and wait out a 429', async () => {
    const { client, seen } = await scripted([
      (_, response) => response.writeHead(429, { 'retry-after': '1' }).end(),
      ok,
    ]);
    expect(await client.create('/x', {})).toEqual({ ok: true });
    await client.get('/x');
    expect(seen).toEqual({ requests: 3, connections: 1 });
  });

  it('carry the body of a DELETE', async () => {
    const { client } = await scripted([(request, response) => request.pipe(response)]);
    const body = { preconditions: { uid: 'é' } };
    expect(await client.request('DELETE', '/x', { body })).toEqual(body);
  });

  it('wait out any 5xx that asks for it, as client-go does', async () => {
    const { client } = await scripted([(_, response) => response.writeHead(504, { 'retry-after': '1' }).end(), ok]);
    expect(await client.get('/x')).toEqual({ ok: true });
  });

  it('are sent again after a broken connection only where that cannot do a thing twice', async () => {
    const { client, seen } = await scripted([reset, ok, reset]);
    expect(await client.patch('/x', 'merge', {})).toEqual({ ok: true });
    await expect(client.create('/x', {})).rejects.toMatchObject({ code: 'cluster-unreachable' });
    await expect(client.patch('/x', 'json', [])).rejects.toMatchObject({ code: 'cluster-unreachable' });
    expect(seen.requests).toBe(4);
  });

  it.each<[string, RequestListener]>([
    ['head', () => {}],
    ['body', (_, response) => response.write('{')],
  ])('time out when the %s stalls', async (_, stall) => {
    const { client } = await scripted([stall]);
    await expect(client.get('/x', { timeout: 200 })).rejects.toThrow('no answer in 0.2 s');
  });

  it("quote a proxy's plain refusal", async () => {
    const { client } = await scripted([(_, response) => response.writeHead(502).end('no upstream\n')]);
    await expect(client.get('/x')).rejects.toMatchObject({ message: 'HTTP 502 no upstream', status: { code: 502 } });
  });
});

it('a list starts again if its snapshot is gone and no new token is offered', async () => {
  const { client } = await scripted([
    (_, response) => response.end('{"metadata":{"continue":"a"},"items":[1]}'),
    (_, response) => response.writeHead(410).end('{"kind":"Status"}'),
    ({ url }, response) => response.end(JSON.stringify({ metadata: {}, items: [url] })),
  ]);
  const items = [];
  for await (const item of client.list('/x')) items.push(item);
  expect(items).toEqual([1, '/x?limit=500']);
});

it('a watch starts afresh after 410 or a cut, and complains only from the third cut in a row', async () => {
  const list =
    (item: number): RequestListener =>
    (_, response) =>
      response.end(`{"metadata":{},"items":[${item}]}`);
  const gone: RequestListener = (_, response) => response.end('{"type":"ERROR","object":{"code":410}}\n');
  const cut: RequestListener = (request, response) => response.write('{"type":"MODI', () => request.socket.destroy());
  const { client } = await scripted([list(1), gone, list(2), cut, list(3), cut, list(4), cut, list(5), () => {}]);
  const [seen, stop] = [[] as unknown[], new AbortController()];
  const watching = watchObject(client, '/x', 'y', {
    onChange: (item) => seen.push(item),
    onError: (error) => seen.push((error as Error).message),
    signal: stop.signal,
  });
  await until(() => seen.includes(5));
  stop.abort();
  await watching;
  expect(seen).toEqual([1, 2, 3, 4, 'the watch of /x/y keeps being cut', 5]);
});

describe('kubeconfigs', () => {
  const [a, b] = [kubeconfigText('a', 'https://127.0.0.1:1'), kubeconfigText('b', 'https://127.0.0.1:2')];

  it('merge as for kubectl: the first name wins, and a missing file is passed over', async () => {
    const shadowed = write(kubeconfigText('a', 'https://127.0.0.1:3'));
    vi.stubEnv('KUBECONFIG', [join(dir, 'absent'), write(a), write(b), shadowed].join(delimiter));
    expect(await connect()).toMatchObject({ server: 'https://127.0.0.1:1', namespace: 'a-space' });
    expect(await connect({ context: 'b' })).toMatchObject({ server: 'https://127.0.0.1:2' });
    await expect(connect({ context: 'c' })).rejects.toMatchObject({ message: 'there is no context c' });
  });

  it('may be UTF-16, as PowerShell writes them', async () => {
    expect(await connect({ kubeconfig: write(Buffer.from(`\ufeff${a}`, 'utf16le')) })).toMatchObject({
      namespace: 'a-space',
    });
  });

  it('may be UTF-16BE, which kubectl reads too', async () => {
    const kubeconfig = write(Buffer.from(`\ufeff${a}`, 'utf16le').swap16());
    expect(await connect({ kubeconfig })).toMatchObject({ namespace: 'a-space' });
  });

  it('get the hint for a mistake from pasting', async () => {
    const kubeconfig = write(a.replace(': ', ':\u00a0'));
    await expect(connect({ kubeconfig })).rejects.toMatchObject({ help: expect.stringContaining('no-break spaces') });
  });

  it('may be empty, or have unfinished entries that are not in use', async () => {
    const unfinished =
      'clusters: [{ name: x, cluster: {} }]\nusers: null\ncontexts: [{ name: x, context: { cluster: "" } }]';
    vi.stubEnv('KUBECONFIG', [write(''), write(unfinished), write(a)].join(delimiter));
    expect(await connect()).toMatchObject({ server: 'https://127.0.0.1:1' });
    await expect(connect({ context: 'x' })).rejects.toThrow('context x names no cluster');
  });

  it.each(['contexts: [{ name: a, context: { namespace: n } }]', 'clusters: [{ name: a, cluster: {} }]'])(
    "do not replace an unfinished entry with a later file's: %s",
    async (first) => {
      vi.stubEnv('KUBECONFIG', [write(first), write(a)].join(delimiter));
      await expect(connect()).rejects.toThrow('context a names no cluster');
    },
  );

  it('give no credentials to a server that speaks plain HTTP', async () => {
    const echo: RequestListener = (request, response) => response.end(JSON.stringify(request.headers));
    const { client } = await scripted([echo], { token: 'abc', exec: { command: 'absent' } });
    expect(await client.get('/x')).not.toHaveProperty('authorization');
  });

  it('are never guessed', async () => {
    vi.stubEnv('KUBECONFIG', join(dir, 'absent')).stubEnv('KUBERNETES_SERVICE_HOST', '');
    await expect(connect()).rejects.toMatchObject({ code: 'invalid-kubeconfig', message: 'found no kubeconfig' });
  });

  it.each(['', '[]', 'users: [{ token: hunter2', 'users: [hunter2]', kubeconfigText('a', 'nowhere')])(
    'are refused by name, with no secret quoted: %j',
    async (text) => {
      const kubeconfig = write(text);
      const error = await connect({ kubeconfig }).catch((thrown) => thrown);
      expect(error).toMatchObject({ code: 'invalid-kubeconfig', where: kubeconfig });
      expect(error.message).not.toContain('hunter2');
    },
  );
});
