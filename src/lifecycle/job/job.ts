import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeClient } from '../../kube/client.js';

/** What the commands that write have in common. */
export interface Job {
  readonly client: KubeClient;
  /** Waits for the next object's turn. */
  readonly pace: () => Promise<void>;
  /** Objects under way at once. */
  readonly concurrency: number;
  readonly pageSize?: number;
  /** How long the other apiservers get to follow a change to the CRD, in milliseconds. */
  readonly settle: number;
  /** How long an outage may last, in milliseconds. */
  readonly patience: number;
  readonly progress: Progress;
}

export interface Progress {
  /** Something new has begun. */
  say(text: string): void;
  /** How far that has come. `total` is the apiserver's estimate. */
  count(done: number, total: number | undefined): void;
}

/** A `pace` for so many objects a second. */
export function paceOf(rate: number): () => Promise<void> {
  let next = 0;
  return async () => {
    const now = performance.now();
    const turn = Math.max(next, now);
    next = turn + 1000 / rate;
    if (turn - now >= 1) await sleep(turn - now);
  };
}
