import { CrdshiftError } from '../../errors.js';

/** A request leaves room for smaller ones: this many times its size, but no more than this share of the limit. */
const SPARE_FACTOR = 16;
const SPARE_SHARE = 1 / 9;
/** So few bytes stand in nobody's way, and a request of them may simply try again in a second. */
const SMALL = 1 << 20;
/** A modest guess at how fast reviews are worked off, in bytes per millisecond. */
const PACE = 40_000;
/** The apiserver gives a call 30 s, retries included. */
const LONGEST_WAIT = 20_000;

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
  /** Grows it to at least this, or throws. */
  readonly hold: (bytes: number) => void;
  /** For good: it grows no more. */
  readonly release: () => void;
}

/** Bounds memory by bounding the bytes of the requests in progress. */
export class Budget {
  readonly #limit: number;
  #used = 0;
  #bookedUntil = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  open(): Share {
    let held = 0;
    return {
      hold: (wanted) => {
        if (wanted <= held) return;
        this.#check(this.#used - held, wanted);
        this.#used += wanted - held;
        held = wanted;
      },
      release: () => {
        if (held !== Infinity) this.#used -= held;
        held = Infinity;
      },
    };
  }

  #check(others: number, wanted: number): void {
    // No body is this large, but packed entries can make a reply so.
    if (wanted > this.#limit) {
      const help = 'send fewer objects, or raise --max-in-flight-bytes';
      throw new CrdshiftError('too-large', `the reply would be over twice the limit of ${this.#limit} bytes`, { help });
    }
    const spare = others <= SMALL ? 0 : Math.min(wanted * SPARE_FACTOR, this.#limit * SPARE_SHARE);
    if (others + wanted + spare > this.#limit) throw new Overloaded(this.#limit, this.#book(wanted));
  }

  /** Gives each refused request its own time to return. Told the same, they would collide until their retries ran out. */
  #book(bytes: number): number {
    if (bytes <= SMALL) return 1;
    const now = performance.now();
    const wait = Math.max(this.#bookedUntil - now, 0) + bytes / PACE;
    // With the book full, chance spreads them.
    if (wait > LONGEST_WAIT) return Math.ceil(((1 + Math.random()) * LONGEST_WAIT) / 2000);
    this.#bookedUntil = now + wait;
    return Math.ceil(wait / 1000);
  }
}
