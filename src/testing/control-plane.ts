import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { get } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeConfig } from '@kubernetes/client-node';
import { newKubeConfig } from '../kube/client-node.js';
import { requireBinary } from './binaries.js';
import { Daemon, freePort, retryingPortRaces } from './daemon.js';

export interface ControlPlaneOptions {
  /** More flags for kube-apiserver, such as `--feature-gates=…`. They follow the built-in ones. */
  readonly flags?: readonly string[];
}

export interface ApiServer {
  readonly url: string;
  /** The path of an administrator's kubeconfig for this apiserver. */
  readonly kubeconfig: string;
  /** The PEM certificate that clients must trust. */
  readonly ca: string;
  /** The administrator's bearer token. */
  readonly token: string;
  /** The same kubeconfig, loaded by @kubernetes/client-node. */
  loadKubeConfig(): Promise<KubeConfig>;
  /** Ends the apiserver at once, as a crash would. The data stays. */
  kill(): Promise<void>;
  /** Kills the apiserver if it runs, and starts it at the same address. */
  restart(): Promise<void>;
}

export interface ControlPlane extends ApiServer {
  readonly etcdUrl: string;
  /** Starts another apiserver on the same etcd. It takes the first one's flags unless it is given its own. */
  addApiServer(options?: ControlPlaneOptions): Promise<ApiServer>;
  /** Ends every process and deletes the data. */
  stop(): Promise<void>;
}

/** What the apiservers of one control plane share. */
interface SharedState {
  readonly dir: string;
  readonly ca: string;
  readonly token: string;
  readonly etcd: Daemon;
  readonly etcdUrl: string;
  readonly daemons: Daemon[];
}

const START_TIMEOUT = 120_000;

/**
 * Starts a real etcd and kube-apiserver on free loopback ports, and waits until they serve.
 * There are no controllers and no nodes. The programs come from `KUBEBUILDER_ASSETS` or PATH,
 * and end with this process even if `stop` is never called. Linux and macOS only.
 *
 * ```ts
 * const plane = await startControlPlane();
 * execFileSync('kubectl', ['--kubeconfig', plane.kubeconfig, 'apply', '-f', 'crd.yaml']);
 * await plane.stop();
 * ```
 */
export function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  return retryingPortRaces(async () => {
    const etcdProgram = requireBinary('etcd');
    const dir = await mkdtemp(join(tmpdir(), 'crdshift-control-plane-'));
    const daemons: Daemon[] = [];
    const stop = async (): Promise<void> => {
      await Promise.all(daemons.map((daemon) => daemon.kill()));
      await rm(dir, { recursive: true, force: true });
    };
    try {
      const etcdUrl = `http://127.0.0.1:${await freePort()}`;
      const etcd = new Daemon(etcdProgram, etcdFlags(dir, etcdUrl), join(dir, 'etcd.log'));
      daemons.push(etcd);
      const shared = { dir, etcd, etcdUrl, daemons, ...(await writeCredentials(dir)) };
      const addApiServer = (own = options): Promise<ApiServer> => retryingPortRaces(() => startApiServer(shared, own));
      return { ...(await startApiServer(shared, options)), etcdUrl, addApiServer, stop };
    } catch (error) {
      await stop();
      throw error;
    }
  });
}

function etcdFlags(dir: string, url: string): string[] {
  return [
    `--data-dir=${join(dir, 'etcd')}`,
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    '--listen-peer-urls=http://127.0.0.1:0',
    '--unsafe-no-fsync',
  ];
}

async function writeCredentials(dir: string): Promise<{ ca: string; token: string }> {
  const { issueAuthority, issueCertificate } = await import('../pki/issue.js');
  const authority = await issueAuthority('control plane');
  const { cert, key } = await issueCertificate(authority, ['localhost', '127.0.0.1']);
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const token = randomBytes(16).toString('hex');
  await writeFile(join(dir, 'tls.crt'), cert);
  await writeFile(join(dir, 'tls.key'), key);
  await writeFile(join(dir, 'accounts.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
  await writeFile(join(dir, 'tokens.csv'), `${token},admin,admin,system:masters\n`);
  return { ca: authority.cert, token };
}

async function startApiServer(shared: SharedState, { flags = [] }: ControlPlaneOptions): Promise<ApiServer> {
  const { dir, ca, token } = shared;
  const program = requireBinary('kube-apiserver');
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  const kubeconfig = join(dir, `kubeconfig-${port}`);
  await writeFile(kubeconfig, kubeconfigFor(url, shared), { mode: 0o600 });

  let daemon: Daemon | undefined;
  const kill = async (): Promise<void> => daemon?.kill();
  const restart = async (): Promise<void> => {
    await kill();
    daemon = new Daemon(program, [...apiServerFlags(shared, port), ...flags], join(dir, `apiserver-${port}.log`));
    shared.daemons.push(daemon);
    await untilReady(daemon, url, shared);
  };
  const loadKubeConfig = async (): Promise<KubeConfig> => {
    const config = await newKubeConfig();
    config.loadFromFile(kubeconfig);
    return config;
  };
  await restart();
  return { url, kubeconfig, ca, token, loadKubeConfig, kill, restart };
}

function apiServerFlags({ dir, etcdUrl }: SharedState, port: number): string[] {
  return [
    `--etcd-servers=${etcdUrl}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    `--secure-port=${port}`,
    `--tls-cert-file=${join(dir, 'tls.crt')}`,
    `--tls-private-key-file=${join(dir, 'tls.key')}`,
    '--endpoint-reconciler-type=none',
    // The apiserver dials a Service at its cluster IP, so in this range a local process can stand behind one.
    '--service-cluster-ip-range=127.0.100.0/24',
    '--service-account-issuer=https://kubernetes.default.svc',
    `--service-account-key-file=${join(dir, 'accounts.key')}`,
    `--service-account-signing-key-file=${join(dir, 'accounts.key')}`,
    `--token-auth-file=${join(dir, 'tokens.csv')}`,
    '--authorization-mode=RBAC',
  ];
}

function kubeconfigFor(server: string, { ca, token }: SharedState): string {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'local',
    clusters: [{ name: 'local', cluster: { server, 'certificate-authority-data': btoa(ca) } }],
    users: [{ name: 'admin', user: { token } }],
    contexts: [{ name: 'local', context: { cluster: 'local', user: 'admin', namespace: 'default' } }],
  });
}

async function untilReady(apiServer: Daemon, url: string, { etcd, ca, token }: SharedState): Promise<void> {
  const options = { ca, headers: { authorization: `Bearer ${token}` }, agent: false };
  const answers = (path: string): Promise<boolean> =>
    new Promise((resolve) => {
      get(url + path, { ...options, signal: AbortSignal.timeout(5000) })
        .on('response', (response) => resolve(response.resume().statusCode === 200))
        .on('error', () => resolve(false));
    });

  for (const deadline = Date.now() + START_TIMEOUT; Date.now() < deadline; await sleep(100)) {
    const ready = (await answers('/readyz')) && (await answers('/api/v1/namespaces/default'));
    for (const daemon of [etcd, apiServer]) if (!daemon.running) throw daemon.failure('ended while starting');
    if (ready) return;
  }
  throw apiServer.failure(`was not ready after ${START_TIMEOUT / 1000} s`);
}
