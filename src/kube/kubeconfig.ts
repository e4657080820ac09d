import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import type { KubeConfig, User } from '@kubernetes/client-node';
import { CrdshiftError, messageOf } from '../errors.js';
import { podAccess, setToken, type Access } from './access.js';

/** Which cluster to talk to. Both mean what they mean to kubectl. */
export interface ClusterOptions {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
}

/** The library passes over kubectl's `tokenFile`. */
type FileUser = User & { readonly tokenFile?: string };

/** Looks where kubectl does: the given file, the files in KUBECONFIG, ~/.kube/config, then a pod's ServiceAccount. */
export async function findAccess({ kubeconfig, context }: ClusterOptions): Promise<Access> {
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST, KUBERNETES_SERVICE_PORT } = process.env;
  const candidates = (KUBECONFIG || join(home(), '.kube', 'config')).split(delimiter);
  const files = kubeconfig ? [kubeconfig] : candidates.filter((file) => existsSync(file));
  if (files.length > 0) return kubeconfigAccess(files, context);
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

async function kubeconfigAccess(files: readonly string[], context: string | undefined): Promise<Access> {
  const { KubeConfig } = await import('@kubernetes/client-node');
  const parts = await Promise.all(files.map((file) => readInto(new KubeConfig(), file)));
  const config = new KubeConfig();
  // The library's own merge refuses a repeated name. For kubectl the first one wins, as it does in a search of these lists.
  config.loadFromOptions({
    clusters: parts.flatMap((part) => part.clusters),
    users: parts.flatMap((part) => part.users),
    contexts: parts.flatMap((part) => part.contexts),
    currentContext: context ?? parts.find((part) => part.currentContext)?.currentContext ?? '',
  });
  narrowToContext(config, files.join(', '));

  const { server, proxyUrl } = config.getCurrentCluster()!;
  const { tokenFile }: FileUser = config.getCurrentUser()!;
  return {
    server,
    namespace: config.getContextObject(config.currentContext)?.namespace,
    origin: `context ${config.currentContext}`,
    async authorize(options) {
      await config.applyToHTTPSOptions(options);
      if (!proxyUrl) delete options.agent;
      if (tokenFile) setToken(options, (await readFile(tokenFile, 'utf8')).trim());
    },
  };
}

async function readInto(config: KubeConfig, file: string): Promise<KubeConfig> {
  const { parse } = await import('yaml');
  try {
    const bytes = await readFile(file);
    const text = new TextDecoder(bytes[0] === 0xff ? 'utf-16le' : 'utf-8').decode(bytes);
    config.loadFromString(text);
    config.makePathsAbsolute(dirname(file));
    const { users } = parse(text, { logLevel: 'error' }) as { users?: { user?: { tokenFile?: string } }[] };
    config.users = config.users.map((user, index): FileUser => {
      const tokenFile = users?.[index]?.user?.tokenFile;
      return tokenFile ? { ...user, tokenFile: resolve(dirname(file), tokenFile) } : user;
    });
    return config;
  } catch (error) {
    // A YAML error goes on to quote the lines around it, which may hold a token.
    const [reason] = messageOf(error).split('\n');
    throw new CrdshiftError('invalid-kubeconfig', `cannot read the kubeconfig: ${reason}`, {
      where: file,
      help: 'try the same file with `kubectl config view --kubeconfig FILE`',
    });
  }
}

function narrowToContext(config: KubeConfig, where: string): void {
  const name = config.currentContext;
  const [context, cluster] = [config.getContextObject(name), config.getCurrentCluster()];
  if (!context) {
    const known = config.contexts.map((each) => each.name).join(', ');
    throw new CrdshiftError('invalid-kubeconfig', name ? `there is no context ${name}` : 'no context is current', {
      where,
      help: known ? `pass --context with one of: ${known}` : 'add one with `kubectl config set-context`',
    });
  }
  if (!cluster || !/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server)) {
    throw new CrdshiftError('invalid-kubeconfig', `context ${name} names no cluster with a server URL`, {
      where,
      help: `give cluster ${context.cluster} a server such as https://HOST:6443`,
    });
  }
  // The library ignores a cluster's CA when there is no user, and refuses plain HTTP (`kubectl proxy`) unless told this.
  const user = config.getCurrentUser() ?? { name: 'anonymous' };
  config.loadFromOptions({
    clusters: [{ ...cluster, skipTLSVerify: cluster.skipTLSVerify || cluster.server.startsWith('http:') }],
    users: [user],
    contexts: [{ ...context, user: user.name }],
    currentContext: name,
  });
}
