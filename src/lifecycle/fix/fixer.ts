import { CrdshiftError } from '../../errors.js';
import { conform } from '../../schema/conform.js';
import type { Crd } from '../../schema/crd.js';
import { ANY, shapesOf, type Shape } from '../../schema/shape.js';
import { equal } from '../../json/value.js';
import { firstFew } from '../../text/wording.js';
import { hasWebhook, servedOf, storageOf } from '../job/crd.js';
import type { Job } from '../job/job.js';
import { namespacedName, readObject, type Item } from '../job/objects.js';
import { isObjectRejected } from '../job/outage.js';
import { describeFields, SavedFields, shapeOfField, type SavedField } from '../job/saved.js';
import { AffectedObjects } from '../job/affected.js';
import { OutdatedFinder } from './outdated.js';
import { fieldsNotSavedIn } from './overrides.js';
import { RoundTripWriter } from './round-trip.js';

/** Turns saved values into real fields wherever the webhook now can. It needs no config, and writes no healthy object. */
export class Fixer {
  /** How many objects were mended, or under a dry run would be. */
  mended = 0;
  /** The objects that some version would not let it examine. Their entries stay, so nothing is lost. */
  readonly notChecked = new AffectedObjects();
  readonly #job: Job;
  readonly #crd: Crd;
  readonly #dryRun: boolean;
  readonly #saved: SavedFields;
  readonly #finder: OutdatedFinder;
  readonly #writer: RoundTripWriter;
  readonly #storageShape: Shape;
  readonly #otherVersions: readonly string[];

  constructor(job: Job, crd: Crd, dryRun: boolean) {
    this.#job = job;
    this.#crd = crd;
    this.#dryRun = dryRun;
    this.#saved = new SavedFields(crd);
    this.#finder = new OutdatedFinder(job.client, crd);
    this.#writer = new RoundTripWriter(job, crd);
    this.#storageShape = shapesOf(crd).get(storageOf(crd)) ?? ANY;
    this.#otherVersions = hasWebhook(crd) ? servedOf(crd).filter((version) => version !== storageOf(crd)) : [];
  }

  /** `item` is the object's metadata in the storage version. Throws if an object that needs mending cannot be written. */
  async mend(item: Item): Promise<void> {
    if (this.#saved.keysIn(item).length === 0) return;
    const obstacles: string[] = [];
    let isMended = false;

    for (const version of this.#otherVersions) {
      const outdated = await this.#examine(item, version, obstacles);
      if (outdated.length === 0) continue;
      await this.#write(item, version);
      if (!this.#dryRun) await this.#requireMended(item, version);
      isMended = true;
    }
    if (await this.#retryCarried(item, isMended, obstacles)) isMended = true;

    if (isMended) this.mended++;
    if (obstacles.length > 0) this.notChecked.add(namespacedName(item), obstacles.join('; '));
  }

  async #examine(item: Item, version: string, obstacles: string[]): Promise<SavedField[]> {
    try {
      return await this.#findOutdated(item, version);
    } catch (error) {
      if (!isObjectRejected(error)) throw error;
      obstacles.push(`through ${version}: ${error.message}`);
      return [];
    }
  }

  async #findOutdated(item: Item, version: string): Promise<SavedField[]> {
    const view = await readObject(this.#job.client, this.#crd, version, item);
    return view ? this.#finder.find(item, version, view) : [];
  }

  async #requireMended(item: Item, version: string): Promise<void> {
    const outdated = await this.#findOutdated(item, version);
    if (outdated.length === 0) return;
    const fields = firstFew(describeFields(outdated));
    const cause = "do all the webhook's replicas run the same config?";
    throw new CrdshiftError('migration-incomplete', `a write through ${version} did not fill ${fields}; ${cause}`);
  }

  /** No dry run shows whether the steps accept a carried value, so each one that fits the schema is tried. */
  async #retryCarried(item: Item, isWritten: boolean, obstacles: string[]): Promise<boolean> {
    const [version] = this.#otherVersions;
    const fitting = this.#carriedIn(item).filter((field) => fitsSchema(field, this.#storageShape));
    if (fitting.length === 0) return false;
    if (version === undefined) {
      obstacles.push(`no other version is served, through which to put back ${firstFew(describeFields(fitting))}`);
      return false;
    }
    try {
      if (!isWritten) await this.#write(item, version);
    } catch (error) {
      if (!isObjectRejected(error)) throw error;
      obstacles.push(`through ${version}: ${error.message}`);
      return false;
    }
    if (this.#dryRun) return true;
    const stored = await readObject(this.#job.client, this.#crd, storageOf(this.#crd), item);
    return stored !== undefined && fieldsNotSavedIn(this.#saved, fitting, stored).length > 0;
  }

  #carriedIn(item: Item): SavedField[] {
    const storage = storageOf(this.#crd);
    return this.#saved.valuesIn(item).filter(({ state, version }) => state === 'carried' && version === storage);
  }

  #write(item: Item, version: string): Promise<void> {
    return this.#dryRun ? this.#writer.dryRun(item, version) : this.#writer.write(item, version);
  }
}

/** Whether a version's schema has room for a saved value. The steps may still refuse it. */
function fitsSchema(field: SavedField, root: Shape): boolean {
  const shape = shapeOfField(field, root);
  return shape !== undefined && field.value !== undefined && equal(conform(field.value, shape), field.value);
}
