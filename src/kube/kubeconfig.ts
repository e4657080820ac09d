import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { CrdshiftError, messageOf } from '../errors.js';
import { isObject } from '../json/value.js';
import { parseYamlDocuments } from '../yaml/text.js';
import { podAccess, type Access } from './access.js';
import { contextAccess } from './context.js';
import type { Cluster, User } from './entries.js';

/** Which cluster to talk to. Both mean what they mean to kubectl. */
export interface ClusterOptions {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
}

/** One file. Only the entries in use are checked. */
interface Kubeconfig {
  readonly current: string | undefined;
  readonly clusters: readonly { name: string; cluster?: Cluster }[];
  readonly users: readonly { name: string; user?: User }[];
  readonly contexts: readonly { name: string; context?: { cluster?: string; user?: string; namespace?: string } }[];
}

/** Looks where kubectl does: the given file, the files in KUBECONFIG, ~/.kube/config, then a pod's ServiceAccount. */
export async function findAccess({ kubeconfig, context }: ClusterOptions): Promise<Access> {
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST, KUBERNETES_SERVICE_PORT } = process.env;
  const candidates = (KUBECONFIG || join(home(), '.kube', 'config')).split(delimiter);
  const files = kubeconfig ? [kubeconfig] : candidates.filter((file) => existsSync(file));
  if (files.length > 0) return select(await Promise.all(files.map(readKubeconfig)), context, files.join(', '));
  if (KUBERNETES_SERVICE_HOST && !context) return podAccess(KUBERNETES_SERVICE_HOST, KUBERNETES_SERVICE_PORT);
  throw new CrdshiftError('invalid-kubeconfig', 'found no kubeconfig', {
    where: candidates.join(', '),
    help: 'pass --kubeconfig FILE, or set KUBECONFIG',
  });
}

/** A container's user may have neither HOME nor an entry in /etc/passwd. */
function home(): string {
  try {
    return homedir();
  } catch {
    return '/';
  }
}

async function readKubeconfig(file: string): Promise<Kubeconfig> {
  try {
    const bytes = await readFile(file);
    const [root = {}] = parseYamlDocuments(new TextDecoder(bytes[0] === 0xff ? 'utf-16le' : 'utf-8').decode(bytes));
    if (!isObject(root)) throw new Error('it is not a map');
    const listOf = (key: string): never[] => {
      const entries = root[key] ?? [];
      if (!Array.isArray(entries) || !entries.every(isObject)) throw new Error(`${key} is not a list of maps`);
      return entries as never[];
    };
    const current = root['current-context'] as string | undefined;
    const config = { current, clusters: listOf('clusters'), users: listOf('users'), contexts: listOf('contexts') };
    resolvePaths(config, dirname(file));
    return config;
  } catch (error) {
    const place = error instanceof CrdshiftError && error.where ? ` (${error.where})` : '';
    throw new CrdshiftError('invalid-kubeconfig', `cannot read the kubeconfig: ${messageOf(error)}${place}`, {
      where: file,
      help: 'try the same file with `kubectl config view --kubeconfig FILE`',
    });
  }
}

function resolvePaths({ clusters, users }: Kubeconfig, dir: string): void {
  const anchor = <K extends string>(entry: Partial<Record<K, string>> | undefined, ...keys: K[]): void => {
    for (const key of keys) if (entry?.[key]) entry[key] = resolve(dir, entry[key]);
  };
  for (const { cluster } of clusters) anchor(cluster, 'certificate-authority');
  for (const { user } of users) {
    anchor(user, 'client-certificate', 'client-key', 'tokenFile');
    // A bare name is looked for on PATH.
    if (user?.exec?.command && user.exec.command !== basename(user.exec.command)) anchor(user.exec, 'command');
  }
}

/** Of each name, the first file's entry counts. */
function select(configs: readonly Kubeconfig[], chosen: string | undefined, where: string): Promise<Access> {
  const name = chosen || configs.find(({ current }) => current)?.current;
  const contexts = configs.flatMap((config) => config.contexts);
  const context = contexts.find((each) => each.name === name)?.context;
  if (!name || !context) {
    const known = contexts.map((each) => each.name).join(', ');
    throw new CrdshiftError('invalid-kubeconfig', name ? `there is no context ${name}` : 'no context is current', {
      where,
      help: known ? `pass --context with one of: ${known}` : 'add one with `kubectl config set-context`',
    });
  }
  const cluster = configs.flatMap(({ clusters }) => clusters).find((each) => each.name === context.cluster)?.cluster;
  if (!cluster || !/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server)) {
    throw new CrdshiftError('invalid-kubeconfig', `context ${name} names no cluster with a server URL`, {
      where,
      help: `give ${context.cluster ? `cluster ${context.cluster}` : 'it a cluster with'} a server such as https://HOST:6443`,
    });
  }
  const user = configs.flatMap(({ users }) => users).find((each) => each.name === context.user)?.user ?? {};
  return contextAccess({ name, namespace: context.namespace || undefined, cluster, user });
}
