import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CrdshiftError } from '../errors.js';
import type { KubeClient } from '../kube/client.js';
import { FIELD_MANAGER, resourcePath } from '../kube/names.js';
import { hasStatus } from '../kube/status.js';
import { renew, type Lifetimes, type TlsFiles } from './identity.js';

/** Where the serving certificate comes from. */
export type CertificateChoice =
  /** Issued and renewed by the replicas, which share it through this Secret. */
  | { readonly from: 'own-secret'; readonly name: string }
  /** Kept by someone else, such as cert-manager. */
  | { readonly from: 'existing-secret'; readonly name: string }
  | { readonly from: 'folder'; readonly path: string }
  /** Issued for this process alone. */
  | { readonly from: 'memory' };

export interface Source {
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

const MANAGED_BY = 'app.kubernetes.io/managed-by';

export function openSource(choice: CertificateChoice, context: SourceContext): Source {
  switch (choice.from) {
    case 'memory': {
      let files: TlsFiles = {};
      return { name: 'memory', read: async () => (files = await renew(files, context.host, context.lifetimes)) };
    }
    case 'folder':
      return { name: choice.path, read: () => readFolder(choice.path) };
    default:
      return new SecretSource(choice.name, choice.from === 'own-secret', context);
  }
}

export async function readFolder(path: string): Promise<TlsFiles> {
  const read = (file: string): Promise<string> => readFile(join(path, file), 'utf8');
  return {
    'tls.crt': await read('tls.crt'),
    'tls.key': await read('tls.key'),
    'ca.crt': await read('ca.crt').catch(() => ''),
  };
}

class SecretSource implements Source {
  readonly name: string;
  readonly #secretName: string;
  readonly #isOwn: boolean;
  readonly #context: SourceContext;
  readonly #path: string;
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

  /** An apply, because RBAC can narrow that to one name. Its manager owns no data, so it wipes none if it comes second. */
  #create(): Promise<Secret> {
    const empty = { apiVersion: 'v1', kind: 'Secret', metadata: { name: this.#secretName } };
    return this.#context.client.patch(this.#path, 'apply', empty, {
      query: { fieldManager: `${FIELD_MANAGER}-create` },
    });
  }

  /** New files are used only once the watch brings them back, so every replica uses the winner's. */
  async #maintain(secret: Secret): Promise<TlsFiles | undefined> {
    const { client, host, lifetimes } = this.#context;
    const files = filesIn(secret);
    const renewed = await renew(files, host, lifetimes);
    if (renewed === files) return files;

    const { labels, resourceVersion } = secret.metadata;
    if (labels?.[MANAGED_BY] !== FIELD_MANAGER && Object.values(files).some(Boolean)) {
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
        metadata: { resourceVersion, labels: { [MANAGED_BY]: FIELD_MANAGER } },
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
