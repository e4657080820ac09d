import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text as readText } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { stringifyJson } from '../json/text.js';
import { setToken, type Authorize } from './access.js';
import type { Plugin } from './entries.js';

interface Credential {
  readonly token?: string;
  readonly clientCertificateData?: string;
  readonly clientKeyData?: string;
  readonly expirationTimestamp?: string;
}

/** Runs a credential plugin as kubectl does: once for all requests, and again when its answer expires or is refused. */
export function pluginCredentials(plugin: Plugin, describeCluster: () => Promise<object>): Authorize {
  let latest: { credential: Promise<Credential>; expires: number } | undefined;
  return async (options) => {
    if (!latest || Date.now() >= latest.expires)
      latest = { credential: ask(plugin, describeCluster), expires: Infinity };
    const used = latest;
    const discard = (): void => void (used.expires = 0);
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

async function ask(plugin: Plugin, describeCluster: () => Promise<object>): Promise<Credential> {
  const { apiVersion, command, interactiveMode, provideClusterInfo } = plugin;
  const interactive = interactiveMode !== 'Never' && isatty(0);
  if (interactiveMode === 'Always' && !interactive) throw new Error(`${command} needs a terminal, and there is none`);
  const cluster = provideClusterInfo ? await describeCluster() : undefined;
  const output = await run(plugin, interactive, { apiVersion, kind: 'ExecCredential', spec: { interactive, cluster } });

  let credential: Credential | undefined;
  try {
    credential = (JSON.parse(output) as { status?: Credential }).status;
  } catch {
    // The parser's message quotes the output, which may be a secret.
  }
  if (credential?.token || (credential?.clientCertificateData && credential.clientKeyData)) return credential;
  throw new Error(`${command} printed no ExecCredential with a token, or with a certificate and its key`);
}

async function run({ command, args, env, installHint }: Plugin, interactive: boolean, info: object): Promise<string> {
  const own = Object.fromEntries((env ?? []).map(({ name, value }) => [name, value]));
  const child = spawn(command, args ?? [], {
    env: { ...process.env, ...own, KUBERNETES_EXEC_INFO: stringifyJson(info) },
    // It may prompt, or show an address at which to log in.
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
  });
  const [output] = await Promise.all([readText(child.stdout), once(child, 'close')]).catch((cause: unknown) => {
    const isMissing = (cause as NodeJS.ErrnoException).code === 'ENOENT';
    throw isMissing ? new Error(`cannot find ${command}\n${installHint ?? ''}`, { cause }) : cause;
  });
  if (child.exitCode !== 0) throw new Error(`${command} ended with ${child.signalCode ?? `code ${child.exitCode}`}`);
  return output;
}
