import type { Log } from './log.js';

const WINDOW_SECONDS = 60;
const LINES_PER_SUBJECT = 3;
const LINES_IN_ALL = 200;

/** Keeps a fault that the apiserver retries ten times a second from flooding the log. */
export class Throttle {
  readonly #log: Log;
  readonly #lines = new Map<string, number>();
  #admitted = 0;
  #withheld = 0;

  constructor(log: Log) {
    this.#log = log;
  }

  /** Whether a line on this subject may be written now. */
  admits(subject: string): boolean {
    if (this.#admitted === 0) setTimeout(() => this.#endWindow(), WINDOW_SECONDS * 1000).unref();
    const lines = this.#lines.get(subject) ?? 0;
    if (lines >= LINES_PER_SUBJECT || this.#admitted >= LINES_IN_ALL) {
      this.#withheld++;
      return false;
    }
    this.#lines.set(subject, lines + 1);
    this.#admitted++;
    return true;
  }

  #endWindow(): void {
    const lines = this.#withheld;
    if (lines) this.#log.warn({ lines }, `left out ${lines} more lines like those of the last ${WINDOW_SECONDS} s`);
    this.#lines.clear();
    this.#admitted = this.#withheld = 0;
  }
}
