import type { Cluster } from '@kubernetes/client-node';
import { CrdshiftError, messageOf } from '../errors.js';
import { readBytes } from '../files/text.js';
import { fieldsOf, withValueAt } from '../json/field.js';
import { setToken, type Authorize } from './access.js';
import { applyCredentials } from './client-node.js';

type ProviderConfig = Record<string, string>;

/** The id-token of `auth-provider: oidc`, which client-node renews when it has expired. */
export function oidcCredentials(cluster: Cluster, config: ProviderConfig, kubeconfig: string): Authorize {
  // A refresh token may be good for one use only, so concurrent requests share one renewal.
  let pending: Promise<string> | undefined;
  return async (options) => {
    pending ??= currentToken(cluster, config, kubeconfig).finally(() => (pending = undefined));
    setToken(options, await pending);
  };
}

async function currentToken(cluster: Cluster, config: ProviderConfig, kubeconfig: string): Promise<string> {
  const headers: { Authorization?: string } = {};
  // client-node passes the issuer on to openid-client, which accepts only a URL object. It stores new tokens here.
  const renewed = {
    ...config,
    'idp-issuer-url': URL.parse(config['idp-issuer-url'] ?? ''),
  } as unknown as ProviderConfig;
  const user = { name: 'oidc', authProvider: { name: 'oidc', config: renewed } };
  const cause = await applyCredentials({ headers }, cluster, user).catch((error: unknown) => error);
  if (!headers.Authorization || !renewed['id-token']) {
    const help = 'run `kubectl version`, which renews it, and try again; or use an exec plugin such as kubelogin';
    const message = 'the id-token of the oidc auth-provider is missing, or has expired and cannot be renewed';
    throw new CrdshiftError('invalid-kubeconfig', message, { help, cause });
  }
  if (renewed['id-token'] !== config['id-token']) await saveTokens(config, renewed, kubeconfig);
  return renewed['id-token'];
}

/** Writes the new tokens to the kubeconfig, as kubectl does. Otherwise kubectl would be left with a used refresh token. */
async function saveTokens(config: ProviderConfig, renewed: ProviderConfig, kubeconfig: string): Promise<void> {
  const old = { ...config };
  const keys = ['id-token', 'refresh-token'].filter((key) => renewed[key]);
  for (const key of keys) config[key] = String(renewed[key]);
  try {
    // These load the YAML library, which a pod may have no other use for.
    const { ManifestFile } = await import('../files/manifest.js');
    const { replaceFiles } = await import('../files/manifests.js');
    const file = new ManifestFile(kubeconfig, await readBytes(kubeconfig));
    let value = file.values[0] ?? null;
    for (const [path, token] of fieldsOf(value)) {
      const key = keys.find((each) => each === path.at(-1) && token === old[each]);
      if (key) value = withValueAt(value, path, config[key]);
    }
    await replaceFiles(new Map([[kubeconfig, file.encode(file.revise([{ value }]).text)]]));
  } catch (error) {
    process.emitWarning(`the renewed oidc tokens were not saved in ${kubeconfig}: ${messageOf(error)}`);
  }
}
