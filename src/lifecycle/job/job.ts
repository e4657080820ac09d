import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeClient } from '../../kube/client.js';

/** The client and the limits of one run of `migrate`, `retire` or `detach`. */
export interface Job {
  readonly client: KubeClient;
  /** Waits until `--rate` allows the next object. */
  readonly pace: () => Promise<void>;
  /** How many objects are processed at once. */
  readonly concurrency: number;
  readonly pageSize?: number;
  /** How long the other apiservers get to follow a change to the CRD, in milliseconds. */
  readonly settle: number;
  /** How long requests are retried during an outage, in milliseconds. */
  readonly patience: number;
  readonly progress: Progress;
}

export interface Progress {
  /** Announces a new phase. */
  say(text: string): void;
  /** Reports how many objects the phase has processed. `total` is the apiserver's estimate. */
  count(done: number, total: number | undefined): void;
}

/** Makes a `pace` that allows `rate` objects a second. */
export function paceOf(rate: number): () => Promise<void> {
  let next = 0;
  return async () => {
    const now = performance.now();
    const turn = Math.max(next, now);
    next = turn + 1000 / rate;
    if (turn - now >= 1) await sleep(turn - now);
  };
}

export function dryRunQuery(isDryRun: boolean): { dryRun?: 'All' } {
  return isDryRun ? { dryRun: 'All' } : {};
}
