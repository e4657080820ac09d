import { Session } from 'node:inspector/promises';

/** Gives back the memory that start-up used, a fifth of the whole. An idle process would keep it for good. */
export async function compactHeap(): Promise<void> {
  const session = new Session();
  session.connect();
  // The collection runs as a task, which does not itself keep the process alive.
  const keepAlive = setInterval(() => {}, 10);
  await session.post('HeapProfiler.collectGarbage');
  clearInterval(keepAlive);
  // Disconnecting from within the reply would deadlock.
  setImmediate(() => session.disconnect());
}
