import { setTimeout as sleep } from 'node:timers/promises';
import { CrdshiftError } from '../../errors.js';
import { ApiError } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { servedOf } from './versions.js';
import type { Job } from './job.js';
import { listObjects, namespacedName, readObject, type Item, type ListOptions } from './objects.js';
import { isOutage, retryOnOutage } from './outage.js';
import { AffectedObjects } from './affected.js';

export interface Sweep {
  /** The version that `visit` sees. */
  readonly through: string;
  /** Lists only the objects' metadata. */
  readonly brief?: boolean;
  /** Runs again on a fresh copy after a conflict or an outage. Any other CrdshiftError fails only this object. */
  visit(item: Item): Promise<void> | void;
  /** Gets that copy. By default it is a get of the whole object. */
  readonly reread?: (item: Item) => Promise<Item | undefined>;
  /** Names an object that failed. */
  readonly nameOf?: (item: Item) => string;
  /** Runs after each page. A throw ends the sweep. */
  checkpoint?(): Promise<void>;
}

/** How often a visit is retried, by the HTTP code of its failure. */
const RETRIES: Readonly<Record<number, number>> = { 409: 20, 500: 2 };

/** Visits every object, within the job's limits. It holds one page at a time. */
export async function sweep(job: Job, crd: Crd, task: Sweep): Promise<{ objects: number; failed: AffectedObjects }> {
  const { client, concurrency, pageSize, progress } = job;
  const {
    through,
    brief = false,
    nameOf = namespacedName,
    reread = (item) => readObject(client, crd, through, item),
  } = task;
  const failed = new AffectedObjects();
  let objects = 0;

  /** The first attempt uses the listed copy, if that is in the right version. Every other attempt gets the object. */
  async function visitWithRetries(listed: Item, canUseListed: boolean): Promise<void> {
    let attempts = 0;
    const attempt = async (): Promise<void> => {
      attempts++;
      const item = canUseListed && attempts === 1 ? listed : await reread(listed);
      if (item) await task.visit(item);
    };
    for (let retries = 0; ; retries++) {
      try {
        return await retryOnOutage(job, attempt);
      } catch (error) {
        if (!(error instanceof CrdshiftError) || isOutage(error)) throw error;
        const allowed = error instanceof ApiError ? (RETRIES[error.status.code] ?? 0) : 0;
        if (retries >= allowed) return failed.add(nameOf(listed), error.message);
        await sleep(Math.random() * 50 * (retries + 1));
      }
    }
  }

  const versions = [...new Set([through, ...servedOf(crd)])];
  const listing: ListOptions = { versions, brief, pageSize, send: (request) => retryOnOutage(job, request) };
  for await (const page of listObjects(client, crd, listing)) {
    const remaining = page.metadata.continue ? page.metadata.remainingItemCount : 0;
    const total = remaining === undefined ? undefined : objects + page.items.length + remaining;
    await forEachConcurrently(page.items, concurrency, async (item) => {
      await visitWithRetries(item, brief || page.version === through);
      progress.count(++objects, total);
    });
    await task.checkpoint?.();
  }
  return { objects, failed };
}

/** After an error it starts no more items, waits for those in progress, and then throws the first error. */
export async function forEachConcurrently<T>(
  items: readonly T[],
  concurrency: number,
  work: (item: T) => Promise<void>,
): Promise<void> {
  // The workers share one iterator, so each item goes to one of them.
  const queue = items.values();
  const errors: unknown[] = [];
  const worker = async (): Promise<void> => {
    for (const item of queue) {
      if (errors.length > 0) return;
      await work(item).catch((error) => errors.push(error));
    }
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, items.length) }, worker));
  if (errors.length > 0) throw errors[0];
}
