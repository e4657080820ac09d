import { setImmediate } from 'node:timers/promises';
import type { Task } from '../../wire/format.js';

/** How many milliseconds large reviews may keep small ones waiting. */
const SLICE = 1;

let queue: Promise<void> = Promise.resolve();

/** One waiter goes on in each turn of the event loop, so a new call starts after one slice however many are waiting. */
function nextTurn(): Promise<void> {
  return (queue = queue.then(() => setImmediate()));
}

/** Runs a task in slices. `afterPause` may throw to end it. */
export async function takeTurns<Result>(task: Task<Result>, afterPause: () => void): Promise<Result> {
  for (let sliceStart = performance.now(); ;) {
    const step = task.next();
    if (step.done) return step.value;
    if (performance.now() - sliceStart < SLICE) continue;
    await nextTurn();
    afterPause();
    sliceStart = performance.now();
  }
}
