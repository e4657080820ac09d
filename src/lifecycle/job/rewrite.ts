import { versionNameOf } from '../../convert/error.js';
import { CrdshiftError } from '../../errors.js';
import { FIELD_MANAGER } from '../../kube/names.js';
import { ApiError } from '../../kube/status.js';
import type { Crd, OwnerReference } from '../../schema/crd.js';
import { pathOf } from './crd.js';
import { pathsOf, type ManagedFields } from '../../ownership/managed-fields.js';
import { dryRunQuery, type Job } from './job.js';
import { unlessDeleted, type Item } from './objects.js';
import { waitUntil } from './outage.js';

export interface MetadataPatch {
  readonly annotations?: Readonly<Record<string, string | null>>;
  readonly ownerReferences?: readonly OwnerReference[];
  readonly managedFields?: readonly ManagedFields[];
}

export interface Rewrite {
  readonly through: string;
  /** Without one the patch is empty, which still stores the object in the storage version. */
  readonly change?: MetadataPatch | undefined;
  readonly dryRun?: boolean;
  readonly verify?: Verifier;
  readonly fieldManager?: string;
}

/** Checks the whole object that the apiserver returns, first for the dry run and then for the write. It may throw. */
export type Verifier = (result: Item, isWritten: boolean) => void;

const METADATA_ONLY = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json';

/**
 * Patches one object's metadata. Returns the apiserver's answer, or `undefined` if the object has been deleted.
 * If the apiserver cannot work out an object's owners, it still accepts the patch, and erases all managedFields (from
 * 1.37 it keeps the old ones). So the patch is sent as a dry run first, and both answers are checked.
 */
export async function rewrite(job: Job, crd: Crd, item: Item, task: Rewrite): Promise<Item | undefined> {
  const { through, change, dryRun, verify, fieldManager = FIELD_MANAGER } = task;
  const path = pathOf(crd, through, item.metadata);
  const patch = (metadata: object, isDryRun: boolean = false): Promise<Item | undefined> => {
    const options = { ...(!verify && { accept: METADATA_ONLY }), query: { ...dryRunQuery(isDryRun), fieldManager } };
    return unlessDeleted(crd, job.client.patch<Item>(path, 'merge', { metadata }, options));
  };

  const managedFields = change?.managedFields ?? item.metadata.managedFields ?? [];
  const { resourceVersion } = item.metadata;
  // An empty patch cannot undo a concurrent edit, so it needs no resourceVersion.
  const metadata = change ? { ...change, resourceVersion } : {};
  await job.pace();
  if (managedFields.length === 0 && !verify) return patch(metadata, dryRun);

  const versions = versionsOf(managedFields);
  const removed = versionsOf(item.metadata.managedFields).filter((version) => !versions.includes(version));
  const damageIn = (result: Item | undefined): 'erase' | 'not update' | undefined => {
    const entries = result?.metadata.managedFields;
    if (result && !entries?.length && managedFields.some((entry) => survives(entry, change))) return 'erase';
    return versionsOf(entries).some((version) => removed.includes(version)) ? 'not update' : undefined;
  };
  const others = versions.filter((version) => version !== through);
  const unconvertible = others.length > 0 ? `does not convert to ${others.join(' or ')}, which they name, or ` : '';

  const dryRunResult = await patch(metadata, true);
  const predicted = damageIn(dryRunResult);
  if (predicted) {
    const cause = `it ${unconvertible}does not fit its schema`;
    throw new ApiError(
      { code: 500, message: `a write would ${predicted} its managedFields: ${cause}` },
      `PATCH ${path}`,
    );
  }
  if (dryRunResult) verify?.(dryRunResult, false);
  if (dryRun) return dryRunResult;

  // A dry run misses two faults: a webhook that fails just afterwards, and etcd's size limit. Only the first is
  // temporary, so managedFields are written again only if they involve the webhook.
  const written = await patch(metadata);
  const damage = damageIn(written);
  if (damage) {
    const outcome = damage === 'erase' ? 'erased' : 'did not update';
    const cause = `it ${unconvertible}is too large for etcd with them`;
    const failure = new CrdshiftError('data-loss', `the apiserver ${outcome} its managedFields: ${cause}`);
    if (others.length === 0) throw failure;
    await waitUntil(job, async () => !damageIn(await patch({ managedFields })), failure);
  }
  if (written) verify?.(written, true);
  return written;
}

function versionsOf(entries: readonly ManagedFields[] = []): string[] {
  return [...new Set(entries.filter((entry) => entry.apiVersion).map(versionNameOf))];
}

/** Whether the entry should outlast the change. It does not if it owns only annotations, and the change clears some. */
function survives({ fieldsV1 = {} }: ManagedFields, change: MetadataPatch | undefined): boolean {
  return pathsOf(fieldsV1).some(([, map]) => !(change?.annotations && map === 'f:annotations'));
}
