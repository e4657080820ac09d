import { CrdshiftError } from '../../errors.js';

export interface Limits {
  /** The largest request body. */
  readonly maxBodyBytes: number;
  /** The bodies of all requests in progress together. Memory needs about three times this, above what is used when idle. */
  readonly maxInFlightBytes: number;
  /** How deeply an object may nest. */
  readonly maxDepth: number;
  /** How long the TLS handshake, and then the headers, may take to arrive. */
  readonly headerTimeoutSeconds: number;
  /** How long a request's body may take to arrive, and a reply to be taken. */
  readonly bodyTimeoutSeconds: number;
  /** How long one object may take to convert, after which its step is interrupted. 0 turns that off. */
  readonly stepTimeoutSeconds: number;
}

/** They fit a memory limit of 1 GiB. */
export const DEFAULT_LIMITS: Limits = {
  maxBodyBytes: 128 << 20,
  maxInFlightBytes: 144 << 20,
  maxDepth: 500,
  headerTimeoutSeconds: 10,
  bodyTimeoutSeconds: 30,
  stepTimeoutSeconds: 15,
};

/** Deeper objects could overflow the call stack. */
const DEEPEST = 1000;
const DAY = 86_400;

export function limitsFrom(given: Partial<Limits> = {}): Limits {
  const limits = { ...DEFAULT_LIMITS };
  const set = (name: keyof Limits, min: number, max: number, fallback = limits[name]): void => {
    const value = given[name] ?? fallback;
    limits[name] = value;
    if (value >= min && value <= max) return;
    const flag = `--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
    throw new CrdshiftError('bad-usage', `${name} (${flag}) must be from ${min} to ${max}, not ${value}`);
  };
  set('maxBodyBytes', 1, 2 ** 31 - 1);
  // If only the body limit is raised, the in-flight limit follows it, with an eighth more for small requests.
  const roomy = Math.max(limits.maxInFlightBytes, Math.ceil(limits.maxBodyBytes * 1.125));
  set('maxInFlightBytes', given.maxBodyBytes ?? 1, Infinity, roomy);
  limits.maxBodyBytes = Math.min(limits.maxBodyBytes, limits.maxInFlightBytes);
  set('maxDepth', 3, DEEPEST);
  set('headerTimeoutSeconds', 0.1, DAY);
  set('bodyTimeoutSeconds', 0.1, DAY);
  set('stepTimeoutSeconds', 0, DAY);
  return limits;
}
