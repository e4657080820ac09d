import { setTimeout as sleep } from 'node:timers/promises';
import { CrdshiftError, messageOf } from '../../errors.js';
import { ApiError, hasStatus } from '../../kube/status.js';
import type { Job } from './job.js';

/** How the apiserver words a call that got no verdict on its objects. It does not pass the HTTP code on. */
const NO_VERDICT = [
  /^Post "/,
  /^(stream|unexpected) error when reading response body/,
  /^context deadline exceeded/, // While it waits to retry.
  /^the server has received too many requests/, // 429
  /^the requests in progress leave no room/, // Our own 429
  /^an error on the server \("("|.*(bad gateway|upstream))/i, // 502, which only its body tells from a 500
  /^the server is currently unable to handle the request/, // 503
  /^the server was unable to return a response in the time allotted/, // 504
];

/** Whether the apiserver got no answer from the conversion webhook, as opposed to a refusal. */
export function isWebhookDown(error: unknown): boolean {
  const cause = hasStatus(error, 500) && /conversion webhook for .*? failed: (.*)/.exec(error.message)?.[1];
  return !!cause && NO_VERDICT.some((sign) => sign.test(cause));
}

/** Whether a failure is the cluster's, and says nothing about the object that met it. */
export function isOutage(error: unknown): boolean {
  if (!(error instanceof ApiError)) return error instanceof CrdshiftError && error.code === 'cluster-unreachable';
  // An apiserver that is starting knows neither its RBAC rules nor its custom resources yet.
  const starting = error.code === 'missing-permission' || (error.status.code === 404 && !error.status.details?.name);
  return starting || hasStatus(error, 429, 502, 503, 504) || isWebhookDown(error);
}

/** Whether validation, admission or the webhook refused this one object. */
export function isObjectRejected(error: unknown): error is ApiError {
  return hasStatus(error, 400, 403, 422, 500) && !isOutage(error);
}

/** Repeats a request for as long as an outage may last. */
export async function retryOnOutage<T>({ patience, progress }: Job, request: () => Promise<T>): Promise<T> {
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
  while (!(await retryOnOutage(job, holds))) {
    if (Date.now() >= deadline) throw timedOut;
    await sleep(200);
  }
}
