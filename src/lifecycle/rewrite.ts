import { splitApiVersion } from '../convert/error.js';
import { CrdshiftError } from '../errors.js';
import { ApiError } from '../kube/status.js';
import type { Crd } from '../schema/crd.js';
import { pathOf } from './crd.js';
import type { Job } from './job.js';
import { unlessDeleted, type Item, type ManagedFields } from './objects.js';
import { waitUntil } from './outage.js';

export interface MetadataPatch {
  readonly annotations?: Readonly<Record<string, null>>;
  readonly managedFields?: readonly ManagedFields[];
}

export interface Rewrite {
  readonly through: string;
  /** Without one the patch is empty, which still stores the object in the storage version. */
  readonly change?: MetadataPatch | undefined;
  readonly dryRun?: boolean;
}

const METADATA_ONLY = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1';

/**
 * Patches one object's metadata. When the apiserver cannot convert an object to the version of one of its managers, it
 * accepts a patch and erases all managedFields. So such a patch is rehearsed, and what it erases all the same is put back.
 */
export async function rewrite(job: Job, crd: Crd, item: Item, { through, change, dryRun }: Rewrite): Promise<void> {
  const path = pathOf(crd, through, item.metadata);
  const patch = (metadata: object, dry?: boolean): Promise<Item | undefined> => {
    const options = { accept: METADATA_ONLY, query: { dryRun: dry ? 'All' : undefined } };
    return unlessDeleted(crd, job.client.patch<Item>(path, 'merge', { metadata }, options));
  };

  const managedFields = change?.managedFields ?? item.metadata.managedFields ?? [];
  const versions = new Set(
    managedFields.flatMap(({ apiVersion }) => (apiVersion ? splitApiVersion(apiVersion)[1] : [])),
  );
  versions.delete(through);
  const { resourceVersion } = item.metadata;
  // An empty patch harms no concurrent edit, so it does not have to win a race against a busy writer.
  const metadata = change ? { ...change, resourceVersion } : {};
  await job.pace();
  if (versions.size === 0) {
    await patch(metadata, dryRun);
    return;
  }

  const isErased = (result: Item | undefined): result is Item => !!result && !result.metadata.managedFields?.length;
  const cause = `it does not convert to ${[...versions].join(' or ')}, which its managedFields name`;
  if (isErased(await patch(metadata, true))) {
    throw new ApiError({ code: 500, message: `a write would erase its managedFields: ${cause}` }, `PATCH ${path}`);
  }
  if (dryRun) return;

  const written = await patch(metadata);
  if (!isErased(written)) return;
  const erased = new CrdshiftError('data-loss', `the apiserver erased its managedFields: ${cause}`);
  await waitUntil(job, async () => !isErased(await patch({ managedFields })), erased);
}
