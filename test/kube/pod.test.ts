import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import type * as Access from '../../src/kube/access.js';
import { connect } from '../../src/kube/client.js';
import { issueAuthority, issueCertificate } from '../../src/pki/issue.js';
import { folder } from '../support/server.js';

const pod = vi.hoisted(() => ({ serviceAccount: '', loadedClientNode: false }));

vi.mock('@kubernetes/client-node', (original) => {
  pod.loadedClientNode = true;
  return original();
});
vi.mock('../../src/kube/access.js', async (original) => {
  const access = await original<typeof Access>();
  return { ...access, podAccess: (host: string, port: string) => access.podAccess(host, port, pod.serviceAccount) };
});

test('client-node is loaded for the first kubeconfig, and never in a pod', async () => {
  const authority = await issueAuthority('test');
  const server = createServer(await issueCertificate(authority, ['127.0.0.1']), ({ headers }, response) =>
    response.end(JSON.stringify(headers.authorization)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void (server.close(), vi.unstubAllEnvs()));
  pod.serviceAccount = folder({ namespace: 'hooks', 'ca.crt': authority.cert, token: 'mine', empty: '' });
  vi.stubEnv('KUBECONFIG', join(pod.serviceAccount, 'absent'))
    .stubEnv('KUBERNETES_SERVICE_HOST', '127.0.0.1')
    .stubEnv('KUBERNETES_SERVICE_PORT', String((server.address() as AddressInfo).port));

  await import('../../src/cli/serve.js');
  await import('../../src/attach/attach.js');
  await import('../../src/testing/index.js');
  const client = await connect();
  expect(await client.get('/x')).toBe('Bearer mine');
  client.close();
  expect(pod.loadedClientNode).toBe(false);

  await expect(connect({ kubeconfig: join(pod.serviceAccount, 'empty') })).rejects.toThrow('no context is current');
  expect(pod.loadedClientNode).toBe(true);
});
