import type { KubeClient } from '../../kube/client.js';
import { crdPath, CRDS_PATH } from '../../kube/names.js';
import type { Crd } from '../../schema/crd.js';
import { dryRunCrdPatch, readCrd, requireServedStorage, updateCrd } from '../job/crd.js';
import { hasWebhook, oldStoredOf, storageOf } from '../job/versions.js';
import { findDataLoss, pruningOf } from '../job/data-loss.js';
import type { Job } from '../job/job.js';
import { rebindClaims } from '../crossplane/claims.js';
import { Fixer } from '../fix/fixer.js';
import type { Item } from '../job/objects.js';
import { retryOnOutage } from '../job/outage.js';
import { requirePermissions } from '../job/permissions.js';
import { StorageWriter } from './store.js';
import { awaitStorageVersion, guardStorageVersion } from './storage.js';
import { requireLosslessWebhook, requireStashesRead } from './webhook-loss.js';
import { sweep } from '../job/sweep.js';
import { AffectedObjects, type Affected } from '../job/affected.js';

export interface Migration {
  readonly storageVersion: string;
  /** The versions that leave `status.storedVersions`. */
  readonly trimmed: readonly string[];
  readonly objects: number;
  /** How many objects gained defaults of the storage version. */
  readonly defaulted: number;
  /** How many objects had saved values that became real fields. */
  readonly fixed: number;
  /** How many of Crossplane's composites had their claimRef pointed at the storage version. */
  readonly rebound: number;
  /** The objects whose saved values could not be checked. */
  readonly notChecked: Affected;
}

export const MIGRATION_NEEDS = { objects: ['get', 'list', 'patch'], status: ['patch'] };

/** The names of the CRDs that have an old stored version: of all, or of those among `names` that exist. */
export async function findUnmigrated(client: KubeClient, names: readonly string[]): Promise<string[]> {
  // Small pages, since one CRD can be a megabyte.
  const crds =
    names.length > 0
      ? await Promise.all(names.map((name) => client.find<Crd>(crdPath(name))))
      : client.list<Crd>(CRDS_PATH, { query: { limit: 20 } });
  const unmigrated = new Set<string>();
  for await (const crd of crds) {
    if (crd && oldStoredOf(crd).length > 0) unmigrated.add(crd.metadata.name);
  }
  return [...unmigrated];
}

/** Refuses a migration that could not finish, or would lose data. Writes nothing. */
export async function checkMigration(job: Job, crd: Crd, dropData: boolean): Promise<void> {
  await requirePermissions(job.client, crd, MIGRATION_NEEDS);
  requireServedStorage(crd);
  await dryRunCrdPatch(job, crd.metadata.name, trimPatch);
  if (dropData) return;
  if (hasWebhook(crd)) {
    await requireStashesRead(job, crd);
    return requireLosslessWebhook(job, crd);
  }
  const pruned = new AffectedObjects();
  await findDataLoss(job, crd, pruningOf(crd), pruned, dropData);
  pruned.throwIfAny(
    'data-loss',
    (objects) => `with conversion strategy None, storing ${objects} as ${storageOf(crd)} would prune these fields:`,
    'attach a conversion webhook first, or pass --drop-data; nothing was changed',
  );
}

/** Rewrites every object in the storage version, fixes it if need be, and trims `status.storedVersions`. */
export async function migrate(job: Job, crd: Crd, dryRun: boolean): Promise<Migration> {
  const fixer = new Fixer(job, crd, dryRun);
  const writer = new StorageWriter(job, crd);
  let defaulted = 0;
  // First, since `--all` passes over a CRD once its old versions are trimmed.
  const rebound = await rebindClaims(job, crd, dryRun);
  const objects = await migrateStorage(job, crd, {
    dryRun,
    brief: !writer.hasDefaults,
    async rewriteObject(item) {
      const stored = await writer.write(item, { dryRun });
      if (!stored) return;
      await fixer.fix(stored);
      if (writer.gainsDefaults(item)) defaulted++;
    },
  });
  const { fixed, notChecked } = fixer;
  return { storageVersion: storageOf(crd), trimmed: oldStoredOf(crd), objects, defaulted, fixed, rebound, notChecked };
}

interface StorageMigration {
  readonly dryRun?: boolean;
  /** Lists only the objects' metadata. */
  readonly brief?: boolean;
  /** Writes one object through the storage version. If it throws, that object counts as not rewritten. */
  readonly rewriteObject: (item: Item) => Promise<void>;
}

/** Rewrites every object with `rewriteObject`, and trims `status.storedVersions`. Returns the number of objects. */
export async function migrateStorage(job: Job, crd: Crd, options: StorageMigration): Promise<number> {
  const { dryRun = false, brief = false, rewriteObject } = options;
  const { name } = crd.metadata;
  const through = storageOf(crd);
  const guard = guardStorageVersion(crd);
  if (!dryRun) await awaitStorageVersion(job, crd);

  job.progress.say(`${dryRun ? 'Dry run: rewriting' : 'Rewriting'} every object as ${through}`);
  const { objects, failed } = await sweep(job, crd, {
    through,
    brief,
    visit: rewriteObject,
    checkpoint: async () => guard(await retryOnOutage(job, () => readCrd(job.client, name))),
  });
  failed.throwIfAny(
    'migration-incomplete',
    (count) => `${count} of ${objects} could not be rewritten, so status.storedVersions was left as it is:`,
    'fix or delete them, or lift what denies the writes, and run this again',
  );

  if (!dryRun) {
    await updateCrd(job, name, (current) => {
      guard(current);
      return trimPatch(current);
    });
  }
  return objects;
}

/** The patch that leaves only the storage version in `status.storedVersions`, if there are others. */
export function trimPatch(crd: Crd): { status: object } | undefined {
  return oldStoredOf(crd).length > 0 ? { status: { storedVersions: [storageOf(crd)] } } : undefined;
}
