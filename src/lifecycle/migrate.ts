import { CrdshiftError } from '../errors.js';
import type { Crd } from '../schema/crd.js';
import { prune } from '../schema/prune.js';
import { applyDefaults } from '../schema/defaults.js';
import { shapesOf } from '../schema/shape.js';
import { hasWebhook, oldStoredOf, readCrd, servedOf, storageOf, updateCrd } from './crd.js';
import { fieldsNotIn, some, valuesNotIn } from './differences.js';
import type { Job } from './job.js';
import { nameOf } from './objects.js';
import { patiently } from './outage.js';
import { requirePermissions } from './permissions.js';
import { rewrite } from './rewrite.js';
import { awaitStorageVersion, guardStorageVersion } from './storage.js';
import { sweep } from './sweep.js';
import { Tally } from './tally.js';

export interface Migration {
  readonly crd: string;
  readonly storageVersion: string;
  /** The versions that leave `status.storedVersions`. */
  readonly trimmed: readonly string[];
  readonly objects: number;
}

export const MIGRATION_NEEDS = { objects: ['get', 'list', 'patch'], status: ['patch'] };

/** Refuses a migration that could not finish, or would lose data. Writes nothing. */
export async function checkMigration(job: Job, crd: Crd, dropData: boolean): Promise<void> {
  await requirePermissions(job.client, crd, MIGRATION_NEEDS);
  if (servedOf(crd).length === 0) {
    throw new CrdshiftError('unsafe-operation', 'no version is served, so no object can be rewritten', {
      where: crd.metadata.name,
      help: `set served: true for ${storageOf(crd)}`,
    });
  }
  if (dropData) return;
  const pruned = new Tally();
  await findPrunedData(job, crd, pruned, dropData);
  pruned.refuse(
    'data-loss',
    (objects) => `with conversion strategy None, storing ${objects} as ${storageOf(crd)} would prune these fields:`,
    'attach a conversion webhook first, or pass --drop-data; nothing was changed',
  );
}

/** Rewrites every object in the storage version, then trims `status.storedVersions`. It keeps no state of its own. */
export async function migrate(job: Job, crd: Crd, dryRun: boolean): Promise<Migration> {
  const { name } = crd.metadata;
  const [storageVersion, through] = [storageOf(crd), servedOf(crd)[0]!];
  const guard = guardStorageVersion(crd);
  if (!dryRun) await awaitStorageVersion(job, crd, through);

  job.progress.say(`${dryRun ? 'Rehearsing the rewrite of' : 'Rewriting'} every object as ${storageVersion}`);
  const { objects, failed } = await sweep(job, crd, {
    through,
    brief: true,
    visit: (item) => rewrite(job, crd, item, { through, dryRun }),
    checkpoint: async () => guard(await patiently(job, () => readCrd(job.client, name))),
  });
  failed.refuse(
    'migration-incomplete',
    (part) => `${part} of ${objects} could not be rewritten, so status.storedVersions was left as it is:`,
    'mend or delete them, or lift what denies the writes, and run this again',
  );

  if (!dryRun) {
    await updateCrd(job, name, (current) => {
      guard(current);
      return oldStoredOf(current).length > 0 ? { status: { storedVersions: [storageVersion] } } : undefined;
    });
  }
  return { crd: name, storageVersion, trimmed: oldStoredOf(crd), objects };
}

/** With no webhook, rewriting an object only prunes it to the storage version's schema. */
export async function findPrunedData(job: Job, crd: Crd, pruned: Tally, dropData: boolean): Promise<void> {
  const shapes = shapesOf(crd);
  const storage = shapes.get(storageOf(crd))!;
  for (const version of hasWebhook(crd) ? [] : oldStoredOf(crd)) {
    const shape = shapes.get(version)!;
    const atRisk = fieldsNotIn(shape, storage);
    if (atRisk.length === 0) continue;
    if (!servedOf(crd).includes(version)) {
      if (dropData) continue;
      const message = `objects stored as ${version} may hold ${some(atRisk)}, which ${storageOf(crd)} would prune`;
      throw new CrdshiftError('data-loss', message, {
        where: crd.metadata.name,
        help: `serve ${version} again so that they can be checked, or pass --drop-data; nothing was changed`,
      });
    }
    job.progress.say(`Looking for data that only ${version} holds`);
    const { failed } = await sweep(job, crd, {
      through: version,
      visit(item) {
        const { metadata: _metadata, ...body } = item;
        const lost = valuesNotIn(body, applyDefaults(prune(body, storage), shape), shape);
        if (lost.length > 0) pruned.add(nameOf(item), some(lost));
      },
    });
    failed.refuse('cluster-refused', (objects) => `${objects} could not be read:`, 'run this again');
  }
}
