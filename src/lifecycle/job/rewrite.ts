import { splitApiVersion } from '../../convert/error.js';
import { CrdshiftError } from '../../errors.js';
import { ApiError } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { pathOf } from './crd.js';
import { pathsOf } from './managed-fields.js';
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
  /** Sees the whole object that the apiserver returns, first for a dry run and then for the write. It may throw. */
  readonly verify?: (result: Item, isWritten: boolean) => void;
}

const METADATA_ONLY = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1';

/**
 * Patches one object's metadata. When the apiserver cannot work out an object's owners, it accepts the patch all the same.
 * It then erases all managedFields, or from 1.37 keeps the old ones. So the patch is rehearsed, and its result checked.
 * Returns the metadata that the apiserver answered with, or `undefined` if the object has been deleted.
 */
export async function rewrite(job: Job, crd: Crd, item: Item, task: Rewrite): Promise<Item | undefined> {
  const { through, change, dryRun, verify } = task;
  const path = pathOf(crd, through, item.metadata);
  const patch = (metadata: object, dry?: boolean): Promise<Item | undefined> => {
    const options = { ...(!verify && { accept: METADATA_ONLY }), query: { dryRun: dry ? 'All' : undefined } };
    return unlessDeleted(crd, job.client.patch<Item>(path, 'merge', { metadata }, options));
  };

  const managedFields = change?.managedFields ?? item.metadata.managedFields ?? [];
  const { resourceVersion } = item.metadata;
  // An empty patch harms no concurrent edit, so it does not have to win a race against a busy writer.
  const metadata = change ? { ...change, resourceVersion } : {};
  await job.pace();
  if (managedFields.length === 0 && !verify) return patch(metadata, dryRun);

  const versions = versionsOf(managedFields);
  const removed = versionsOf(item.metadata.managedFields).filter((version) => !versions.includes(version));
  const harmIn = (result: Item | undefined): 'erase' | 'not update' | undefined => {
    const entries = result?.metadata.managedFields;
    if (result && !entries?.length && managedFields.some((entry) => survives(entry, change))) return 'erase';
    return versionsOf(entries).some((version) => removed.includes(version)) ? 'not update' : undefined;
  };
  const others = versions.filter((version) => version !== through);
  const unconvertible = others.length > 0 ? `does not convert to ${others.join(' or ')}, which they name, or ` : '';

  const rehearsed = await patch(metadata, true);
  const harm = harmIn(rehearsed);
  if (harm) {
    const cause = `it ${unconvertible}does not fit its schema`;
    throw new ApiError({ code: 500, message: `a write would ${harm} its managedFields: ${cause}` }, `PATCH ${path}`);
  }
  if (rehearsed) verify?.(rehearsed, false);
  if (dryRun) return rehearsed;

  // What a rehearsal cannot show is a webhook that fails after it, and etcd's limit. Only the first may pass.
  const written = await patch(metadata);
  const done = harmIn(written);
  if (done) {
    const outcome = done === 'erase' ? 'erased' : 'did not update';
    const cause = `it ${unconvertible}is too large for etcd with them`;
    const failure = new CrdshiftError('data-loss', `the apiserver ${outcome} its managedFields: ${cause}`);
    if (others.length === 0) throw failure;
    await waitUntil(job, async () => !harmIn(await patch({ managedFields })), failure);
  }
  if (written) verify?.(written, true);
  return written;
}

function versionsOf(entries: readonly ManagedFields[] = []): string[] {
  return [...new Set(entries.flatMap(({ apiVersion }) => (apiVersion ? splitApiVersion(apiVersion)[1] : [])))];
}

/** An entry goes with the last field that it owns, which may be an annotation that the change clears. */
function survives({ fieldsV1 = {} }: ManagedFields, change: MetadataPatch | undefined): boolean {
  return pathsOf(fieldsV1).some(([, map]) => !(change?.annotations && map === 'f:annotations'));
}
