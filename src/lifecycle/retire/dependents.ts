// The garbage collector finds an owner by the apiVersion in the reference. If that version is not served, the dependent
// is never collected; and until the collector notices that, it takes the owner for deleted.
import { setTimeout as sleep } from 'node:timers/promises';
import { CrdshiftError, type ErrorCode } from '../../errors.js';
import { ApiError, hasStatus } from '../../kube/status.js';
import type { OwnerReference } from '../../schema/crd.js';
import { valueAt } from '../../json/field.js';
import { counted, firstFew } from '../../text/wording.js';
import type { KindChoice } from '../dependents/kinds.js';
import { commandToDeletePolicies, hasPolicy, ReferencePolicy } from '../dependents/policy.js';
import { nameOfDependent, searchDependents, type Found, type SearchResult } from '../dependents/search.js';
import { AffectedObjects, ObjectsError } from '../job/affected.js';
import { apiVersionOf } from '../job/crd.js';
import type { Job } from '../job/job.js';
import type { Item } from '../job/objects.js';
import { handBackFields, rewriteKeepingOwners } from './keep-owners.js';
import type { Retirement } from './retirement.js';

const REFERENCES = ['f:metadata', 'f:ownerReferences'];
const MAX_SEARCHES = 4;
/** The garbage collector reads discovery every 30 s, which is three times the default `--settle`. */
const SETTLES_FOR_COLLECTOR = 3;

/** Counts the dependents by kind, and tries each one's change as a dry run. Throws if some could be missed. */
export async function planDependents(
  job: Job,
  retirement: Retirement,
  choice: KindChoice,
): Promise<Map<string, number>> {
  const counts = new Map<string, number>();
  if (choice?.length === 0) return counts;
  job.progress.say('Looking for dependents, kind by kind');
  // A job waits out a missing permission, as after an apiserver's restart. Here that is the expected answer.
  const impatient = { ...job, patience: 0 };
  const result = await searchDependents(impatient, choice, async (found) => {
    if (!movedReferencesOf(found.item, retirement)) return;
    const { name } = found.kind.metadata;
    // The CRD's own objects get a dry run of their own. They may refuse this one until they are migrated.
    if (name !== retirement.crd.metadata.name)
      await moveReferences(impatient, retirement, found, true).catch(blameObject);
    counts.set(name, (counts.get(name) ?? 0) + 1);
  });
  requireComplete(result, 'unsafe-operation', 'nothing was changed');
  return counts;
}

/** Moves the references until a whole search finds none, since a controller may write the version back at once. */
export async function moveDependentsForGood(job: Job, retirement: Retirement, choice: KindChoice): Promise<void> {
  for (let search = 1; ; search++) {
    const moved = await moveDependents(job, retirement, choice);
    if (moved.count === 0) return;
    if (search === MAX_SEARCHES) refuseWriters(moved, retirement);
    await sleep(job.settle);
  }
}

/** Searches once more after `moveDependentsForGood`. A reference that is found now has a writer that still runs. */
export async function refuseLateReferences(job: Job, retirement: Retirement, choice: KindChoice): Promise<void> {
  refuseWriters(await moveDependents(job, retirement, choice), retirement);
}

function refuseWriters(moved: AffectedObjects, { version }: Retirement): void {
  moved.throwIfAny(
    'migration-incomplete',
    (objects) => `something keeps writing ownerReferences that name ${version}, most recently to ${objects}:`,
    `upgrade or stop that controller, and run this again; ${version} was not removed, or the garbage collector could delete them`,
  );
}

/** What the plan must say if new references cannot be denied while the version stops being served. */
export async function findExposure(job: Job, { crd, version }: Retirement): Promise<string | undefined> {
  const obstacle = await new ReferencePolicy(job, crd, version).findObstacle();
  const risk = `If a controller still writes one, the garbage collector may delete that object`;
  return obstacle && `New ownerReferences to ${version} cannot be denied, since ${obstacle}. ${risk}.`;
}

/** Searches once more and runs `stopServing`, while admission denies new references to the version. */
export async function withoutNewReferences(
  job: Job,
  retirements: readonly Retirement[],
  choice: KindChoice,
  stopServing: () => Promise<void>,
): Promise<void> {
  const policies = retirements.map(({ crd, version }) => new ReferencePolicy(job, crd, version));
  const { version } = retirements[0]!;
  // Said beforehand, since a process that is killed can say nothing.
  const command = commandToDeletePolicies(retirements.map(({ crd }) => crd));
  job.progress.say(`Denying new ownerReferences to ${version}. If this stops early, run it again, or run: ${command}`);
  try {
    for (const policy of policies) await policy.create();
    await sleep(job.settle);
    for (const retirement of retirements) await refuseLateReferences(job, retirement, choice);
    try {
      await stopServing();
    } finally {
      // Even after an error, the version may have just stopped being served.
      const wait = SETTLES_FOR_COLLECTOR * job.settle;
      job.progress.say(`Waiting ${wait / 1000} s for the garbage collector to see ${version} go`);
      await sleep(wait);
    }
  } finally {
    for (const policy of policies) await policy.remove();
  }
}

/** Deletes the policy of a run that was stopped, if it is still there. Returns what the user is left to do. */
export async function removeLeftPolicy(job: Job, { crd, version }: Retirement): Promise<string[]> {
  if (!(await hasPolicy(job.client, crd))) return [];
  try {
    // With patience, it would wait for a missing permission.
    await new ReferencePolicy({ ...job, patience: 0 }, crd, version).remove();
    return [];
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    const command = commandToDeletePolicies([crd]);
    return [`These credentials may not delete the policy of an earlier run. Have someone run: ${command}`];
  }
}

/** Points every reference to the version at the storage version. Returns the objects that had one. */
export async function moveDependents(job: Job, retirement: Retirement, choice: KindChoice): Promise<AffectedObjects> {
  const moved = new AffectedObjects();
  if (choice?.length === 0) return moved;
  job.progress.say(`Moving the ownerReferences that name ${retirement.version}, kind by kind`);
  const result = await searchDependents(job, choice, async (found) => {
    await moveReferences(job, retirement, found, false);
    if (movedReferencesOf(found.item, retirement)) moved.add(nameOfDependent(found), describeWriters(found.item));
  });
  requireComplete(result, 'migration-incomplete', `${retirement.version} was not removed`);
  return moved;
}

function describeWriters({ metadata: { managedFields = [] } }: Item): string {
  const writers = managedFields
    .filter(({ fieldsV1 = {} }) => valueAt(fieldsV1, REFERENCES) !== undefined)
    .map(({ manager }) => JSON.stringify(manager));
  return writers.length > 0 ? `written by ${firstFew(writers)}` : 'its writer is unknown';
}

async function moveReferences(job: Job, retirement: Retirement, found: Found, dryRun: boolean): Promise<void> {
  const { kind, through } = found;
  const item = dryRun ? found.item : await handBackFields(job, kind, found.item, through);
  const ownerReferences = item && movedReferencesOf(item, retirement);
  if (!item || !ownerReferences) return;
  await rewriteKeepingOwners(job, kind, item, { through, change: { ownerReferences }, field: REFERENCES, dryRun });
}

/** `undefined` if none names the version. */
function movedReferencesOf(item: Item, { crd, leaving, through }: Retirement): OwnerReference[] | undefined {
  const { ownerReferences = [] } = item.metadata;
  const isOld = ({ apiVersion, kind }: OwnerReference): boolean =>
    kind === crd.spec.names.kind && leaving.some((version) => apiVersion === apiVersionOf(crd, version));
  if (!ownerReferences.some(isOld)) return undefined;
  return ownerReferences.map((each) => (isOld(each) ? { ...each, apiVersion: apiVersionOf(crd, through) } : each));
}

/** A denied patch would otherwise end the search of its kind. */
function blameObject(error: unknown): never {
  const isDenied = error instanceof ApiError && error.code === 'missing-permission';
  throw isDenied ? new CrdshiftError('missing-permission', 'these credentials may not patch it') : error;
}

function requireComplete({ unlisted, failed }: SearchResult, code: ErrorCode, outcome: string): void {
  if (unlisted.count > 0) {
    const claim = `${counted(unlisted.count, 'kind')} cannot be searched for dependents:`;
    const help = `fix that; or name the kinds that can be dependents with --dependents KINDS, or pass --dependents none; ${outcome}`;
    throw new ObjectsError(code, claim, unlisted, help);
  }
  failed.throwIfAny(
    code,
    (objects) => `the ownerReferences of ${objects} cannot be changed:`,
    `grant patch on them, or lift what denies it, and run this again; ${outcome}`,
  );
}
