import type { RequestOptions } from 'node:https';
import type { Cluster, KubeConfig, User } from '@kubernetes/client-node';

/** The only place that imports client-node. It is large and slow to load, so a pod must never get here. */
export async function newKubeConfig(): Promise<KubeConfig> {
  const { KubeConfig } = await import('@kubernetes/client-node');
  return new KubeConfig();
}

/** Adds TLS options and credentials to a request. Files are read each time, since they may be renewed. */
export async function applyCredentials(options: RequestOptions, cluster: Cluster, user: User): Promise<void> {
  const config = await newKubeConfig();
  // Given both a file and inline data, client-node takes the file. We promise the data.
  const caFile = cluster.caData ? undefined : cluster.caFile;
  const certFile = user.certData ? undefined : user.certFile;
  const keyFile = user.keyData ? undefined : user.keyFile;
  // Like kubectl, ignore a key that has no certificate.
  const key = user.certData || user.certFile ? { keyFile } : { keyFile: undefined, keyData: undefined };
  config.loadFromClusterAndUser(
    // Our own agent handles the proxy, and takes addresses that client-node's would refuse.
    { ...cluster, caFile, proxyUrl: undefined },
    { ...user, certFile, ...key, password: user.password ?? '' },
  );
  await config.applyToHTTPSOptions(options);
  // client-node leaves this unset, so NODE_TLS_REJECT_UNAUTHORIZED=0 would send the credentials to any server.
  options.rejectUnauthorized = !cluster.skipTLSVerify;

  // Node would skip a CA that is not PEM, and its errors for the others name no field.
  requirePem(options.ca, 'certificate-authority', caFile);
  requirePem(options.cert, 'client-certificate', certFile);
  requirePem(options.key, 'client-key', keyFile);
  if (options.cert && !options.key) throw new Error('client-certificate has no client-key');
}

function requirePem(content: unknown, field: string, file: string | undefined): void {
  if (!Buffer.isBuffer(content) || content.includes('-----BEGIN ')) return;
  throw new Error(file ? `${field} ${file} is not PEM` : `${field}-data is not PEM in base64`);
}
