import { setTimeout as sleep } from 'node:timers/promises';
import { CrdshiftError } from '../../errors.js';
import { DETACHED_ANNOTATION } from '../../kube/names.js';
import { hasStatus } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { bodyOf } from '../../steps/body.js';
import { stringifyJson } from '../../json/text.js';
import { equal } from '../../json/value.js';
import { counted, firstFew } from '../../text/wording.js';
import {
  discover,
  hasVersion,
  hasWebhook,
  oldStoredOf,
  readCrd,
  dryRunCrdPatch,
  servedOf,
  storageOf,
  updateCrd,
  withoutVersion,
} from '../job/crd.js';
import { DETACH_PATCH } from '../detach/detach.js';
import type { Job } from '../job/job.js';
import { mendForRetirement, refuseLateLoss } from './fixer.js';
import { migrateStorage, trimPatch } from '../migrate/migrate.js';
import type { Item } from '../job/objects.js';
import { retryOnOutage, waitUntil } from '../job/outage.js';
import type { Retirement } from './retirement.js';
import { rewrite } from '../job/rewrite.js';
import type { RetirePlan } from './plan.js';
import { sweep } from '../job/sweep.js';
import { linesOf } from '../job/affected.js';

const MAX_PASSES = 5;

/** Carries out a survey's plan. Each step leaves a working CRD, and can be done again. */
export async function retire(job: Job, { retirement }: RetirePlan, dropData: boolean): Promise<void> {
  const { crd, version } = retirement;
  // The version was removed by hand, and left its managers behind.
  if (!hasVersion(crd, version)) return cleanObjects(job, retirement, dropData);

  const current = await retryOnOutage(job, () => readCrd(job.client, crd.metadata.name));
  requireUnchanged(current, retirement);
  await migrateStorage(job, current, { rewriteObject: (item) => rewriteAndVerify(job, retirement, item) });
  await mendObjects(job, retirement, dropData);
  await setServed(job, retirement, false);
  await cleanObjects(job, retirement, dropData);

  job.progress.say(`Removing ${version} from the CRD`);
  await updateCrd(job, crd.metadata.name, (latest) => {
    if (!hasVersion(latest, version)) return undefined;
    requireUnchanged(latest, retirement);
    if (servedOf(latest).includes(version)) throw interference(latest, `${version} is being served again`);
    return removalPatch(latest, retirement);
  });
}

/** Tries each change to the CRD on admission. The removal is invalid, and so gets no verdict, until the version is trimmed. */
export async function dryRunCrdChanges(job: Job, retirement: Retirement): Promise<void> {
  const { crd, version } = retirement;
  if (!hasVersion(crd, version)) return;
  const { name } = crd.metadata;
  await dryRunCrdPatch(job, name, trimPatch);
  await dryRunCrdPatch(job, name, (latest) =>
    oldStoredOf(latest).includes(version) ? servedPatch(latest, version, false) : removalPatch(latest, retirement),
  );
}

/** The steps that `retire` will take, in words. */
export function describePlan(survey: RetirePlan): string[] {
  const { retirement, objects, managers, mended, servesAgain, annotated, lost } = survey;
  const { crd, version, endsWebhook } = retirement;
  const moves = [...managers].map(([name, count]) => `${JSON.stringify(name)} (${counted(count, 'object')})`);
  const exists = hasVersion(crd, version);
  const cleared = endsWebhook ? 'all remainder annotations' : `the remainder annotations of ${version}`;
  return [
    exists && `rewrite ${counted(objects, 'object')} as ${storageOf(crd)}, and trim status.storedVersions`,
    servesAgain && `serve ${version} again, since the next step writes through it`,
    mended > 0 && `mend ${counted(mended, 'object')}, turning values that were saved in annotations into fields`,
    (servesAgain || servedOf(crd).includes(version)) && `stop serving ${version}`,
    moves.length > 0 && `move the managedFields of ${firstFew(moves.sort(), 10)} to a surviving version`,
    annotated > 0 && `clear ${cleared} from ${counted(annotated, 'object')}`,
    lost.count > 0 && ['drop these values:', ...linesOf(lost)].join('\n       '),
    exists && `remove ${version} from the CRD`,
    endsWebhook && 'return to conversion strategy None, since one version is left',
  ].filter((step) => step !== false);
}

/** What the user's own files must say afterwards, or the next deploy brings the version back. */
export function followUpOf(retirement: Retirement): string[] {
  const { crd, version, isWaypoint } = retirement;
  const manifest = `In the CRD's manifest, delete the item "name: ${version}" from spec.versions.`;
  if (retirement.endsWebhook) {
    return [
      manifest,
      `Delete spec.conversion there too. Before the CRD gains another version, remove its annotation ${DETACHED_ANNOTATION}.`,
    ];
  }
  if (!hasWebhook(crd)) return [manifest];
  const edges = isWaypoint
    ? `Keep the edges of ${version} in the config: the other versions convert through it.`
    : `The config no longer needs its edge to ${version}.`;
  return [manifest, edges];
}

function servedPatch({ spec }: Crd, version: string, served: boolean): { spec: object } {
  return { spec: { versions: spec.versions.map((each) => (each.name === version ? { ...each, served } : each)) } };
}

function removalPatch(latest: Crd, retirement: Retirement): { spec: object } {
  const { versions } = withoutVersion(latest, retirement.version).spec;
  return retirement.endsWebhook ? { ...DETACH_PATCH, spec: { ...DETACH_PATCH.spec, versions } } : { spec: { versions } };
}

async function setServed(job: Job, retirement: Retirement, served: boolean): Promise<void> {
  const { crd, version } = retirement;
  job.progress.say(served ? `Serving ${version} again, to mend objects through it` : `No longer serving ${version}`);
  await updateCrd(job, crd.metadata.name, (latest) => {
    requireUnchanged(latest, retirement);
    return servedOf(latest).includes(version) === served ? undefined : servedPatch(latest, version, served);
  });
  const isDone = async (): Promise<boolean> => Boolean(await discover(job.client, crd, version)) === served;
  await waitUntil(job, isDone, interference(crd, `${version} is still ${served ? 'not served' : 'being served'}`));
  await sleep(job.settle);
}

/** Stores an object in the storage version. The result can be compared only if nobody else wrote it meanwhile. */
async function rewriteAndVerify(job: Job, retirement: Retirement, item: Item): Promise<void> {
  const { crd, through } = retirement;
  const planned = (): readonly string[] => retirement.cleanupOf(retirement.fixOf(item).result, item).lost;
  try {
    await rewrite(job, crd, item, { through, change: {}, verify: verifierOf(retirement, item, planned) });
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
    await rewrite(job, crd, item, { through });
  }
}

/** Makes a check of what the apiserver answers to a write of `item`, which throws if it loses more than the plan does. */
function verifierOf(
  retirement: Retirement,
  item: Item,
  planned: () => readonly string[],
): (result: Item, isWritten: boolean) => void {
  return (result, isWritten) => {
    if (equal(bodyOf(result), bodyOf(item))) return;
    const lost = retirement.lossBetween(item, retirement.fixOf(result).result);
    const expected = new Set(lost.length > 0 ? planned() : []);
    const unplanned = lost.filter((field) => !expected.has(field));
    if (unplanned.length === 0) return;
    const outcome = `${isWritten ? 'lost' : 'would lose'} ${firstFew(unplanned)}`;
    const causes = "a mutating admission webhook, or a cache of an earlier config's conversions";
    throw new CrdshiftError('data-loss', `the apiserver's answer shows that the write ${outcome}; look for ${causes}`);
  };
}

/** A version that is not served is served again only if some object can be mended through no other. */
async function mendObjects(job: Job, retirement: Retirement, dropData: boolean): Promise<void> {
  const { crd, version, conversion } = retirement;
  if (conversion.options.remainder === false) return;
  const served = servedOf(crd);
  const { postponed } = await mendForRetirement(job, retirement, { served, dropData });
  if (postponed === 0) return;

  await setServed(job, retirement, true);
  try {
    await mendForRetirement(job, retirement, { served: [...served, version], dropData });
  } catch (error) {
    await setServed(job, retirement, false);
    throw error;
  }
}

/** Goes over the objects until a pass finds nothing to change, since a write through the version may land late. */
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
        // Annotations alone do not hold a removal up: a write through a survivor can bring a waypoint's back.
        changed ||= change?.managedFields !== undefined;
        if (change)
          await rewrite(job, crd, item, { through, change, verify: verifierOf(retirement, item, () => lost) });
      },
    });
    failed.refuse(
      'migration-incomplete',
      (part) => `${part} could not be cleared of ${version}, so it was not removed:`,
      `mend that and run this again; meanwhile every object works, but ${version} is not served`,
    );
    if (!changed) return;
  }
  throw interference(crd, `something keeps writing managedFields for ${version}`);
}

/** The survey holds only for the versions and the conversion that it saw. */
function requireUnchanged(latest: Crd, { crd, version }: Retirement): void {
  const facts = (each: Crd): string =>
    stringifyJson([each.metadata.uid, hasWebhook(each), withoutVersion(each, version).spec.versions]);
  if (facts(latest) !== facts(crd)) throw interference(latest, 'the CRD changed after the plan was made');
}

function interference({ metadata }: Crd, message: string): CrdshiftError {
  return new CrdshiftError('migration-incomplete', `${message}, so the version was not removed`, {
    where: metadata.name,
    help: 'pause whatever applies the CRD, such as a GitOps sync, and run this again',
  });
}
