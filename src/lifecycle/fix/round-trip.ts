import { setTimeout as sleep } from 'node:timers/promises';
import { CrdshiftError } from '../../errors.js';
import { hasStatus } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { valuesNotIn } from '../../schema/differences.js';
import { ANY } from '../../schema/shape.js';
import { formatField } from '../../json/field.js';
import { equal, type JsonObject } from '../../json/value.js';
import { firstFew } from '../../text/wording.js';
import { apiVersionOf, pathOf } from '../job/crd.js';
import { storageOf } from '../job/versions.js';
import { dryRunQuery, type Job } from '../job/job.js';
import { readObject, unlessDeleted, type Item } from '../job/objects.js';
import type { SavedFields } from '../job/saved.js';

const CACHE_POLL_MILLISECONDS = 500;

/**
 * Fixes objects by an empty write through another version, which has the webhook convert them there and back.
 * Admission sees no change in such a write, it reaches the status too, and every manager keeps its fields.
 */
export class RoundTripWriter {
  readonly #job: Job;
  readonly #crd: Crd;
  readonly #saved: SavedFields;
  /** All objects wait for the same cache, so they share one deadline. */
  #cacheDeadline: number | undefined;

  constructor(job: Job, crd: Crd, saved: SavedFields) {
    this.#job = job;
    this.#crd = crd;
    this.#saved = saved;
  }

  /** Throws if the apiserver would reject the write. */
  async dryRun(item: Item, version: string): Promise<void> {
    await this.#job.pace();
    await this.#send(item, version, { dryRun: true });
  }

  /** Writes, and throws if the apiserver's answer lacks a value that the object had. */
  async write(item: Item, version: string): Promise<void> {
    await this.#job.pace();
    const before = await this.#readOnceCacheAgrees(item, version);
    if (!before) return;

    let after: Item | undefined;
    try {
      after = await this.#send(before, version, { resourceVersion: before.metadata.resourceVersion });
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
      // An empty write cannot undo an edit, so retry without a resourceVersion. The result then cannot be compared.
      await this.#send(before, version, {});
      return;
    }
    if (!after) return;

    const lost = valuesNotIn(this.#contentOf(before), this.#contentOf(after), this.#saved.shapes.get(version) ?? ANY);
    if (lost.length === 0) return;
    const fields = firstFew(lost.map(formatField));
    throw new CrdshiftError('data-loss', `a write through ${version} changed ${fields}; check the object`);
  }

  /**
   * Gets the object, and waits until the apiserver's cache shows the same. A write starts from the cached copy, which
   * an earlier config may have converted. Today's steps could read other values from that copy.
   */
  async #readOnceCacheAgrees(item: Item, version: string): Promise<Item | undefined> {
    const { client, patience, progress } = this.#job;
    const path = pathOf(this.#crd, version, item.metadata);
    for (;;) {
      const cached = await unlessDeleted(this.#crd, client.get<Item>(path, { query: { resourceVersion: '0' } }));
      const fresh = await readObject(client, this.#crd, version, item);
      if (!fresh || cached?.metadata.resourceVersion !== fresh.metadata.resourceVersion) return fresh;
      if (equal(this.#contentOf(cached), this.#contentOf(fresh))) return fresh;

      this.#cacheDeadline ??= Date.now() + patience;
      if (Date.now() >= this.#cacheDeadline) {
        const wayOut = `change it through ${storageOf(this.#crd)}, as by a label, which has it converted anew`;
        const message = `the apiserver's cache of ${version} holds it as an earlier config converted it; ${wayOut}`;
        throw new CrdshiftError('unsafe-operation', message);
      }
      progress.say(`Waiting until the apiserver's cache of ${version} follows today's config`);
      await sleep(CACHE_POLL_MILLISECONDS);
    }
  }

  /**
   * Sends an apply, since a merge patch would make crdshift the owner of the defaults that the write adds. An object
   * without managedFields gets a merge patch, since an apply would create them.
   */
  #send(
    { metadata }: Item,
    version: string,
    { resourceVersion, dryRun = false }: { resourceVersion?: string; dryRun?: boolean },
  ): Promise<Item | undefined> {
    const crd = this.#crd;
    const { name, namespace, uid, managedFields = [] } = metadata;
    // With a uid, an apply cannot create an object that was deleted meanwhile.
    const body = {
      apiVersion: apiVersionOf(crd, version),
      kind: crd.spec.names.kind,
      metadata: { name, namespace, uid, resourceVersion },
    };
    const type = managedFields.length > 0 ? 'apply' : 'merge';
    const options = { query: dryRunQuery(dryRun) };
    return unlessDeleted(crd, this.#job.client.patch<Item>(pathOf(crd, version, metadata), type, body, options));
  }

  /** The parts of an object that a conversion can change, without the remainder annotations. */
  #contentOf(item: Item): JsonObject {
    const { labels, annotations } = this.#saved.strip(item).metadata as JsonObject;
    return { ...item, metadata: { labels: labels ?? {}, annotations } };
  }
}
