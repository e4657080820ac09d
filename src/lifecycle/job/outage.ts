import { setTimeout as sleep } from 'node:timers/promises';
import { CrdshiftError, messageOf } from '../../errors.js';
import { ApiError, hasStatus } from '../../kube/status.js';
import type { Job } from './job.js';

// The apiserver reports every failed webhook call as a 500, and passes on only a text. For an HTTP error, that is the
// message of the reply's Status, which crdshift starts with the error's code, or else the apiserver's own wording.
export const OVERLOAD_TEXT = /^(overloaded: |the server has received too many requests)/;

/** The HTTP codes of an apiserver, or a proxy before it, that cannot answer just now. */
export const BUSY_STATUSES: readonly number[] = [429, 502, 503, 504];

/** The texts for a call that failed before the webhook looked at the objects. */
const OUTAGE_TEXTS = [
  OVERLOAD_TEXT, // 429
  /^Post "/,
  /^(stream|unexpected) error when reading response body/,
  /^context deadline exceeded/, // While the apiserver waits to retry.
  /^an error on the server \("("|.*(bad gateway|upstream))/i, // 502. It differs from a 500 only in its body.
  /^the server is currently unable to handle the request/, // 503
  /^the server was unable to return a response in the time allotted/, // 504
];

/** Whether the apiserver got no answer from the conversion webhook, as opposed to a refusal. */
export function isWebhookDown(error: unknown): boolean {
  if (!hasStatus(error, 500)) return false;
  const cause = /conversion webhook for .*? failed: (.*)/.exec(error.message)?.[1] ?? '';
  return OUTAGE_TEXTS.some((text) => text.test(cause));
}

/** Whether the cluster is at fault, and not the object in the request. */
export function isOutage(error: unknown): boolean {
  if (!(error instanceof ApiError)) return error instanceof CrdshiftError && error.code === 'cluster-unreachable';
  // An apiserver that is starting knows neither its RBAC rules nor its custom resources yet.
  const starting = error.code === 'missing-permission' || (error.status.code === 404 && !error.status.details?.name);
  return starting || hasStatus(error, ...BUSY_STATUSES) || isWebhookDown(error);
}

/** Whether validation, admission or the webhook refused this one object. */
export function isObjectRejected(error: unknown): error is ApiError {
  return hasStatus(error, 400, 403, 422, 500) && !isOutage(error);
}

/** Says why a request through `version` was rejected for its object. Throws any other error on. */
export function describeRejection(error: unknown, version: string): string {
  if (!isObjectRejected(error)) throw error;
  return `through ${version}: ${error.message}`;
}

/** Retries a request during an outage, for up to `--patience`. */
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
