import { CrdshiftError } from '../errors.js';
import type { KubeClient } from '../kube/client.js';
import { FIELD_MANAGER, MANAGED_BY_LABEL, resourcePath } from '../kube/names.js';
import { hasStatus } from '../kube/status.js';
import { readTlsFolder, type TlsFiles } from '../pki/folder.js';
import { renew, type Lifetimes } from './identity.js';

/** Where the serving certificate comes from. */
export type CertificateChoice =
  /** Issued and renewed by the replicas, which share it through this Secret. */
  | { readonly from: 'own-secret'; readonly name: string }
  /** Kept by someone else, such as cert-manager. */
  | { readonly from: 'existing-secret'; readonly name: string }
  | { readonly from: 'folder'; readonly path: string }
  /** Issued for this process alone. */
  | { readonly from: 'memory' };

export interface CertificateSource {
  readonly name: string;
  /** The files as they are now, or `undefined` while that is not known. */
  read(): Promise<TlsFiles | undefined>;
}

export interface SourceContext {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly host: string;
  readonly lifetimes: Lifetimes;
  readonly follow: <T>(collection: string, name: string, onChange: (object: T | undefined) => void) => void;
}

interface Secret {
  readonly metadata: { readonly resourceVersion: string; readonly labels?: Readonly<Record<string, string>> };
  readonly data?: Readonly<Record<string, string>>;
}

export function openSource(choice: CertificateChoice, context: SourceContext): CertificateSource {
  switch (choice.from) {
    case 'memory': {
      let files: TlsFiles = {};
      const read = async (): Promise<TlsFiles> => {
        files = await renew(files, context.host, context.lifetimes);
        return files;
      };
      return { name: 'memory', read };
    }
    case 'folder':
      return { name: choice.path, read: () => readTlsFolder(choice.path) };
    default:
      return new SecretSource(choice.name, choice.from === 'own-secret', context);
  }
}

class SecretSource implements CertificateSource {
  readonly name: string;
  readonly #secretName: string;
  readonly #isOwn: boolean;
  readonly #context: SourceContext;
  readonly #path: string;
  /** Undefined until the watch has answered. */
  #seen: { readonly secret: Secret | undefined } | undefined;

  constructor(name: string, isOwn: boolean, context: SourceContext) {
    const secrets = { group: '', version: 'v1', plural: 'secrets', namespace: context.namespace };
    this.name = `Secret ${context.namespace}/${name}`;
    this.#secretName = name;
    this.#isOwn = isOwn;
    this.#context = context;
    this.#path = resourcePath({ ...secrets, name });
    context.follow<Secret>(resourcePath(secrets), name, (secret) => (this.#seen = { secret }));
  }

  async read(): Promise<TlsFiles | undefined> {
    if (!this.#seen) return undefined;
    const { secret } = this.#seen;
    if (this.#isOwn) return this.#maintain(secret ?? (await this.#create()));
    if (secret) return filesIn(secret);
    throw new CrdshiftError('invalid-certificate', 'the Secret does not exist', {
      where: this.name,
      help: 'create it; if cert-manager should have, see `kubectl describe certificate`',
    });
  }

  /**
   * Uses server-side apply, because RBAC can limit that to one name, unlike a POST. The field manager owns no data, so
   * this removes nothing if another replica has created the Secret first.
   */
  #create(): Promise<Secret> {
    const empty = { apiVersion: 'v1', kind: 'Secret', metadata: { name: this.#secretName } };
    return this.#context.client.patch(this.#path, 'apply', empty, {
      query: { fieldManager: `${FIELD_MANAGER}-create` },
    });
  }

  /** Renews the files if that is due. They are used only once the watch reports them, so racing replicas agree. */
  async #maintain(secret: Secret): Promise<TlsFiles | undefined> {
    const { client, host, lifetimes } = this.#context;
    const files = filesIn(secret);
    const renewed = await renew(files, host, lifetimes);
    if (renewed === files) return files;

    const { labels, resourceVersion } = secret.metadata;
    if (labels?.[MANAGED_BY_LABEL] !== FIELD_MANAGER && Object.values(files).some(Boolean)) {
      throw new CrdshiftError('attach-refused', 'the Secret holds data that crdshift did not write', {
        where: this.name,
        help: 'to serve it as it is, use --existing-secret (in the chart, tls.source=secret); otherwise delete it',
      });
    }
    const data = Object.fromEntries(
      Object.entries(renewed).map(([file, pem]) => [file, Buffer.from(pem).toString('base64')]),
    );
    try {
      await client.patch(this.#path, 'merge', {
        metadata: { resourceVersion, labels: { [MANAGED_BY_LABEL]: FIELD_MANAGER } },
        data,
      });
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
    }
    return undefined;
  }
}

function filesIn({ data = {} }: Secret): TlsFiles {
  return Object.fromEntries(
    Object.entries(data).map(([file, value]) => [file, Buffer.from(value ?? '', 'base64').toString()]),
  );
}
