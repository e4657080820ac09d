import { CrdshiftError } from '../../errors.js';
import { firstFew } from '../../text/wording.js';
import { servedOf } from '../job/versions.js';
import type { Job } from '../job/job.js';
import { namespacedName, readObject, type Item } from '../job/objects.js';
import { isObjectRejected } from '../job/outage.js';
import type { Fix, Retirement } from './retirement.js';
import { describeFields } from '../job/saved.js';
import { sweep } from '../job/sweep.js';
import { fieldsNotSavedIn, overridesIn } from '../fix/overrides.js';
import { RoundTripWriter } from '../fix/round-trip.js';

const USE_SAME_CONFIG = 'roll this config out first, or use the one that the webhook runs';

/** Turns saved values into fields for `retire`. The config tells it which objects need that, and through which versions. */
export class RetirementFixer {
  readonly #job: Job;
  readonly #retirement: Retirement;
  readonly #dropData: boolean;
  readonly #writer: RoundTripWriter;

  constructor(job: Job, retirement: Retirement, dropData: boolean) {
    this.#job = job;
    this.#retirement = retirement;
    this.#dropData = dropData;
    this.#writer = new RoundTripWriter(job, retirement.crd, retirement.saved);
  }

  /** Tries an object's fix on the cluster. With `--drop-data`, an object whose write is rejected gets no fix. */
  async dryRun(item: Item): Promise<Fix> {
    const fix = this.#retirement.fixOf(item);
    for (const version of fix.versions.filter((name) => servedOf(this.#retirement.crd).includes(name))) {
      await this.#requireSameOverrides(item, version);
      try {
        await this.#writer.dryRun(item, version);
      } catch (error) {
        if (!isObjectRejected(error)) throw error;
        // If nothing is lost without the fix, it concerns only surviving versions, and the retirement can go on.
        if (this.#dropData || this.#retirement.cleanupOf(item).lost.length === 0) return { versions: [], result: item };
        throw refusedWrite(version, error);
      }
    }
    return fix;
  }

  /** Fixes every object that needs only `served` versions for that. Returns the number of those that need another. */
  async fixAll(served: readonly string[]): Promise<number> {
    const { crd, version, through } = this.#retirement;
    let postponed = 0;
    this.#job.progress.say('Fixing the objects whose saved values are fields now');
    const { failed } = await sweep(this.#job, crd, {
      through,
      visit: async (item) => {
        const fix = this.#retirement.fixOf(item);
        if (fix.versions.some((name) => !served.includes(name))) postponed++;
        else if (fix.versions.length > 0) await this.#apply(item, fix);
      },
    });
    failed.throwIfAny(
      'migration-incomplete',
      (objects) => `the saved values of ${objects} could not be turned into fields, so ${version} was not removed:`,
      'fix that and run this again; meanwhile every object works',
    );
    return postponed;
  }

  async #apply(item: Item, fix: Fix): Promise<void> {
    const retirement = this.#retirement;
    const { client, progress } = this.#job;
    if (!this.#dropData) refuseLateLoss(retirement, retirement.cleanupOf(fix.result, item).lost);

    for (const version of fix.versions) {
      try {
        await this.#writer.write(item, version);
      } catch (error) {
        if (!isObjectRejected(error)) throw error;
        const { lost } = retirement.cleanupOf(item);
        if (lost.length === 0) return;
        if (!this.#dropData) throw refusedWrite(version, error);
        // A version that was not served allowed no dry run, so the plan may not have named these.
        progress.say(
          `Dropping ${lost.join(', ')} of ${namespacedName(item)}, since a write through ${version} is refused`,
        );
        return;
      }
    }

    const stored = await readObject(client, retirement.crd, retirement.through, item);
    if (!stored || retirement.fixOf(stored).versions.length === 0) return;
    const versions = fix.versions.join(' and ');
    throw new CrdshiftError('unsafe-operation', `a write through ${versions} did not fix it; ${USE_SAME_CONFIG}`);
  }

  /** Detects a webhook that still runs the uncorrected config. It shows the same values, but not the same overrides. */
  async #requireSameOverrides(item: Item, version: string): Promise<void> {
    const { crd, preview, saved } = this.#retirement;
    const real = await readObject(this.#job.client, crd, version, item);
    if (real?.metadata.resourceVersion !== item.metadata.resourceVersion) return;
    const unknown = fieldsNotSavedIn(saved, overridesIn(saved, preview.before(item, version)), real);
    if (unknown.length === 0) return;
    const fields = firstFew(describeFields(unknown));
    throw new CrdshiftError('unsafe-operation', `the webhook and the config disagree on ${fields}; ${USE_SAME_CONFIG}`);
  }
}

/** Throws if anything would be lost. The plan found no loss, so the value must have been written since. */
export function refuseLateLoss({ version }: Retirement, lost: readonly string[]): void {
  if (lost.length === 0) return;
  const message = `${firstFew(lost)} was set after the plan was made, and only ${version} holds it`;
  throw new CrdshiftError('data-loss', message);
}

function refusedWrite(version: string, cause: CrdshiftError): CrdshiftError {
  const message = `only a write through ${version} keeps its saved values, and that is refused: ${cause.message}`;
  return new CrdshiftError('cluster-refused', message, { cause });
}
