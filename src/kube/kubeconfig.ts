import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';
import { CrdshiftError, messageOf } from '../errors.js';
import { readText } from '../files/text.js';
import { stringifyJson } from '../json/text.js';
import { isObject, type JsonObject } from '../json/value.js';
import { parseYamlDocuments } from '../yaml/text.js';
import { podAccess, type Access } from './access.js';
import { newKubeConfig } from './client-node.js';
import { contextAccess, type KubeUser } from './context.js';
import type { KubeCluster } from './plugin.js';

/** Which cluster to talk to. Both mean what they mean to kubectl. */
export interface ClusterOptions {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
}

interface KubeconfigFile extends Pick<KubeConfig, 'currentContext' | 'contexts'> {
  readonly clusters: readonly KubeCluster[];
  readonly users: readonly KubeUser[];
  /** These also have the contexts with no cluster and the clusters with no server, which client-node drops. */
  readonly contextNames: readonly unknown[];
  readonly clusterNames: readonly unknown[];
}

/** Looks where kubectl does: the given file, the files in KUBECONFIG, ~/.kube/config, then a pod's ServiceAccount. */
export async function findAccess({ kubeconfig, context }: ClusterOptions): Promise<Access> {
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST, KUBERNETES_SERVICE_PORT } = process.env;
  const candidates = (KUBECONFIG || join(home(), '.kube', 'config')).split(delimiter);
  const files = kubeconfig ? [kubeconfig] : candidates.filter((file) => existsSync(file));
  if (files.length > 0) return select(await Promise.all(files.map(readKubeconfig)), context, files.join(', '));
  if (KUBERNETES_SERVICE_HOST && !context) return podAccess(KUBERNETES_SERVICE_HOST, KUBERNETES_SERVICE_PORT);
  throw invalid('found no kubeconfig', candidates.join(', '), 'pass --kubeconfig FILE, or set KUBECONFIG');
}

/** A container's user may have neither HOME nor an entry in /etc/passwd. */
function home(): string {
  try {
    return homedir();
  } catch {
    return '/';
  }
}

async function readKubeconfig(file: string): Promise<KubeconfigFile> {
  const config = await newKubeConfig();
  try {
    // Parsed here first: client-node reads only UTF-8, and its syntax errors quote lines that may hold a secret.
    const [root = {}] = parseYamlDocuments(await readText(file));
    if (!isObject(root)) throw new Error('it is not a map');
    const folder = resolve(dirname(file));
    config.loadFromString(stringifyJson(root), { onInvalidEntry: 'filter' });
    config.makePathsAbsolute(folder);

    // client-node drops the fields that it does not know, such as tokenFile and as-groups. Put them back.
    const rawEntry = (kind: string, name: string): object =>
      Object(entriesOf(root, `${kind}s`).find((entry) => entry.name === name)?.[kind]) as object;
    const clusters = config.clusters.map((cluster) => ({ ...rawEntry('cluster', cluster.name), ...cluster }));
    const users = config.users.map((user): KubeUser => ({ ...rawEntry('user', user.name), ...user, file }));
    for (const user of users) {
      user.tokenFile &&= resolve(folder, user.tokenFile);
      // A command with no folder in its name is looked for on PATH.
      const { exec } = user;
      if (exec?.command && exec.command !== basename(exec.command)) exec.command = resolve(folder, exec.command);
    }
    const contextNames = entriesOf(root, 'contexts').map(({ name }) => name);
    const clusterNames = entriesOf(root, 'clusters').map(({ name }) => name);
    const { currentContext, contexts } = config;
    return { currentContext, contexts, clusters, users, contextNames, clusterNames };
  } catch (error) {
    const syntaxError = error instanceof CrdshiftError && error.code === 'invalid-yaml' ? error : undefined;
    const place = syntaxError ? ` (${syntaxError.where})` : '';
    const help = syntaxError?.help ?? 'try the same file with `kubectl config view --kubeconfig FILE`';
    throw invalid(`cannot read the kubeconfig: ${messageOf(error)}${place}`, file, help);
  }
}

function entriesOf(root: JsonObject, key: string): readonly JsonObject[] {
  const entries = root[key] ?? [];
  if (Array.isArray(entries) && entries.every(isObject)) return entries;
  throw new Error(`${key} is not a list of maps`);
}

/** Merges as kubectl does: the first file to set a name, or the current context, wins. client-node's merge does not. */
function select(files: readonly KubeconfigFile[], chosen: string | undefined, where: string): Promise<Access> {
  const name = chosen || files.find((file) => file.currentContext)?.currentContext;
  const known = files.flatMap((file) => file.contextNames);
  if (!name || !known.includes(name)) {
    const help = known.length
      ? `pass --context with one of: ${known.join(', ')}`
      : 'add one with `kubectl config set-context`';
    throw invalid(name ? `there is no context ${name}` : 'no context is current', where, help);
  }
  // An incomplete entry wins too. A later file's entry of the same name may be for another cluster.
  const contextFile = files.find((file) => file.contextNames.includes(name));
  const context = contextFile?.contexts.find((each) => each.name === name);
  const clusterFile = files.find((file) => file.clusterNames.includes(context?.cluster));
  const cluster = clusterFile?.clusters.find((each) => each.name === context?.cluster);
  if (!context || !cluster || !/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server)) {
    const help = `give ${context ? `cluster ${context.cluster}` : 'it a cluster with'} a server such as https://HOST:6443`;
    throw invalid(`context ${name} names no cluster with a server URL`, where, help);
  }
  const user = files.flatMap((file) => file.users).find((each) => each.name === context.user);
  return contextAccess(context, cluster, user ?? { name: 'anonymous', file: where });
}

function invalid(message: string, where: string, help: string): CrdshiftError {
  return new CrdshiftError('invalid-kubeconfig', message, { where, help });
}
