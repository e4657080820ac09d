// Why src/kube does some things itself. Each test shows where client-node differs from what docs/connecting.md
// promises. When one fails after an upgrade, our code for that case can go.
import { readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { expect, onTestFinished, test, vi } from 'vitest';
import { folder } from '../support/server.js';

function textOf(user: object, cluster = {}) {
  return JSON.stringify({
    'current-context': 'a',
    contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
    clusters: [{ name: 'a', cluster: { server: 'https://cluster.invalid', ...cluster } }],
    users: [{ name: 'a', user }],
  });
}

function load(user: object, cluster = {}) {
  const config = new KubeConfig();
  config.loadFromString(textOf(user, cluster));
  return config;
}

async function optionsOf(config: KubeConfig) {
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  return options;
}

test('it cannot merge files that repeat a name', () => {
  expect(() => load({}).mergeConfig(load({}))).toThrow('Duplicate');
});

test('it does not read UTF-16, and quotes the text around a syntax error', () => {
  const dir = folder({ config: Buffer.from(`\ufeff${textOf({})}`, 'utf16le') });
  expect(() => new KubeConfig().loadFromFile(join(dir, 'config'))).toThrow();
  expect(() => new KubeConfig().loadFromString('users: [{ token: hunter2')).toThrow('hunter2');
});

test('it ignores tokenFile, and impersonates only by name', async () => {
  const tokenFile = join(folder({ token: 'one' }), 'token');
  const { headers } = await optionsOf(load({ tokenFile, as: 'ann', 'as-uid': '7', 'as-groups': ['a'] }));
  expect(headers).toEqual({ 'Impersonate-User': 'ann' });
});

test('it refuses plain HTTP', async () => {
  await expect(optionsOf(load({}, { server: 'http://cluster.invalid' }))).rejects.toThrow('HTTP protocol');
});

test('it ignores HTTPS_PROXY, and makes a new agent for each request', async () => {
  vi.stubEnv('HTTPS_PROXY', 'http://proxy.invalid');
  onTestFinished(() => void vi.unstubAllEnvs());
  const config = load({});
  const { agent } = await optionsOf(config);
  expect(agent?.constructor.name).toBe('Agent');
  expect((await optionsOf(config)).agent).not.toBe(agent);
});

test('it runs a plugin for each request if the answer has no expiry, and tells it nothing', async () => {
  const log = join(folder({ log: '' }), 'log');
  const script = `require('fs').appendFileSync(process.argv[1], process.env.KUBERNETES_EXEC_INFO ?? 'nothing ');
    console.log('{"status":{"token":"one"}}')`;
  const config = load({ exec: { command: process.execPath, args: ['-e', script, log] } });
  await optionsOf(config);
  await optionsOf(config);
  expect(readFileSync(log, 'utf8')).toBe('nothing nothing ');
});

test("it cannot renew an oidc token while the issuer's URL is text", async () => {
  const config = {
    'id-token': 'e30.eyJleHAiOjF9.eA',
    'refresh-token': 'r',
    'client-id': 'c',
    'idp-issuer-url': 'https://issuer.invalid',
  };
  await expect(optionsOf(load({ 'auth-provider': { name: 'oidc', config } }))).rejects.toThrow('instance of URL');
});
