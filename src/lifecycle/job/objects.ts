import type { KubeClient, Page } from '../../kube/client.js';
import { hasStatus } from '../../kube/status.js';
import type { ManagedFields } from '../../ownership/managed-fields.js';
import type { Crd, OwnerReference } from '../../schema/crd.js';
import type { JsonObject } from '../../json/value.js';
import { pathOf } from './crd.js';
import { isWebhookDown } from './outage.js';

/** A custom resource, or only its metadata. */
export type Item = JsonObject & {
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly uid?: string;
    readonly resourceVersion: string;
    readonly deletionTimestamp?: string;
    readonly annotations?: Readonly<Record<string, string>>;
    readonly ownerReferences?: readonly (OwnerReference & JsonObject)[];
    readonly managedFields?: readonly ManagedFields[];
  };
};

export interface ListOptions {
  /** The version to list through, followed by fallbacks for a page that does not convert to it. */
  readonly versions: readonly string[];
  /** Lists only the objects' metadata. */
  readonly brief?: boolean;
  readonly pageSize?: number | undefined;
  /** Wraps each request, for instance to retry it. */
  readonly send?: <T>(request: () => Promise<T>) => Promise<T>;
}

export interface ObjectPage extends Page<Item> {
  /** The version that it was read through. */
  readonly version: string;
}

/** An aggregated API may have only whole objects. */
const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

export function namespacedName({ metadata: { namespace, name } }: Item): string {
  return namespace ? `${namespace}/${name}` : name;
}

/**
 * Lists every object, a page at a time. One object that does not convert fails its whole page. The page is then tried
 * through the other versions, which accept the same continue token, and then at a quarter of its size.
 */
export function listObjects(client: KubeClient, crd: Crd, listing: ListOptions): AsyncGenerator<ObjectPage> {
  const { versions, brief, pageSize = 250, send = (request) => request() } = listing;

  async function readPage(token: string | undefined, limit: number): Promise<ObjectPage> {
    const options = { query: { limit, continue: token }, ...(brief && { accept: METADATA_ONLY }) };
    let failure: unknown;
    for (const version of versions) {
      try {
        const page = await send(() => client.get<Page<Item>>(pathOf(crd, version), options));
        // A list of metadata has `null` for no items.
        return { items: page.items ?? [], metadata: page.metadata, version };
      } catch (error) {
        if (!hasStatus(error, 500)) throw error;
        failure = error;
      }
    }
    if (limit === 1 || isWebhookDown(failure)) throw failure;
    return readPage(token, Math.ceil(limit / 4));
  }

  return client.pages((token) => readPage(token, pageSize));
}

/** The answer, or `undefined` if the object has been deleted. Any other 404, such as for an unserved version, throws. */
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

/** An object's metadata, for credentials that may list it and not get it. */
export async function findByName(client: KubeClient, crd: Crd, version: string, item: Item): Promise<Item | undefined> {
  const { name, namespace = '' } = item.metadata;
  const query = { fieldSelector: `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}` };
  const path = pathOf(crd, version, { name: '', namespace });
  return (await client.get<Page<Item>>(path, { query, accept: METADATA_ONLY })).items?.[0];
}
