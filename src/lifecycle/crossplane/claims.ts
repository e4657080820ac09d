// Crossplane compares a composite's `claimRef` with its claim, apiVersion included. Once another version is
// referenceable, it takes each composite for someone else's, and stops syncing and deleting claims.
import { mayHaveClaimRefs } from '../../crossplane/fields.js';
import { valueAt } from '../../json/field.js';
import type { Crd } from '../../schema/crd.js';
import { apiVersionOf, pathOf } from '../job/crd.js';
import { dryRunQuery, type Job } from '../job/job.js';
import { unlessDeleted, type Item } from '../job/objects.js';
import { sweep } from '../job/sweep.js';
import { storageOf } from '../job/versions.js';

/** Whether this is a composite whose `claimRef` names a version other than the stored one. */
export function hasOldClaimRef(crd: Crd, item: Item): boolean {
  const apiVersion = mayHaveClaimRefs(crd) ? valueAt(item, ['spec', 'claimRef', 'apiVersion']) : undefined;
  const isOwnGroup = typeof apiVersion === 'string' && apiVersion.startsWith(`${crd.spec.group}/`);
  return isOwnGroup && apiVersion !== apiVersionOf(crd, storageOf(crd));
}

/** Points every composite's `claimRef` at the stored version. Returns how many needed that. */
export async function rebindClaims(job: Job, crd: Crd, dryRun: boolean): Promise<number> {
  if (!mayHaveClaimRefs(crd)) return 0;
  const through = storageOf(crd);
  let count = 0;
  job.progress.say(`${dryRun ? 'Dry run: pointing' : 'Pointing'} each composite's claimRef at ${through}`);
  const { failed } = await sweep(job, crd, {
    through,
    async visit(item) {
      if (!hasOldClaimRef(crd, item)) return;
      const { resourceVersion } = item.metadata;
      const patch = { metadata: { resourceVersion }, spec: { claimRef: { apiVersion: apiVersionOf(crd, through) } } };
      const path = pathOf(crd, through, item.metadata);
      await job.pace();
      if (await unlessDeleted(crd, job.client.patch(path, 'merge', patch, { query: dryRunQuery(dryRun) }))) count++;
    },
  });
  failed.throwIfAny(
    'migration-incomplete',
    (objects) => `the claimRef of ${objects} could not be changed, so Crossplane does not sync their claims:`,
    'lift what denies the writes, and run this again',
  );
  return count;
}
