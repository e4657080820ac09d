import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:https';
import { connect as connectTcp, createServer as createTcpServer, type AddressInfo, type Server } from 'node:net';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { connect } from '../../src/kube/client.js';
import { proxyFor } from '../../src/kube/proxy.js';
import { issueAuthority, issueCertificate } from '../../src/pki/issue.js';
import { CLI, folder } from '../support/server.js';

/** It resolves nowhere, so only a test's own proxy can reach it. */
const NAME = 'cluster.invalid';
const authority = await issueAuthority('test');
const pair = await issueCertificate(authority, ['127.0.0.1', '::1', NAME]);
const mine = await issueCertificate(authority, ['me'], { usage: 'clientAuth' });
const certified = { 'client-certificate-data': btoa(mine.cert), 'client-key-data': btoa(mine.key) };

beforeEach(() => {
  for (const name of ['HTTPS_PROXY', 'HTTP_PROXY', 'NO_PROXY']) vi.stubEnv(name, '').stubEnv(name.toLowerCase(), '');
});
afterEach(() => void vi.unstubAllEnvs());

async function listen(server: Server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

/** Logs what it is told, and prints its next answer. The last one repeats. */
const PLUGIN = `#!${process.execPath}
  const fs = require('node:fs');
  const { KUBERNETES_EXEC_INFO, ANSWERS } = process.env;
  fs.appendFileSync(__dirname + '/runs', KUBERNETES_EXEC_INFO + '\\n');
  const run = fs.readFileSync(__dirname + '/runs', 'utf8').trim().split('\\n').length;
  const answer = JSON.parse(ANSWERS).slice(0, run).at(-1);
  fs.readFileSync(0);
  if (answer.fail) { console.error(answer.fail); process.exit(3); }
  console.log(answer.print ?? JSON.stringify({ kind: 'ExecCredential', status: answer }));`;

const apiVersion = 'client.authentication.k8s.io/v1';
const plugin = (answers: object[], more = {}) => ({
  exec: { apiVersion, command: './plugin.cjs', env: [{ name: 'ANSWERS', value: JSON.stringify(answers) }], ...more },
});

/** A server that says who called, and refuses the token `revoked`, with a kubeconfig for it. */
async function setUp(user: object, cluster = {}, shown = pair) {
  const tls = { ...shown, ca: authority.cert, requestCert: true, rejectUnauthorized: false };
  const port = await listen(
    createServer(tls, ({ headers, socket }, response) => {
      const [scheme, secret] = headers.authorization?.split(' ') ?? [];
      const token = scheme === 'Basic' ? `basic ${atob(secret!)}` : secret;
      const caller = { token, certified: (socket as TLSSocket).authorized };
      response.writeHead(caller.token === 'revoked' ? 401 : 200).end(JSON.stringify(caller));
    }),
  );
  const server = `https://127.0.0.1:${port}`;
  const config = JSON.stringify({
    'current-context': 'a',
    contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
    clusters: [{ name: 'a', cluster: { server, 'certificate-authority': 'ca.crt', ...cluster } }],
    users: [{ name: 'a', user }],
  });
  const dir = folder({ config, 'ca.crt': authority.cert, 'plugin.cjs': PLUGIN, runs: '', token: 'filed\n' });
  chmodSync(join(dir, 'plugin.cjs'), 0o755);
  const kubeconfig = join(dir, 'config');
  const client = await connect({ kubeconfig });
  onTestFinished(() => client.close());
  const runs = () => (readFileSync(join(dir, 'runs'), 'utf8').match(/.+/g) ?? []).map((line) => JSON.parse(line));
  return {
    ask: (timeout?: number) => client.get<any>('/x', timeout ? { timeout } : {}),
    runs,
    dir,
    kubeconfig,
    port,
    server,
  };
}

it('a token file beside the kubeconfig is read for each request', async () => {
  const { ask, dir } = await setUp({ tokenFile: 'token' });
  expect(await ask()).toMatchObject({ token: 'filed' });
  writeFileSync(join(dir, 'token'), 'next');
  expect(await ask()).toMatchObject({ token: 'next' });
  writeFileSync(join(dir, 'token'), '');
  expect(await ask()).toMatchObject({ token: 'next' });
  rmSync(join(dir, 'token'));
  expect(await ask()).toMatchObject({ token: 'next' });
});

const provider = (name: string) => ({ 'auth-provider': { name, config: { 'access-token': name } } });

it.each([
  [{ token: 'fixed', tokenFile: 'token' }, 'filed'],
  [{ token: 'fixed', tokenFile: 'absent' }, 'fixed'],
  [{ token: 'fixed', ...provider('oidc') }, 'fixed'],
  [{ token: 'fixed', 'client-key': 'absent' }, 'fixed'],
  [{ username: 'ann', password: 'a:b' }, 'basic ann:a:b'],
])('the user %j shows %s', async (user, token) => {
  expect(await (await setUp(user)).ask()).toEqual({ token, certified: false });
});

it('a client certificate comes from the kubeconfig, or from files that may be renewed', async () => {
  expect(await (await setUp({ ...certified, ...plugin([{ token: 'one' }]) })).ask()).toEqual({ certified: true });

  const { ask, dir } = await setUp({ 'client-certificate': 'me.pem', 'client-key': 'me.pem' });
  const stranger = await issueCertificate(await issueAuthority('other'), ['me'], { usage: 'clientAuth' });
  for (const each of [stranger, mine]) {
    writeFileSync(join(dir, 'me.pem'), `${each.cert}\n${each.key}`);
    expect(await ask()).toEqual({ certified: each === mine });
  }
});

it('the server is verified by its CA and name, unless the kubeconfig says not to', async () => {
  const reach = async (cluster: object) => (await setUp({}, cluster)).ask();
  const noFile = { 'certificate-authority': undefined };
  await expect(reach(noFile)).rejects.toThrow(/^cannot reach .* certificate/);
  await expect(reach({ ...noFile, 'insecure-skip-tls-verify': 'false' })).rejects.toThrow(/^cannot reach/);
  await expect(reach({ 'tls-server-name': 'other.invalid' })).rejects.toThrow(/other.invalid.* is not in the cert/);
  await reach({ 'tls-server-name': NAME });
  await reach({ ...noFile, 'certificate-authority-data': btoa(authority.cert) });
  await reach({ ...noFile, 'insecure-skip-tls-verify': true });
});

it('NODE_TLS_REJECT_UNAUTHORIZED does not overrule the kubeconfig', async () => {
  vi.stubEnv('NODE_TLS_REJECT_UNAUTHORIZED', '0');
  const { ask } = await setUp({ token: 'one' }, { 'certificate-authority': undefined });
  await expect(ask()).rejects.toThrow(/^cannot reach .* certificate/);
});

it('plain HTTP is shown no credentials', async () => {
  const port = await listen(createHttpServer(({ headers }, response) => response.end(JSON.stringify(headers))));
  const { ask } = await setUp({ token: 'one', as: 'ann' }, { server: `http://127.0.0.1:${port}` });
  const headers = await ask();
  expect([headers.authorization, headers['impersonate-user']]).toEqual([undefined, 'ann']);
});

it.each([
  [/both a CA and insecure-skip-tls-verify/, {}, { 'insecure-skip-tls-verify': true }],
  [/both a token and a username/, { token: 'one', username: 'ann' }, {}],
  [/both exec and auth-provider/, { ...plugin([]), ...provider('gcp') }, {}],
  [/client-certificate has no client-key/, { 'client-certificate': 'ca.crt' }, {}],
  [/client-key-data is not PEM in base64$/, { 'client-certificate': 'ca.crt', 'client-key-data': 'hunter2' }, {}],
  [/certificate-authority \S+token is not PEM/, {}, { 'certificate-authority': 'token' }],
  [/no such file.*absent/, { tokenFile: 'absent' }, {}],
  [/tokenFile \S+ is empty/, { tokenFile: 'runs' }, {}],
])('a kubeconfig is refused with %s', async (message, user, cluster) => {
  await expect(setUp(user, cluster).then(({ ask }) => ask())).rejects.toMatchObject({
    code: 'invalid-kubeconfig',
    where: 'context a',
    message: expect.stringMatching(message),
  });
});

it.each([
  ['gcp', /plugin gke-gcloud-auth-plugin, and/],
  ['azure', /plugin kubelogin, and/],
  ['openstack', /an exec plugin/],
])('auth-provider %s is refused, and its successor named', async (name, help) => {
  await expect(setUp(provider(name))).rejects.toMatchObject({
    code: 'invalid-kubeconfig',
    where: 'context a',
    message: `auth-provider ${name} is not supported`,
    help: expect.stringMatching(help),
  });
});

it('an oidc id-token is used until it expires, and then the way out is named', async () => {
  const withToken = (exp: number) => {
    const token = `e30.${Buffer.from(JSON.stringify({ exp })).toString('base64url')}.x`;
    return setUp({ 'auth-provider': { name: 'oidc', config: { 'id-token': token, 'refresh-token': 'r' } } });
  };
  expect((await (await withToken(9e9)).ask()).token).toMatch(/^e30\./);
  await expect((await withToken(1)).ask()).rejects.toMatchObject({
    code: 'invalid-kubeconfig',
    where: 'context a',
    help: expect.stringContaining('kubectl version'),
  });
});

it('an expired oidc id-token is renewed once, and the new tokens are saved for kubectl', async () => {
  const issuer = 'https://issuer.invalid';
  const encode = (part: object) => Buffer.from(JSON.stringify(part)).toString('base64url');
  const tokenUntil = (exp: number) =>
    `${encode({ alg: 'RS256' })}.${encode({ iss: issuer, aud: 'me', sub: 'ann', iat: 1, exp })}.eA`;
  const token = tokenUntil(9e9);
  const used: unknown[] = [];
  vi.stubGlobal('fetch', async (url: string, { body }: RequestInit) => {
    if (url.includes('.well-known')) return Response.json({ issuer, token_endpoint: `${issuer}/token` });
    used.push((body as URLSearchParams).get('refresh_token'));
    return Response.json({
      token_type: 'bearer',
      access_token: 'a',
      id_token: token,
      refresh_token: 'second',
      expires_in: 3600,
    });
  });
  onTestFinished(() => void vi.unstubAllGlobals());
  const config = { 'idp-issuer-url': issuer, 'client-id': 'me', 'id-token': tokenUntil(1), 'refresh-token': 'first' };
  const { ask, kubeconfig } = await setUp({ 'auth-provider': { name: 'oidc', config } });
  const before = readFileSync(kubeconfig, 'utf8');
  expect([...(await Promise.all([ask(), ask()])), await ask()]).toMatchObject([{ token }, { token }, { token }]);
  expect(used).toEqual(['first']);
  expect(readFileSync(kubeconfig, 'utf8')).toBe(before.replace(tokenUntil(1), token).replace('"first"', '"second"'));
});

describe('a credential plugin', () => {
  it('runs once for all requests, and is told of the cluster only if it asks', async () => {
    const { ask, runs } = await setUp(plugin([{ token: 'one' }]));
    expect([...(await Promise.all([ask(), ask()])), await ask()].map(({ token }) => token)).toEqual([
      'one',
      'one',
      'one',
    ]);
    expect(runs()).toEqual([{ apiVersion, kind: 'ExecCredential', spec: { interactive: false } }]);

    const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'x' } }];
    const curious = await setUp(plugin([{ token: 'one' }], { provideClusterInfo: true }), { extensions });
    await curious.ask();
    expect(curious.runs()[0].spec.cluster).toEqual({
      server: curious.server,
      'certificate-authority-data': btoa(authority.cert),
      config: { audience: 'x' },
    });
  });

  it('runs again when its answer has expired, or is refused', async () => {
    const expired = { token: 'old', expirationTimestamp: '2001-01-01T00:00:00Z' };
    const { ask, runs } = await setUp(plugin([expired, { token: 'revoked' }, { token: 'new' }]));
    expect(await ask()).toMatchObject({ token: 'old' });
    expect(await Promise.all([ask(), ask()])).toMatchObject([{ token: 'new' }, { token: 'new' }]);
    expect(runs()).toHaveLength(3);
  });

  it('gets one more chance for each request, and no more', async () => {
    const { ask, runs } = await setUp(plugin([{ token: 'revoked' }]));
    await expect(ask()).rejects.toMatchObject({ status: { code: 401 } });
    expect(runs()).toHaveLength(2);
  });

  it('may give a client certificate', async () => {
    const { ask } = await setUp(plugin([{ clientCertificateData: mine.cert, clientKeyData: mine.key }]));
    expect(await ask()).toEqual({ certified: true });
  });

  it('gives way to a token of the same user', async () => {
    const { ask, runs } = await setUp({ ...plugin([{ token: 'one' }]), token: 'fixed' });
    expect([(await ask()).token, runs()]).toEqual(['fixed', []]);
  });

  it('fails without its output being quoted, and is then tried afresh', async () => {
    const { ask } = await setUp(plugin([{ print: 'hunter2' }, { token: 'one' }]));
    await expect(ask()).rejects.toThrow(/^cannot get credentials: \S+ printed no ExecCredential [\w ,]+$/);
    expect(await ask()).toMatchObject({ token: 'one' });
  });

  it.each([
    [{ command: 'no-such-plugin', installHint: 'Install it.' }, 'cannot find no-such-plugin\nInstall it.'],
    [{ interactiveMode: 'Always' }, 'needs a terminal'],
  ])('that cannot run says why: %j', async (more, message) => {
    await expect((await setUp(plugin([], more))).ask()).rejects.toThrow(message);
  });

  it('is heard on stderr, and does not wait on a pipe', async () => {
    const { kubeconfig } = await setUp(plugin([{ fail: 'Log in first.' }]));
    const stderr = await new Promise((resolve) =>
      execFile(process.execPath, [CLI, 'doctor', '--kubeconfig', kubeconfig], (_error, _out, text) => resolve(text)),
    );
    expect(stderr).toMatch(/^Log in first\.\n.*invalid-kubeconfig.*ended with code 3/);
  });
});

describe('a proxy', () => {
  const far = { server: `https://${NAME}:6443` };
  const tunnel = (socket: Duplex, port: number) =>
    socket
      .on('error', () => {})
      .pipe(connectTcp(port, '127.0.0.1').on('error', () => {}))
      .pipe(socket);

  it('is taken from HTTPS_PROXY', async () => {
    const proxy = createHttpServer();
    vi.stubEnv('HTTPS_PROXY', `127.0.0.1:${await listen(proxy)}`);
    const { ask, port } = await setUp({ token: 'one', ...certified }, far);
    const answer = ask();
    const [request, socket] = await once(proxy, 'connect');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    tunnel(socket, port);
    expect([request.url, await answer]).toEqual([`${NAME}:6443`, { token: 'one', certified: true }]);
  });

  /** Whatever it is asked for, it leads to the loopback port `to`. */
  async function startProxy(scheme: string, tls = pair) {
    const proxy = { url: '', to: 0, asked: [] as string[], handshakes: [] as object[] };
    const socks = createTcpServer(async (socket) => {
      await once(socket, 'data');
      socket.write(Buffer.from([5, 0]));
      const [request] = await once(socket, 'data');
      const host = request[3] === 3 ? request.subarray(5, -2).toString() : 'address';
      proxy.asked.push(`${host}:${request.readUInt16BE(request.length - 2)}`);
      socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      tunnel(socket, proxy.to);
    });
    const web: Server =
      scheme === 'https' ? createServer({ ...tls, requestCert: true, rejectUnauthorized: false }) : createHttpServer();
    web.on('secureConnection', (socket: TLSSocket) =>
      proxy.handshakes.push({ name: socket.servername, client: socket.getPeerCertificate().subject }),
    );
    web.on('connect', ({ url }, socket) => {
      proxy.asked.push(url);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      tunnel(socket, proxy.to);
    });
    const port = await listen(scheme === 'socks5' ? socks : web);
    proxy.url = `${scheme}://${scheme === 'https' ? 'localhost' : '127.0.0.1'}:${port}`;
    return proxy;
  }

  it('may be written without a scheme', async () => {
    const proxy = await startProxy('http');
    const { ask, port } = await setUp({ token: 'one' }, { ...far, 'proxy-url': new URL(proxy.url).host });
    proxy.to = port;
    expect(await ask()).toMatchObject({ token: 'one' });
  });

  describe.each(['http', 'socks5'])('that speaks %s', (scheme) => {
    async function through(user: object, cluster = {}, shown = pair) {
      const proxy = await startProxy(scheme);
      const { ask, port } = await setUp(user, { ...far, 'proxy-url': proxy.url, ...cluster }, shown);
      proxy.to = port;
      return { ask, proxy };
    }

    it('carries TLS with a client certificate, resolves the name itself, and is asked once', async () => {
      const { ask, proxy } = await through({ token: 'one', ...certified }, { server: `https://${NAME}` });
      for (let call = 0; call < 3; call++) expect(await ask()).toEqual({ token: 'one', certified: true });
      expect(proxy.asked).toEqual([`${NAME}:443`]);
    });

    it('leaves the server to be verified by its CA and name', async () => {
      const reach = async (cluster: object, shown = pair) => (await through({}, cluster, shown)).ask();
      const wrongCa = { 'certificate-authority-data': btoa((await issueAuthority('other')).cert) };
      await expect(reach(wrongCa)).rejects.toThrow(/^cannot reach .* certificate/);
      await expect(reach({ 'tls-server-name': 'other.invalid' })).rejects.toThrow(/other.invalid.* is not in the cert/);
      await reach({ server: 'https://other.invalid', 'tls-server-name': NAME });
      await reach({ 'certificate-authority': undefined, 'insecure-skip-tls-verify': true });
      await reach({ server: 'https://127.0.0.1:6443' });
      const local = await issueCertificate(authority, ['localhost']);
      await expect(reach({ server: 'https://127.0.0.1:6443' }, local)).rejects.toThrow(/127.0.0.1 is not in the cert/);
    });

    it('is asked for an IPv6 address', async () => {
      const { ask, proxy } = await through({}, { server: 'https://[::1]:6443' });
      await ask();
      expect(proxy.asked).toEqual([scheme === 'http' ? '[::1]:6443' : 'address:6443']);
    });

    it('carries plain HTTP', async () => {
      const { ask, proxy } = await through({}, { server: `http://${NAME}` });
      proxy.to = await listen(createHttpServer(({ headers }, response) => response.end(JSON.stringify(headers.host))));
      expect([await ask(), await ask(), proxy.asked]).toEqual([NAME, NAME, [`${NAME}:80`]]);
    });

    it("does not turn a key that is not the certificate's into a crash", async () => {
      const { ask } = await through({ ...certified, 'client-key-data': btoa(pair.key) });
      await expect(ask()).rejects.toThrow(/key values mismatch/);
    });

    it('and never answers is given up on', async () => {
      const port = await listen(createTcpServer((socket) => socket.resume()));
      const { ask } = await setUp({}, { ...far, 'proxy-url': `${scheme}://127.0.0.1:${port}` });
      await expect(ask(200)).rejects.toThrow(/^cannot reach .* no answer in 0.2 s/);
    });
  });

  it("that speaks https is verified by Node's CAs, and gets none of the cluster's TLS settings", async () => {
    const proxy = await startProxy('https', await issueCertificate(authority, ['localhost']));
    const { ask, dir, kubeconfig } = await setUp(certified, {
      ...far,
      'proxy-url': proxy.url,
      'tls-server-name': NAME,
    });
    await expect(ask()).rejects.toThrow(/^cannot reach .* certificate/);
    expect(proxy.asked).toEqual([]);

    const reached = vi.fn<() => void>();
    const strict = createServer({ ...pair, ca: authority.cert, requestCert: true }, (_request, response) => {
      reached();
      response.writeHead(403).end();
    });
    proxy.to = await listen(strict);
    const env = { ...process.env, NODE_EXTRA_CA_CERTS: join(dir, 'ca.crt') };
    await once(execFile(process.execPath, [CLI, 'doctor', '--kubeconfig', kubeconfig], { env }), 'close');
    expect(reached).toHaveBeenCalled();
    expect(proxy.handshakes.at(-1)).toEqual({ name: 'localhost', client: undefined });
  });

  it.each([
    ['', ['a.test', '192.0.2.1'], ['localhost', '127.9.0.1:6443', '[::1]']],
    ['*', [], ['a.test', '192.0.2.1']],
    ['x, A.test,', ['ba.test', 'b.test.'], ['a.test', 'b.a.test:6443']],
    ['.a.test,*.b.test', ['a.test', 'b.test'], ['x.a.test', 'x.b.test']],
    ['a.test:443,192.0.2.1:6443', ['a.test:6443', '192.0.2.1'], ['a.test', '192.0.2.1:6443']],
    ['192.0.2.0/25,2.200,192.0.2.0/99,192.0.2.0/', ['192.0.2.200'], ['192.0.2.1']],
    ['2001:db8::/64,[2001:db8:1::1]:443', ['[2001:db8:1::2]'], ['[2001:db8::5]', '[2001:db8:1::1]']],
  ])('is passed by as NO_PROXY=%s says', (rules, proxied, direct) => {
    vi.stubEnv('https_proxy', 'http://proxy.invalid').stubEnv('NO_PROXY', rules);
    expect([...proxied, ...direct].filter((host) => proxyFor(`https://${host}`, undefined))).toEqual(proxied);
  });

  it("of the cluster's own always counts, and a bad address is not quoted", () => {
    vi.stubEnv('NO_PROXY', '*').stubEnv('HTTPS_PROXY', 'http://other.invalid');
    expect(proxyFor('https://localhost', 'http://own.invalid')).toBe('http://own.invalid');
    expect(() => proxyFor('https://localhost', 'ftp://me:hunter2@own.invalid')).toThrow(
      /^the cluster's proxy-url is not a proxy's address$/,
    );
  });
});
