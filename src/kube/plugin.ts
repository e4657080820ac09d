import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import type { Cluster } from '@kubernetes/client-node';
import { stringifyJson } from '../json/text.js';
import { setToken, type Authorize } from './access.js';

export interface ExecPlugin {
  apiVersion: string;
  command: string;
  args?: string[];
  env?: { name: string; value: string }[];
  installHint?: string;
  provideClusterInfo?: boolean;
  interactiveMode?: 'Never' | 'IfAvailable' | 'Always';
}

export interface KubeCluster extends Cluster {
  readonly extensions?: { name: string; extension: unknown }[];
}

interface Credential {
  readonly token?: string;
  readonly clientCertificateData?: string;
  readonly clientKeyData?: string;
  readonly expirationTimestamp?: string;
}

/**
 * Runs a credential plugin as kubectl does: once for all requests, and again when its answer expires or is refused.
 * client-node's runner sets no KUBERNETES_EXEC_INFO, cannot prompt, and keeps a refused token.
 */
export function pluginCredentials(plugin: ExecPlugin, cluster: KubeCluster): Authorize {
  let latest: { credential: Promise<Credential>; expires: number } | undefined;
  return async (options) => {
    if (!latest || Date.now() >= latest.expires) latest = { credential: ask(plugin, cluster), expires: Infinity };
    const used = latest;
    const discard = (): void => {
      used.expires = 0;
    };
    try {
      const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp } = await used.credential;
      if (expirationTimestamp) used.expires = Math.min(used.expires, Date.parse(expirationTimestamp));
      if (token) setToken(options, token);
      if (cert) Object.assign(options, { cert, key });
      return discard;
    } catch (error) {
      discard();
      throw error;
    }
  };
}

async function ask(plugin: ExecPlugin, cluster: KubeCluster): Promise<Credential> {
  const { apiVersion, command, interactiveMode, provideClusterInfo } = plugin;
  const interactive = interactiveMode !== 'Never' && isatty(0);
  if (interactiveMode === 'Always' && !interactive) throw new Error(`${command} needs a terminal, and there is none`);
  const spec = { interactive, cluster: provideClusterInfo ? await clusterInfo(cluster) : undefined };
  const output = await run(plugin, interactive, { apiVersion, kind: 'ExecCredential', spec });

  let credential: Credential | undefined;
  try {
    credential = (JSON.parse(output) as { status?: Credential }).status;
  } catch {
    // The parser's message quotes the output, which may be a secret.
  }
  if (credential?.token || (credential?.clientCertificateData && credential.clientKeyData)) return credential;
  throw new Error(`${command} printed no ExecCredential with a token, or with a certificate and its key`);
}

async function clusterInfo(cluster: KubeCluster): Promise<object> {
  return {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.skipTLSVerify || undefined,
    'certificate-authority-data': cluster.caData || (cluster.caFile && (await readFile(cluster.caFile, 'base64'))),
    'proxy-url': cluster.proxyUrl,
    config: cluster.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
}

async function run(
  { command, args, env, installHint }: ExecPlugin,
  interactive: boolean,
  info: object,
): Promise<string> {
  const own = Object.fromEntries((env ?? []).map(({ name, value }) => [name, value]));
  const child = spawn(command, args ?? [], {
    env: { ...process.env, ...own, KUBERNETES_EXEC_INFO: stringifyJson(info) },
    // It may prompt, or show an address at which to log in.
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
  });
  const [output] = await Promise.all([text(child.stdout), once(child, 'close')]).catch((cause: unknown) => {
    const isMissing = (cause as NodeJS.ErrnoException).code === 'ENOENT';
    throw isMissing ? new Error(`cannot find ${command}\n${installHint ?? ''}`, { cause }) : cause;
  });
  if (child.exitCode !== 0) throw new Error(`${command} ended with ${child.signalCode ?? `code ${child.exitCode}`}`);
  return output;
}
