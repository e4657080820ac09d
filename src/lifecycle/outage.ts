import { setTimeout as sleep } from 'node:timers/promises';
import { CrdshiftError, messageOf } from '../errors.js';
import { ApiError, hasStatus } from '../kube/status.js';
import type { Job } from './job.js';

/** Whether the apiserver got no answer from the conversion webhook, as opposed to a refusal. */
export function isWebhookDown(error: unknown): boolean {
  return hasStatus(error, 500) && /conversion webhook for .* failed: Post "/.test(error.message);
}

/** Whether a failure is the cluster's, and says nothing about the object that met it. */
export function isOutage(error: unknown): boolean {
  if (!(error instanceof ApiError)) return error instanceof CrdshiftError && error.code === 'cluster-unreachable';
  // An apiserver that is starting knows neither its RBAC rules nor its custom resources yet.
  const starting = error.code === 'missing-permission' || (error.status.code === 404 && !error.status.details?.name);
  return starting || hasStatus(error, 429, 502, 503, 504) || isWebhookDown(error);
}

/** Repeats a request for as long as an outage may last. */
export async function patiently<T>({ patience, progress }: Job, request: () => Promise<T>): Promise<T> {
  let deadline: number | undefined;
  for (let pause = 100; ; pause = Math.min(2 * pause, 2000)) {
    try {
      return await request();
    } catch (error) {
      deadline ??= Date.now() + patience;
      if (!isOutage(error) || Date.now() >= deadline) throw error;
      progress.say(`Waiting for the cluster: ${messageOf(error)}`);
    }
    await sleep(pause);
  }
}

/** Waits until a condition holds, or throws `timedOut`. */
export async function waitUntil(job: Job, holds: () => Promise<boolean>, timedOut: CrdshiftError): Promise<void> {
  const deadline = Date.now() + job.patience;
  while (!(await patiently(job, holds))) {
    if (Date.now() >= deadline) throw timedOut;
    await sleep(200);
  }
}
