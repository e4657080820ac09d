import { CrdshiftError } from '../../errors.js';

const MIB = 1 << 20;
/** The apiserver gives a call 30 s, retries included. */
const MAX_RETRY_AFTER_SECONDS = 20;

export class Overloaded extends CrdshiftError {
  readonly retryAfterSeconds: number;

  constructor(limit: number, retryAfterSeconds: number) {
    super('overloaded', `the requests in progress leave no room for this one within ${limit} bytes`, {
      help: 'try again; if this lasts, add replicas or raise --max-in-flight-bytes',
    });
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** One request's part of the budget: the size of its body, or half that of its reply if that is more. */
export interface Share {
  /** Grows the share to at least this many bytes, or throws. Does nothing after `release`. */
  hold(bytes: number): void;
  release(): void;
}

/** Bounds memory by bounding the bytes of the requests in progress. */
export class Budget {
  readonly #limit: number;
  #used = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  open(): Share {
    let held = 0;
    let isReleased = false;
    return {
      hold: (wanted) => {
        if (isReleased || wanted <= held) return;
        this.#checkRoom(wanted, this.#used - held);
        this.#used += wanted - held;
        held = wanted;
      },
      release: () => {
        if (!isReleased) this.#used -= held;
        isReleased = true;
      },
    };
  }

  #checkRoom(wanted: number, heldByOthers: number): void {
    // No body is this large, but a reply can be, since a compressed remainder expands.
    if (wanted > this.#limit) {
      const help = 'send fewer objects, or raise --max-in-flight-bytes';
      throw new CrdshiftError('too-large', `the reply would be over twice the limit of ${this.#limit} bytes`, { help });
    }
    // So that large requests cannot starve small ones, a request is admitted only if 16 times its size (at most a ninth
    // of the limit) stays free. On a server that is nearly idle, it only has to fit.
    const keptFree = heldByOthers <= MIB ? 0 : Math.min(wanted * 16, this.#limit / 9);
    if (heldByOthers + wanted + keptFree <= this.#limit) return;
    // Retry-After is random, and longer for larger requests, so that those refused together do not return together.
    const longestWait = Math.min(4 + wanted / (4 * MIB), MAX_RETRY_AFTER_SECONDS);
    throw new Overloaded(this.#limit, 1 + Math.floor(Math.random() * longestWait));
  }
}
