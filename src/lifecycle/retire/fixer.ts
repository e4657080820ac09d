import { CrdshiftError } from '../../errors.js';
import { firstFew } from '../../text/wording.js';
import { servedOf } from '../job/crd.js';
import type { Job } from '../job/job.js';
import { namespacedName, readObject, type Item } from '../job/objects.js';
import { isObjectRejected } from '../job/outage.js';
import type { Retirement } from './retirement.js';
import { describeFields, SavedFields } from '../job/saved.js';
import { sweep } from '../job/sweep.js';
import { fieldsNotSavedIn, overridesIn } from '../fix/overrides.js';
import type { Mending } from './predict.js';
import { RoundTripWriter } from '../fix/round-trip.js';

// `retire` has the config, so it knows which objects to mend without asking the webhook, served version or not.

const USE_SAME_CONFIG = 'roll this config out first, or use the one that the webhook runs';

/** Checks an object's mending against the cluster. Under `dropData`, an object whose write is refused stays unmended. */
export async function dryRunMending(
  job: Job,
  retirement: Retirement,
  item: Item,
  { writer, dropData }: { writer: RoundTripWriter; dropData: boolean },
): Promise<Mending> {
  const { crd } = retirement;
  const mending = retirement.fixOf(item);
  for (const version of mending.versions.filter((name) => servedOf(crd).includes(name))) {
    await requireSameOverrides(job, retirement, item, version);
    try {
      await writer.dryRun(item, version);
    } catch (error) {
      if (!isObjectRejected(error)) throw error;
      // Mending may concern only versions that stay, and then a refusal need not stop the retirement.
      if (dropData || retirement.cleanupOf(item).lost.length === 0) return { versions: [], result: item };
      throw refusedWrite(version, error);
    }
  }
  return mending;
}

/** A webhook that still runs the uncorrected config shows the same values. Only its entries tell that it would not mend. */
async function requireSameOverrides(job: Job, retirement: Retirement, item: Item, version: string): Promise<void> {
  const real = await readObject(job.client, retirement.crd, version, item);
  if (real?.metadata.resourceVersion !== item.metadata.resourceVersion) return;
  const saved = new SavedFields(retirement.crd);
  const unknown = fieldsNotSavedIn(saved, overridesIn(saved, retirement.preview.before(item, version)), real);
  if (unknown.length === 0) return;
  const fields = firstFew(describeFields(unknown));
  throw new CrdshiftError('unsafe-operation', `the webhook and the config disagree on ${fields}; ${USE_SAME_CONFIG}`);
}

/** Mends every object that needs only `served` versions for it, and counts the others as postponed. */
export async function mendForRetirement(
  job: Job,
  retirement: Retirement,
  { served, dropData }: { served: readonly string[]; dropData: boolean },
): Promise<{ postponed: number }> {
  const { crd, version, through } = retirement;
  const writer = new RoundTripWriter(job, crd);
  let postponed = 0;

  job.progress.say('Mending the objects whose saved values are fields now');
  const { failed } = await sweep(job, crd, {
    through,
    async visit(item) {
      const mending = retirement.fixOf(item);
      if (mending.versions.length === 0) return;
      if (mending.versions.every((name) => served.includes(name))) {
        await mendObject(job, retirement, item, { mending, writer, dropData });
      } else {
        postponed++;
      }
    },
  });
  failed.refuse(
    'migration-incomplete',
    (objects) => `the saved values of ${objects} could not be turned into fields, so ${version} was not removed:`,
    'mend that and run this again; meanwhile every object works',
  );
  return { postponed };
}

async function mendObject(
  job: Job,
  retirement: Retirement,
  item: Item,
  { mending, writer, dropData }: { mending: Mending; writer: RoundTripWriter; dropData: boolean },
): Promise<void> {
  const { crd, through } = retirement;
  if (!dropData) refuseLateLoss(retirement, retirement.cleanupOf(mending.result, item).lost);

  for (const version of mending.versions) {
    try {
      await writer.write(item, version);
    } catch (error) {
      if (!isObjectRejected(error)) throw error;
      const { lost } = retirement.cleanupOf(item);
      if (lost.length === 0) return;
      if (!dropData) throw refusedWrite(version, error);
      // A write through a version that was not served could not be rehearsed, so the plan may not have named these.
      job.progress.say(`Dropping ${lost.join(', ')} of ${namespacedName(item)}, since a write through ${version} is refused`);
      return;
    }
  }

  const stored = await readObject(job.client, crd, through, item);
  if (!stored || retirement.fixOf(stored).versions.length === 0) return;
  const versions = mending.versions.join(' and ');
  throw new CrdshiftError('unsafe-operation', `a write through ${versions} did not mend it; ${USE_SAME_CONFIG}`);
}

/** The plan named no loss, so any loss is of a value that was written since. */
export function refuseLateLoss({ version }: Retirement, lost: readonly string[]): void {
  if (lost.length === 0) return;
  const message = `${firstFew(lost)} was set after the plan was made, and only ${version} holds it`;
  throw new CrdshiftError('data-loss', message);
}

function refusedWrite(version: string, cause: CrdshiftError): CrdshiftError {
  const message = `only a write through ${version} keeps its saved values, and that is refused: ${cause.message}`;
  return new CrdshiftError('cluster-refused', message, { cause });
}
