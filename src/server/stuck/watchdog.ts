// Interrupts a step that never returns. A worker thread notices that one conversion goes on and on, and has the
// inspector end the JavaScript that the main thread is running. That opens no port.
import { url as debuggerUrl } from 'node:inspector';
import { isMainThread, MessageChannel, Worker } from 'node:worker_threads';
import type { Log } from '../telemetry/log.js';

const TICK_MILLISECONDS = 200;

// `running` holds the number of the watched call, or 0. The hook runs on the main thread, and says whether to interrupt.
const WATCHER = `
  const { running, tick, hook } = require('node:worker_threads').workerData;
  const expression = 'globalThis[Symbol.for(' + JSON.stringify(hook) + ')]?.()';
  let last = 0;
  let isAsking = false;
  setInterval(() => {
    const now = Atomics.load(running, 0);
    const isSameCall = now !== 0 && now === last;
    last = now;
    if (!isSameCall || isAsking) return;
    isAsking = true;
    const session = new (require('node:inspector').Session)();
    const finish = () => {
      session.disconnect();
      isAsking = false;
    };
    session.connectToMainThread();
    session.post('Runtime.evaluate', { expression }, (_error, answer) => {
      if (answer?.result.value === true) session.post('Runtime.terminateExecution', finish);
      else finish();
    });
  }, tick);`;

/** A call that may be interrupted. */
interface Watched {
  /** Ticks are counted and not time, so that a suspended process does not look stuck. */
  ticksLeft: number;
  readonly onStuck: (stack: string[]) => void;
}

export class Watchdog {
  readonly #hook = `crdshift.watchdog.${crypto.randomUUID()}`;
  readonly #running = new Int32Array(new SharedArrayBuffer(4));
  readonly #channel = new MessageChannel();
  readonly #worker: Worker;
  /** The first is running, or is about to. */
  readonly #tasks: (() => void)[] = [];
  #calls = 0;
  #watched: Watched | undefined;
  #isInterrupting = false;

  /** `undefined` where a step cannot be interrupted, or should not be. */
  static start(log: Log): Watchdog | undefined {
    // A step that is paused in a debugger is not stuck.
    if (!isMainThread || debuggerUrl()) return undefined;
    if (!('permission' in process && process.permission)) return new Watchdog(log);
    log.warn({}, "Node's permission model turns the watchdog off; only the liveness probe ends a stuck step");
    return undefined;
  }

  private constructor(log: Log) {
    Reflect.set(globalThis, Symbol.for(this.#hook), () => this.#tick());
    // Node survives an interruption only in the callback of a port. Elsewhere it aborts, with a corrupted async stack.
    this.#channel.port1.on('message', () => this.#runFirstTask()).unref();
    const workerData = { running: this.#running, tick: TICK_MILLISECONDS, hook: this.#hook };
    this.#worker = new Worker(WATCHER, { eval: true, workerData, execArgv: [], env: {} });
    this.#worker.on('error', (err) =>
      log.warn({ err }, 'the watchdog has stopped; only the liveness probe ends a stuck step'),
    );
    this.#worker.unref();
  }

  /** Runs a task in which `watch` may be called. After an interruption, the task runs again from its start. */
  run<T>(task: () => T): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#tasks.push(() => {
        try {
          resolve(task());
        } catch (error) {
          reject(error as Error);
        }
      });
      this.#channel.port2.postMessage(0);
    });
  }

  /** If the call takes this long, and is in the user's code then, `onStuck` gets the place and the task is interrupted. */
  watch<T>(call: () => T, seconds: number, onStuck: Watched['onStuck']): T {
    this.#watched = { ticksLeft: Math.ceil((seconds * 1000) / TICK_MILLISECONDS), onStuck };
    this.#calls = (this.#calls % 2 ** 30) + 1;
    Atomics.store(this.#running, 0, this.#calls);
    try {
      return call();
    } finally {
      this.#stopWatching();
      // The call has ended just too late. Waiting here keeps the interruption from hitting other work.
      while (this.#isInterrupting);
    }
  }

  stop(): void {
    Reflect.deleteProperty(globalThis, Symbol.for(this.#hook));
    this.#channel.port1.close();
    void this.#worker.terminate();
  }

  #runFirstTask(): void {
    this.#isInterrupting = false;
    this.#tasks[0]?.();
    this.#tasks.shift();
  }

  #stopWatching(): void {
    this.#watched = undefined;
    Atomics.store(this.#running, 0, 0);
  }

  #tick(): boolean {
    const watched = this.#watched;
    if (!watched || --watched.ticksLeft > 0) return false;
    // Our own code always ends.
    const stack = foreignFrames();
    if (stack.length === 0) return false;

    // No `finally` runs after an interruption, so everything is put in order now.
    this.#stopWatching();
    watched.onStuck(stack);
    this.#channel.port2.postMessage(0);
    this.#isInterrupting = true;
    return true;
  }
}

/** The interrupted calls that are not crdshift's own: the step, with its file and line. */
function foreignFrames(): string[] {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 100;
  const frames = (new Error().stack ?? '').split('\n').slice(1);
  Error.stackTraceLimit = stackTraceLimit;
  const own = new URL('../..', import.meta.url).href;
  const isForeign = (frame: string): boolean => !frame.includes(own) && !/<anonymous>(:\d+:\d+)?\)?$|node:/.test(frame);
  return frames
    .filter(isForeign)
    .slice(0, 5)
    .map((frame) => frame.trim());
}
