import { readFile } from 'node:fs/promises';
import type { Agent } from 'node:http';
import type { RequestOptions } from 'node:https';
import { isIPv6 } from 'node:net';
import { join } from 'node:path';
import { CrdshiftError, messageOf } from '../errors.js';

/** Where an apiserver is, and how to authenticate to it. */
export interface Access {
  readonly server: string;
  readonly namespace: string | undefined;
  /** Where this came from, for messages. */
  readonly origin: string;
  /** Makes an agent that goes through the proxy, if there is one. */
  readonly proxyAgent?: (() => Agent) | undefined;
  /** Adds the CA and the credentials as they are now. */
  readonly authorize: Authorize;
}

/** Adds credentials to a request. If they can be renewed after a 401, it returns a function that discards them. */
export type Authorize = (options: RequestOptions) => Promise<(() => void) | void>;

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** A pod's ServiceAccount. */
export async function podAccess(host: string, port: string = '443', dir: string = SERVICE_ACCOUNT): Promise<Access> {
  const read = async (file: string): Promise<string> => (await readFile(join(dir, file), 'utf8')).trim();
  const namespace = await read('namespace').catch((cause: unknown) => {
    throw new CrdshiftError('invalid-kubeconfig', `cannot read the pod's ServiceAccount: ${messageOf(cause)}`, {
      where: dir,
      help: 'set automountServiceAccountToken: true in the pod, or pass --kubeconfig FILE',
      cause,
    });
  });
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    namespace,
    origin: dir,
    // The kubelet replaces both files before they expire.
    async authorize(options) {
      options.ca = await read('ca.crt');
      setToken(options, await read('token'));
    },
  };
}

export function setToken(options: RequestOptions, token: string): void {
  Object.assign((options.headers ??= {}), { Authorization: `Bearer ${token}` });
}
