import { url as debuggerUrl } from 'node:inspector';
import { isMainThread, Worker } from 'node:worker_threads';
import { describe } from '../convert/error.js';
import type { Log } from './telemetry/log.js';
import type { Webhook } from './review/webhook.js';

const BEATS_PER_TIMEOUT = 5;

// A worker thread watches a counter that the main thread increments. When that stops, the worker calls `hook` on the
// main thread through the inspector, which is the only way to interrupt a loop, and opens no port. It counts missed
// beats and not time, so that a suspended process does not look stuck.
const WATCHER = `
  const { beats, interval, patience, hook } = require('node:worker_threads').workerData;
  let last, missed = 0;
  setInterval(() => {
    const now = Atomics.load(beats, 0);
    missed = now === last ? missed + 1 : 0;
    last = now;
    if (missed < patience) return;
    const session = new (require('node:inspector').Session)();
    session.connectToMainThread();
    session.post('Runtime.evaluate', { expression: 'globalThis[Symbol.for(' + JSON.stringify(hook) + ')]()' });
    session.disconnect();
  }, interval);`;

/** Ends the process if a step never returns, after logging the object and where the step is. Returns a function to stop. */
export function startWatchdog(webhook: Webhook, log: Log): () => void {
  const seconds = webhook.limits.stepTimeoutSeconds;
  if (seconds === 0 || !isMainThread) return () => {};
  if ('permission' in process && process.permission) {
    log.warn({}, "Node's permission model turns the watchdog off; only the liveness probe ends a stuck step");
    return () => {};
  }
  // A step that is paused in a debugger is not stuck.
  if (debuggerUrl()) return () => {};

  const hook = `crdshift.watchdog.${crypto.randomUUID()}`;
  Reflect.set(globalThis, Symbol.for(hook), () => {
    // Exit only if one object has taken all this time, and the user's code is on the stack. Our own code always ends.
    if (!webhook.current || performance.now() - webhook.current.since < seconds * 1000) return;
    const stack = foreignFrames();
    if (stack.length === 0) return;
    const { object, version } = webhook.current;
    const message = `${describe(object, version)}: a step has not returned for ${seconds} s, so the process exits`;
    log.error({ code: 'step-stuck', stack }, message);
    // process.exit would wait for the inspector, which is busy with this very call.
    (process as unknown as { reallyExit(code: number): never }).reallyExit(1);
  });

  const beats = new Int32Array(new SharedArrayBuffer(4));
  const interval = (seconds * 1000) / BEATS_PER_TIMEOUT;
  const heart = setInterval(() => Atomics.add(beats, 0, 1), interval / 2).unref();
  const workerData = { beats, interval, patience: BEATS_PER_TIMEOUT, hook };
  const worker = new Worker(WATCHER, { eval: true, workerData, execArgv: [], env: {} });
  worker.on('error', (err) => log.warn({ err }, 'the watchdog has stopped; only the liveness probe ends a stuck step'));
  worker.unref();

  return () => {
    clearInterval(heart);
    Reflect.deleteProperty(globalThis, Symbol.for(hook));
    void worker.terminate();
  };
}

/** The interrupted calls that are not crdshift's own: the step, with its file and line. */
function foreignFrames(): string[] {
  Error.stackTraceLimit = 100;
  const own = new URL('..', import.meta.url).href;
  const frames = (new Error().stack ?? '').split('\n').slice(1);
  const isForeign = (frame: string): boolean => !frame.includes(own) && !/<anonymous>(:\d+:\d+)?\)?$|node:/.test(frame);
  return frames
    .filter(isForeign)
    .slice(0, 5)
    .map((frame) => frame.trim());
}
