import type { KubeClient, Page } from '../../kube/client.js';
import { hasStatus } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import type { JsonObject } from '../../json/value.js';
import { pathOf } from './crd.js';
import { isWebhookDown } from './outage.js';

export type ManagedFields = {
  readonly manager?: string;
  readonly operation?: string;
  readonly subresource?: string;
  readonly apiVersion?: string;
  readonly time?: string;
  readonly fieldsV1?: JsonObject;
};

/** A custom resource, or only its metadata. */
export type Item = JsonObject & {
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly uid?: string;
    readonly resourceVersion: string;
    readonly annotations?: Readonly<Record<string, string>>;
    readonly managedFields?: readonly ManagedFields[];
  };
};

export interface ListOptions {
  /** The version to list through, then those to try where that fails. */
  readonly versions: readonly string[];
  /** Whether the metadata is enough. */
  readonly brief?: boolean;
  readonly pageSize?: number | undefined;
  /** Wraps each request. */
  readonly send?: <T>(request: () => Promise<T>) => Promise<T>;
}

export interface ObjectPage extends Page<Item> {
  /** The version that it was read through. */
  readonly version: string;
}

const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';

export function namespacedName({ metadata: { namespace, name } }: Item): string {
  return namespace ? `${namespace}/${name}` : name;
}

/**
 * Every object, a page at a time. One object that does not convert fails its whole page, but a continue token is good
 * in every version, and a page of one can always be read through the version that it is stored in.
 */
export async function* listObjects(client: KubeClient, crd: Crd, listing: ListOptions): AsyncGenerator<ObjectPage> {
  const { versions, brief, pageSize = 250, send = (request) => request() } = listing;
  let token: string | undefined;

  async function read(limit: number, [version, ...others]: readonly string[]): Promise<ObjectPage> {
    try {
      const options = { query: { limit, continue: token }, ...(brief && { accept: METADATA_ONLY }) };
      const page = await send(() => client.get<Page<Item>>(pathOf(crd, version!), options));
      // A list of metadata has `null` for no items.
      return { items: page.items ?? [], metadata: page.metadata, version: version! };
    } catch (error) {
      if (hasStatus(error, 410) && token) {
        // The snapshot was compacted away. Go on from the same key in newer data if offered, else start again.
        token = error.status.metadata?.continue;
        return read(limit, versions);
      }
      if (!hasStatus(error, 500)) throw error;
      if (others.length > 0) return read(limit, others);
      if (limit === 1 || isWebhookDown(error)) throw error;
      return read(Math.ceil(limit / 4), versions);
    }
  }

  do {
    const batch = await read(pageSize, versions);
    token = batch.metadata.continue;
    yield batch;
  } while (token);
}

/** `undefined` if it has been deleted. Any other 404, as from a version that is not served, is thrown. */
export async function unlessDeleted<T>(crd: Crd, request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    const details = hasStatus(error, 404) ? error.status.details : undefined;
    if (details?.name && details.kind === crd.spec.names.plural) return undefined;
    throw error;
  }
}

export function readObject(client: KubeClient, crd: Crd, version: string, item: Item): Promise<Item | undefined> {
  return unlessDeleted(crd, client.get<Item>(pathOf(crd, version, item.metadata)));
}
