import { CrdshiftError, messageOf } from '../errors.js';
import type { AttachLog } from './host.js';

const REPEAT_AFTER = 60_000;

/** Logs faults that last, each kind once a minute. */
export class FaultLog {
  readonly #log: AttachLog;
  readonly #loggedAt = new Map<string, number>();

  constructor(log: AttachLog) {
    this.#log = log;
  }

  write(error: unknown): void {
    const { code, where, help } = error instanceof CrdshiftError ? error : ({} as Partial<CrdshiftError>);
    const message = `cannot attach: ${messageOf(error)}`;
    const now = performance.now();
    for (const [key, time] of this.#loggedAt) {
      if (now - time > REPEAT_AFTER) this.#loggedAt.delete(key);
    }
    const key = `${where} ${message}`;
    if (this.#loggedAt.has(key)) return;
    this.#loggedAt.set(key, now);
    this.#log.error({ code, where, help }, message);
  }
}
