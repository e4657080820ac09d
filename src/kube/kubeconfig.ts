import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';
import { CrdshiftError, messageOf } from '../errors.js';

/** Which cluster to talk to. Both mean what they mean to kubectl. */
export interface ClusterOptions {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
}

/** Looks where kubectl does: the given file, the files in KUBECONFIG, ~/.kube/config, then a pod's ServiceAccount. */
export async function loadKubeConfig({ kubeconfig, context }: ClusterOptions): Promise<KubeConfig> {
  const { KubeConfig } = await import('@kubernetes/client-node');
  const candidates = (process.env.KUBECONFIG || join(homedir(), '.kube', 'config')).split(delimiter);
  const files = kubeconfig ? [kubeconfig] : candidates.filter((file) => existsSync(file));
  const config = new KubeConfig();

  if (files.length > 0) {
    // The library's own merge refuses a repeated name. For kubectl the first one wins, as it does in a search of these lists.
    const parts = files.map((file) => readInto(new KubeConfig(), file));
    config.loadFromOptions({
      clusters: parts.flatMap((part) => part.clusters),
      users: parts.flatMap((part) => part.users),
      contexts: parts.flatMap((part) => part.contexts),
      currentContext: context ?? parts.find((part) => part.currentContext)?.currentContext ?? '',
    });
  } else if (process.env.KUBERNETES_SERVICE_HOST && !context) {
    config.loadFromCluster();
  } else {
    throw new CrdshiftError('invalid-kubeconfig', 'found no kubeconfig', {
      where: candidates.join(', '),
      help: 'pass --kubeconfig FILE, or set KUBECONFIG',
    });
  }
  return withUsableContext(config, files.join(', '));
}

function readInto(config: KubeConfig, file: string): KubeConfig {
  try {
    config.loadFromFile(file);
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

function withUsableContext(config: KubeConfig, where: string): KubeConfig {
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
  return config;
}
