import { CrdshiftError } from '../../errors.js';
import { conform } from '../../schema/conform.js';
import type { Crd } from '../../schema/crd.js';
import { equal } from '../../json/value.js';
import { firstFew } from '../../text/wording.js';
import { hasWebhook, servedOf, storageOf } from '../job/versions.js';
import type { Job } from '../job/job.js';
import { namespacedName, readObject, type Item } from '../job/objects.js';
import { describeRejection } from '../job/outage.js';
import { describeFields, SavedFields, type SavedField } from '../job/saved.js';
import { AffectedObjects } from '../job/affected.js';
import { OutdatedFinder } from './outdated.js';
import { fieldsNotSavedIn } from './overrides.js';
import { RoundTripWriter } from './round-trip.js';

/** Turns saved values into real fields wherever the webhook now can. It needs no config, and skips healthy objects. */
export class Fixer {
  /** How many objects were fixed, or under a dry run would be. */
  fixed = 0;
  /** The objects that could not be checked through some version. Their entries stay, so nothing is lost. */
  readonly notChecked = new AffectedObjects();
  readonly #job: Job;
  readonly #crd: Crd;
  readonly #dryRun: boolean;
  readonly #saved: SavedFields;
  readonly #finder: OutdatedFinder;
  readonly #writer: RoundTripWriter;
  readonly #otherVersions: readonly string[];

  constructor(job: Job, crd: Crd, dryRun: boolean) {
    this.#job = job;
    this.#crd = crd;
    this.#dryRun = dryRun;
    this.#saved = new SavedFields(crd);
    this.#finder = new OutdatedFinder(job.client, crd, this.#saved);
    this.#writer = new RoundTripWriter(job, crd, this.#saved);
    this.#otherVersions = hasWebhook(crd) ? servedOf(crd).filter((version) => version !== storageOf(crd)) : [];
  }

  /** `item` is the object's metadata in the storage version. Throws if an object that needs a fix cannot be written. */
  async fix(item: Item): Promise<void> {
    if (this.#saved.keysIn(item).length === 0) return;
    const obstacles: string[] = [];
    let isFixed = false;

    for (const version of this.#otherVersions) {
      try {
        const outdated = await this.#findOutdated(item, version);
        if (outdated.length === 0) continue;
      } catch (error) {
        obstacles.push(describeRejection(error, version));
        continue;
      }
      await this.#write(item, version);
      if (!this.#dryRun) await this.#requireFixed(item, version);
      isFixed = true;
    }
    if (await this.#retryCarried(item, isFixed, obstacles)) isFixed = true;

    if (isFixed) this.fixed++;
    if (obstacles.length > 0) this.notChecked.add(namespacedName(item), obstacles.join('; '));
  }

  async #findOutdated(item: Item, version: string): Promise<SavedField[]> {
    const view = await readObject(this.#job.client, this.#crd, version, item);
    return view ? this.#finder.find(item, version, view) : [];
  }

  async #requireFixed(item: Item, version: string): Promise<void> {
    const outdated = await this.#findOutdated(item, version);
    if (outdated.length === 0) return;
    const fields = firstFew(describeFields(outdated));
    const cause = "do all the webhook's replicas run the same config?";
    throw new CrdshiftError('migration-incomplete', `a write through ${version} did not fill ${fields}; ${cause}`);
  }

  /** Tries to restore each carried value that fits the schema. Only a real write shows whether the steps accept it. */
  async #retryCarried(item: Item, isWritten: boolean, obstacles: string[]): Promise<boolean> {
    const [version] = this.#otherVersions;
    const storage = storageOf(this.#crd);
    const carried = this.#saved
      .valuesIn(item)
      .filter((field) => field.state === 'carried' && field.version === storage);
    const fitting = carried.filter((field) => fitsSchema(field, this.#saved));
    if (fitting.length === 0) return false;
    if (version === undefined) {
      obstacles.push(`no other version is served, through which to put back ${firstFew(describeFields(fitting))}`);
      return false;
    }
    try {
      if (!isWritten) await this.#write(item, version);
    } catch (error) {
      obstacles.push(describeRejection(error, version));
      return false;
    }
    if (this.#dryRun) return true;
    const stored = await readObject(this.#job.client, this.#crd, storage, item);
    return stored !== undefined && fieldsNotSavedIn(this.#saved, fitting, stored).length > 0;
  }

  #write(item: Item, version: string): Promise<void> {
    return this.#dryRun ? this.#writer.dryRun(item, version) : this.#writer.write(item, version);
  }
}

/** Whether a version's schema has room for a saved value. The steps may still refuse it. */
function fitsSchema(field: SavedField, saved: SavedFields): boolean {
  const shape = saved.shapeOf(field);
  return shape !== undefined && field.value !== undefined && equal(conform(field.value, shape), field.value);
}
