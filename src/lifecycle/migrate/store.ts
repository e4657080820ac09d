import { CrdshiftError } from '../../errors.js';
import { hasStatus } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { applyDefaults } from '../../schema/defaults.js';
import { valuesNotIn } from '../../schema/differences.js';
import { ANY, shapesOf, type Shape } from '../../schema/shape.js';
import { formatField } from '../../json/field.js';
import { firstFew } from '../../text/wording.js';
import type { Job } from '../job/job.js';
import { readObject, type Item } from '../job/objects.js';
import { isObjectRejected } from '../job/outage.js';
import { rewrite, type Rewrite } from '../job/rewrite.js';
import { oldStoredOf, servedOf, storageOf } from '../job/versions.js';

/**
 * Has objects stored in the storage version. A write through that version adds its defaults to the new object and not
 * to the old one, so a rule such as `self == oldSelf` refuses it. A write through the stored version changes nothing
 * that validation sees, and the apiserver adds the defaults when it reads the result.
 */
export class StorageWriter {
  readonly #job: Job;
  readonly #crd: Crd;
  readonly #shape: Shape;

  constructor(job: Job, crd: Crd) {
    this.#job = job;
    this.#crd = crd;
    this.#shape = shapesOf(crd).get(storageOf(crd)) ?? ANY;
  }

  /** If not, `write` needs only an object's metadata. */
  get hasDefaults(): boolean {
    return this.#shape.hasDefaults;
  }

  /** Only an object that is still stored in another version can lack a default. */
  gainsDefaults(item: Item): boolean {
    return applyDefaults(item, this.#shape) !== item;
  }

  /** As `rewrite` through the storage version. If it has to use another version, it leaves the task's change out. */
  async write(item: Item, task: Omit<Rewrite, 'through'>): Promise<Item | undefined> {
    try {
      return await rewrite(this.#job, this.#crd, item, { ...task, through: storageOf(this.#crd) });
    } catch (error) {
      if (!hasStatus(error, 422) || !this.gainsDefaults(item)) throw error;
      const through = await this.#findAcceptingVersion(item);
      if (through === undefined) throw error;
      return task.dryRun ? item : this.#writeThrough(through, item);
    }
  }

  async #findAcceptingVersion(item: Item): Promise<string | undefined> {
    const stored = oldStoredOf(this.#crd);
    // With none listed, `storedVersions` was trimmed too early, and any version may be the stored one.
    const candidates = servedOf(this.#crd)
      .slice(1)
      .filter((version) => stored.length === 0 || stored.includes(version));
    for (const through of candidates) {
      try {
        await rewrite(this.#job, this.#crd, item, { through, dryRun: true });
        return through;
      } catch (error) {
        if (!isObjectRejected(error)) throw error;
      }
    }
    return undefined;
  }

  async #writeThrough(through: string, item: Item): Promise<Item | undefined> {
    const written = await rewrite(this.#job, this.#crd, item, { through, change: {} });
    const stored = written && (await readObject(this.#job.client, this.#crd, storageOf(this.#crd), item));
    if (!stored || stored.metadata.resourceVersion !== written.metadata.resourceVersion) return stored;
    const lost = valuesNotIn({ ...item, metadata: undefined }, stored, this.#shape).map(formatField);
    if (lost.length === 0) return stored;
    throw new CrdshiftError('data-loss', `a write through ${through} changed ${firstFew(lost)}; check the object`);
  }
}
