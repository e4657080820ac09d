import { setTimeout as sleep } from 'node:timers/promises';
import { definitionKindOf } from '../../crossplane/xrd.js';
import { CrdshiftError } from '../../errors.js';
import { hasStatus } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { bodyOf } from '../../steps/body.js';
import { stringifyJson } from '../../json/text.js';
import { equal } from '../../json/value.js';
import { firstFew } from '../../text/wording.js';
import { discover, dryRunCrdPatch, readCrd, updateCrd } from '../job/crd.js';
import { hasVersion, hasWebhook, oldStoredOf, servedOf, withoutVersion } from '../job/versions.js';
import type { SpecPatch } from '../job/xrd.js';
import { rebindClaims } from '../crossplane/claims.js';
import { DETACH_PATCH } from '../detach/detach.js';
import type { Job } from '../job/job.js';
import { refuseLateLoss, RetirementFixer } from './fixer.js';
import { migrateStorage, trimPatch } from '../migrate/migrate.js';
import { StorageWriter } from '../migrate/store.js';
import type { KindChoice } from '../dependents/kinds.js';
import { moveDependents, moveDependentsForGood, refuseLateReferences, withoutNewReferences } from './dependents.js';
import { handBackFields } from './keep-owners.js';
import { convertLastApplied } from './last-applied.js';
import type { Item } from '../job/objects.js';
import { retryOnOutage, waitUntil } from '../job/outage.js';
import type { Retirement } from './retirement.js';
import { rewrite, type Verifier } from '../job/rewrite.js';
import { sweep } from '../job/sweep.js';

const MAX_PASSES = 5;

export interface PlannedRetirement {
  readonly retirement: Retirement;
  /** Whether a policy can deny new ownerReferences while the version stops being served. */
  readonly deniesReferences: boolean;
}

/**
 * Carries out what `planRetirement` has checked: for one CRD, or for the two of an XRD, which change together.
 * Each step leaves a working CRD, and can be repeated.
 */
export async function retire(
  job: Job,
  plans: readonly PlannedRetirement[],
  dropData: boolean,
  dependents?: KindChoice,
): Promise<void> {
  const retirements = plans.map(({ retirement }) => retirement);
  const first = retirements[0]!;
  const { version } = first;
  // Otherwise the version is gone already, and has only left managers or references behind.
  const exists = retirements.some(({ crd }) => hasVersion(crd, version));
  if (exists) {
    for (const retirement of retirements) await moveObjects(job, retirement, dropData, dependents);
    await stopServing(job, plans, dependents);
  }
  // Claims come first, or Crossplane would copy their entries back to composites that are clean already.
  for (const retirement of retirements.toReversed()) {
    await cleanObjects(job, retirement, dropData);
    if (!exists) await moveDependents(job, retirement, dependents);
    await rebindClaims(job, retirement.crd, false);
  }
  if (!exists) return;

  job.progress.say(`Removing ${version} from the ${definitionKindOf(first.crd)}`);
  await updateCrd(job, first.crd.metadata.name, (latest) => {
    if (!hasVersion(latest, version)) return undefined;
    requireUnchanged(latest, first);
    if (servedOf(latest).includes(version)) throw interference(latest, `${version} is being served again`);
    return removalPatch(latest, first);
  });
}

/** All that has to be done while the version is still served. */
async function moveObjects(job: Job, retirement: Retirement, dropData: boolean, dependents: KindChoice): Promise<void> {
  const { crd } = retirement;
  const current = await retryOnOutage(job, () => readCrd(job.client, crd.metadata.name));
  requireUnchanged(current, retirement);
  const writer = new StorageWriter(job, crd);
  await migrateStorage(job, current, { rewriteObject: (item) => rewriteAndVerify(writer, retirement, item) });
  await fixObjects(job, retirement, dropData);
  await moveDependentsForGood(job, retirement, dependents);
}

/** Without a policy that denies new references, only a search after the end of serving can show that none came. */
async function stopServing(job: Job, plans: readonly PlannedRetirement[], dependents: KindChoice): Promise<void> {
  const retirements = plans.map(({ retirement }) => retirement);
  const first = retirements[0]!;
  if (plans.every(({ deniesReferences }) => deniesReferences))
    return withoutNewReferences(job, retirements, dependents, () => setServed(job, first, false));
  await setServed(job, first, false);
  try {
    for (const retirement of retirements) await refuseLateReferences(job, retirement, dependents);
  } catch (error) {
    if (servedOf(first.crd).includes(first.version)) await setServed(job, first, true);
    throw error;
  }
}

/** Sends the CRD changes as dry runs. The removal is invalid until `storedVersions` is trimmed, so it may be skipped. */
export async function dryRunCrdChanges(job: Job, retirement: Retirement): Promise<void> {
  const { crd, version } = retirement;
  if (!hasVersion(crd, version)) return;
  const { name } = crd.metadata;
  await dryRunCrdPatch(job, name, trimPatch);
  await dryRunCrdPatch(job, name, (latest) =>
    oldStoredOf(latest).includes(version) ? servedPatch(latest, version, false) : removalPatch(latest, retirement),
  );
}

function servedPatch({ spec }: Crd, version: string, served: boolean): SpecPatch {
  return { spec: { versions: spec.versions.map((each) => (each.name === version ? { ...each, served } : each)) } };
}

function removalPatch(latest: Crd, retirement: Retirement): SpecPatch {
  const { versions } = withoutVersion(latest, retirement.version).spec;
  return retirement.endsWebhook
    ? { ...DETACH_PATCH, spec: { ...DETACH_PATCH.spec, versions } }
    : { spec: { versions } };
}

async function setServed(job: Job, retirement: Retirement, served: boolean): Promise<void> {
  const { crd, version } = retirement;
  job.progress.say(served ? `Serving ${version} again` : `No longer serving ${version}`);
  await updateCrd(job, crd.metadata.name, (latest) => {
    requireUnchanged(latest, retirement);
    return servedOf(latest).includes(version) === served ? undefined : servedPatch(latest, version, served);
  });
  const isDone = async (): Promise<boolean> => Boolean(await discover(job.client, crd, version)) === served;
  await waitUntil(job, isDone, interference(crd, `${version} is still ${served ? 'not served' : 'being served'}`));
  await sleep(job.settle);
}

/** Stores an object in the storage version. The result can be compared only if nobody else wrote it meanwhile. */
async function rewriteAndVerify(writer: StorageWriter, retirement: Retirement, item: Item): Promise<void> {
  const planned = (): readonly string[] => retirement.cleanupOf(retirement.fixOf(item).result, item).lost;
  try {
    await writer.write(item, { change: {}, verify: verifierOf(retirement, item, planned) });
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
    await writer.write(item, {});
  }
}

/** Makes a check for the apiserver's answer to a write of `item`. It throws if the answer shows an unplanned loss. */
function verifierOf(retirement: Retirement, item: Item, planned: () => readonly string[]): Verifier {
  return (result, isWritten) => {
    if (equal(bodyOf(result), bodyOf(item))) return;
    const lost = retirement.judge.lossBetween(item, retirement.fixOf(result).result);
    const expected = new Set(lost.length > 0 ? planned() : []);
    const unplanned = lost.filter((field) => !expected.has(field));
    if (unplanned.length === 0) return;
    const outcome = `${isWritten ? 'lost' : 'would lose'} ${firstFew(unplanned)}`;
    const causes = "a mutating admission webhook, or a cache of an earlier config's conversions";
    throw new CrdshiftError('data-loss', `the apiserver's answer shows that the write ${outcome}; look for ${causes}`);
  };
}

/** Fixes the objects. If some can be fixed only through the retiring version, that is served again for the purpose. */
async function fixObjects(job: Job, retirement: Retirement, dropData: boolean): Promise<void> {
  const { crd, version, conversion } = retirement;
  if (conversion.options.remainder === false) return;
  const served = servedOf(crd);
  const fixer = new RetirementFixer(job, retirement, dropData);
  const postponed = await fixer.fixAll(served);
  if (postponed === 0) return;

  await setServed(job, retirement, true);
  try {
    await fixer.fixAll([...served, version]);
  } catch (error) {
    await setServed(job, retirement, false);
    throw error;
  }
}

/** Clears the version from every object, and repeats until no manager needs moving: a client's write may land late. */
async function cleanObjects(job: Job, retirement: Retirement, dropData: boolean): Promise<void> {
  const { crd, version, through } = retirement;
  for (let pass = 1; pass <= MAX_PASSES; pass++) {
    job.progress.say(pass === 1 ? `Clearing ${version} from every object` : `Checking that no object needs ${version}`);
    let changed = false;
    const { failed } = await sweep(job, crd, {
      through,
      async visit(item) {
        const { change, lost } = retirement.cleanupOf(item);
        if (!dropData) refuseLateLoss(retirement, lost);
        // Annotations do not call for another pass, since any write through a survivor can bring a waypoint's back.
        changed ||= change?.managedFields !== undefined;
        const verify = verifierOf(retirement, item, () => lost);
        const cleaned = change ? await rewrite(job, crd, item, { through, change, verify }) : item;
        const finished = cleaned && (await handBackFields(job, crd, cleaned, through));
        if (finished) await convertLastApplied(job, retirement, { ...item, metadata: finished.metadata });
      },
    });
    failed.throwIfAny(
      'migration-incomplete',
      (count) => `${count} could not be cleared of ${version}, so it was not removed:`,
      `fix that and run this again; meanwhile every object works, but ${version} is not served`,
    );
    if (!changed) return;
  }
  throw interference(crd, `something keeps writing managedFields for ${version}`);
}

/** The plan is valid only for the versions and the conversion strategy that it was made for. */
function requireUnchanged(latest: Crd, { crd, version }: Retirement): void {
  const fingerprint = (each: Crd): string =>
    stringifyJson([each.metadata.uid, hasWebhook(each), withoutVersion(each, version).spec.versions]);
  if (fingerprint(latest) !== fingerprint(crd)) throw interference(latest, 'the CRD changed after the plan was made');
}

function interference({ metadata }: Crd, message: string): CrdshiftError {
  return new CrdshiftError('migration-incomplete', `${message}, so the version was not removed`, {
    where: metadata.name,
    help: 'pause whatever applies the CRD, such as a GitOps sync, and run this again',
  });
}
