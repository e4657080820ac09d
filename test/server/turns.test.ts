import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { takeTurns } from '../../src/server/review/turns.js';

test('however many tasks are waiting, a turn of the event loop runs one slice, and they go round', async () => {
  const slices: string[] = [];
  async function task(name: string) {
    const pause = takeTurns(() => {});
    for (let slice = 0; slice < 3; slice++) {
      slices.push(name);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3);
      await pause();
    }
  }
  const done = Promise.all(['a', 'b', 'c'].map(task));
  for (let before = slices.length; slices.length < 9; before = slices.length) {
    await nextTurn();
    expect(slices.length - before).toBeLessThanOrEqual(1);
  }
  await done;
  expect(slices.join('')).toBe('abcabcabc');
});
