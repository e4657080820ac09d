import { setTimeout as sleep } from 'node:timers/promises';
import { CrdshiftError } from '../../errors.js';
import { hasStatus } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { servedOf } from './crd.js';
import type { Job } from './job.js';
import { listObjects, namespacedName, readObject, type Item, type ListOptions } from './objects.js';
import { isOutage, retryOnOutage } from './outage.js';
import { AffectedObjects } from './affected.js';

export interface Sweep {
  /** The version that `visit` sees. */
  readonly through: string;
  /** Whether the metadata is enough. */
  readonly brief?: boolean;
  /** It runs again, on a fresh copy, after a conflict or an outage. Any other CrdshiftError fails this object alone. */
  visit(item: Item): Promise<void> | void;
  /** Runs after each page. A throw ends the sweep. */
  checkpoint?(): Promise<void>;
}

export interface Swept {
  readonly objects: number;
  readonly failed: AffectedObjects;
}

const CONFLICT_RETRIES = 20;
const ERROR_RETRIES = 2;

/** Visits every object, within the job's limits. It holds one page at a time. */
export async function sweep(job: Job, crd: Crd, task: Sweep): Promise<Swept> {
  const { client, concurrency, pageSize, progress } = job;
  const { through, brief = false } = task;
  const failed = new AffectedObjects();
  let objects = 0;

  async function settle(listed: Item, usable: boolean): Promise<void> {
    const attempt = async (): Promise<void> => {
      const listedWillDo = usable;
      usable = false;
      const item = listedWillDo ? listed : await readObject(client, crd, through, listed);
      if (item) await task.visit(item);
    };
    for (let retries = 0; ; retries++) {
      try {
        return await retryOnOutage(job, attempt);
      } catch (error) {
        if (!(error instanceof CrdshiftError) || isOutage(error)) throw error;
        const allowed = hasStatus(error, 409) ? CONFLICT_RETRIES : hasStatus(error, 500) ? ERROR_RETRIES : 0;
        if (retries >= allowed) return failed.add(namespacedName(listed), error.message);
        await sleep(Math.random() * 50 * (retries + 1));
      }
    }
  }

  const versions = [...new Set([through, ...servedOf(crd)])];
  const listing: ListOptions = { versions, brief, pageSize, send: (request) => retryOnOutage(job, request) };
  for await (const page of listObjects(client, crd, listing)) {
    const { continue: more, remainingItemCount = more ? undefined : 0 } = page.metadata;
    const total = remainingItemCount === undefined ? undefined : objects + page.items.length + remainingItemCount;
    await forEachConcurrently(page.items, concurrency, async (item) => {
      await settle(item, brief || page.version === through);
      progress.count(++objects, total);
    });
    await task.checkpoint?.();
  }
  return { objects, failed };
}

/** After a throw nothing more is started, and what is under way ends before the throw is passed on. */
export async function forEachConcurrently<T>(
  items: readonly T[],
  concurrency: number,
  work: (item: T) => Promise<void>,
): Promise<void> {
  let next = 0;
  const errors: unknown[] = [];
  const worker = async (): Promise<void> => {
    while (next < items.length && errors.length === 0) await work(items[next++]!).catch((error) => errors.push(error));
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, items.length) }, worker));
  if (errors.length > 0) throw errors[0];
}
