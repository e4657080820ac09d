import { setImmediate } from 'node:timers/promises';

/** How many milliseconds a review may work before it lets other requests and the probes run. */
const SLICE = 1;

/** Paused reviews resume one per turn of the event loop, so a new request waits for one of them and not for all. */
let queue: Promise<void> = Promise.resolve();

/** Returns a function to await between pieces of work. It pauses when the slice is used up, then calls `afterPause`. */
export function takeTurns(afterPause: () => void): () => Promise<void> {
  let sliceStart = performance.now();
  return async () => {
    if (performance.now() - sliceStart < SLICE) return;
    queue = queue.then(() => setImmediate());
    await queue;
    afterPause();
    sliceStart = performance.now();
  };
}
