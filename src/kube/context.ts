// Turns a kubeconfig's context into request options. client-node supplies them, except where it differs from kubectl.
import { readFile } from 'node:fs/promises';
import type { OutgoingHttpHeaders } from 'node:http';
import type { Context, User } from '@kubernetes/client-node';
import { CrdshiftError } from '../errors.js';
import { setToken, type Access, type Authorize } from './access.js';
import { loadAgents } from './agents.js';
import { applyCredentials } from './client-node.js';
import { oidcCredentials } from './oidc.js';
import { pluginCredentials, type ExecPlugin, type KubeCluster } from './plugin.js';
import { proxyFor } from './proxy.js';

export interface KubeUser extends User {
  /** The kubeconfig that has this user. */
  file: string;
  tokenFile?: string;
  exec?: ExecPlugin;
  authProvider?: { name: string; config?: Record<string, string> };
  'as-uid'?: string;
  'as-groups'?: string[];
  'as-user-extra'?: Record<string, string[]>;
}

const REPLACED_PROVIDERS = new Map([
  ['gcp', 'install the exec plugin gke-gcloud-auth-plugin, and run `gcloud container clusters get-credentials` again'],
  ['azure', 'install the exec plugin kubelogin, and run `kubelogin convert-kubeconfig`'],
]);

export async function contextAccess(
  { name, namespace }: Context,
  cluster: KubeCluster,
  user: KubeUser,
): Promise<Access> {
  const { server } = cluster;
  const origin = `context ${name}`;
  // Like kubectl, send no credentials over plain HTTP, which is what `kubectl proxy` speaks.
  const isHttps = server.startsWith('https:');
  if (isHttps) refuseUnsupported(cluster, user, origin);
  const addToken = tokenSource(cluster, user);
  const proxy = proxyFor(server, cluster.proxyUrl);
  return {
    server,
    namespace,
    origin,
    proxyAgent: proxy ? await loadAgents(proxy, server, cluster.tlsServerName) : undefined,
    async authorize(options) {
      Object.assign((options.headers ??= {}), impersonation(user));
      if (!isHttps) return undefined;
      await applyCredentials(options, cluster, { ...user, exec: undefined, authProvider: undefined });
      return addToken?.(options);
    },
  };
}

/** kubectl refuses these too. A guess between two settings could skip verification, or act as the wrong user. */
function refuseUnsupported(cluster: KubeCluster, user: KubeUser, where: string): void {
  const refuse = (message: string, help = 'remove one'): never => {
    throw new CrdshiftError('invalid-kubeconfig', message, { where, help });
  };
  const hasCa = cluster.caFile || cluster.caData;
  if (hasCa && cluster.skipTLSVerify) refuse('the kubeconfig sets both a CA and insecure-skip-tls-verify');
  if (user.username && (user.token || user.tokenFile)) refuse('the kubeconfig sets both a token and a username');
  if (user.exec && user.authProvider) refuse('the kubeconfig sets both exec and auth-provider');
  if (user.authProvider && user.authProvider.name !== 'oidc') {
    const { name } = user.authProvider;
    const help =
      REPLACED_PROVIDERS.get(name) ?? 'use an exec plugin instead, such as gke-gcloud-auth-plugin or kubelogin';
    refuse(`auth-provider ${name || 'with no name'} is not supported`, help);
  }
}

/** The source of credentials that change over time, if any. The order of precedence is kubectl's. */
function tokenSource(cluster: KubeCluster, user: KubeUser): Authorize | undefined {
  if (user.tokenFile) return tokenFromFile(user.tokenFile, user.token);
  if (user.token || user.username) return undefined;
  if (user.authProvider) return oidcCredentials(cluster, user.authProvider.config ?? {}, user.file);
  if (user.exec && !user.certFile && !user.certData) return pluginCredentials(user.exec, cluster);
  return undefined;
}

/** While the file is missing or empty, as it may be during a renewal, the last token is used. */
function tokenFromFile(file: string, lastToken: string | undefined): Authorize {
  return async (options) => {
    try {
      lastToken = (await readFile(file, 'utf8')).trim() || lastToken;
    } catch (error) {
      if (!lastToken) throw error;
    }
    if (!lastToken) throw new Error(`tokenFile ${file} is empty`);
    setToken(options, lastToken);
  };
}

/** client-node would send only the user's name. */
function impersonation(user: KubeUser): OutgoingHttpHeaders {
  if (!user.impersonateUser) return {};
  // A header's name may not contain parentheses, which encodeURIComponent leaves alone.
  const escape = (key: string): string => encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
  const extras = Object.entries(user['as-user-extra'] ?? {});
  return {
    'Impersonate-User': user.impersonateUser,
    'Impersonate-Uid': user['as-uid'] || [],
    'Impersonate-Group': user['as-groups'] ?? [],
    ...Object.fromEntries(extras.map(([key, values]) => [`Impersonate-Extra-${escape(key)}`, values])),
  };
}
