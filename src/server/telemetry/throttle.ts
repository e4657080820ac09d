import type { Log } from './log.js';

const WINDOW_SECONDS = 60;
const LINES_PER_LEVEL = 200;

/** Keeps a fault that repeats, as when the apiserver retries ten times a second, from flooding the log. */
export class Throttle {
  readonly #log: Log;
  readonly #linesPerSubject: number;
  readonly #bySubject = new Map<string, number>();
  /** Each level has its own budget, so that a flood of warnings cannot hide an error. */
  #byLevel = { warn: 0, error: 0 };
  #withheld = 0;

  constructor(log: Log, linesPerSubject = 3) {
    this.#log = log;
    this.#linesPerSubject = linesPerSubject;
  }

  /** Whether a line on this subject may be written now. If so, it is counted as written. */
  admits(level: 'warn' | 'error', subject: string): boolean {
    if (this.#bySubject.size === 0) setTimeout(() => this.#endWindow(), WINDOW_SECONDS * 1000).unref();
    const key = `${level} ${subject}`;
    const lines = this.#bySubject.get(key) ?? 0;
    if (lines >= this.#linesPerSubject || this.#byLevel[level] >= LINES_PER_LEVEL) {
      this.#withheld++;
      return false;
    }
    this.#bySubject.set(key, lines + 1);
    this.#byLevel[level]++;
    return true;
  }

  #endWindow(): void {
    const lines = this.#withheld;
    if (lines) this.#log.warn({ lines }, `left out ${lines} more lines like those of the last ${WINDOW_SECONDS} s`);
    this.#bySubject.clear();
    this.#byLevel = { warn: 0, error: 0 };
    this.#withheld = 0;
  }
}
