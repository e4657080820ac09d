import type { X509Certificate } from 'node:crypto';
import { certificatesIn } from './ca-bundle.js';
import type { TlsIdentity, Lifetimes } from './identity.js';

/** Milliseconds for the apiservers to load a caBundle: before we `first` turn ready, and before `later` rotations. */
const SETTLING = { first: 1000, later: 5000 };
/** How long a CA stays published after it was replaced: ample for every replica to have moved on. */
const OVERLAP = 600_000;

/**
 * Which CAs to publish, and which certificate to present. Replicas need no leader for this. Each adds the CAs that it
 * needs to each caBundle, and presents a new certificate only after all of them have trusted it for a while.
 * A CA is removed only after no caBundle has gained one for OVERLAP.
 */
export class Rotation {
  readonly #overlap: number;
  readonly #useIdentity: (identity: TlsIdentity) => void;
  #serving: TlsIdentity | undefined;
  #newest: TlsIdentity | undefined;
  #trustedSince = Infinity;
  #quietSince = 0;

  constructor(lifetimes: Lifetimes, useIdentity: (identity: TlsIdentity) => void) {
    this.#overlap = Math.min(OVERLAP, lifetimes.authority / 3);
    this.#useIdentity = useIdentity;
  }

  get newest(): TlsIdentity | undefined {
    return this.#newest;
  }

  /** Whether the apiservers have had time to load the CAs of the newest certificate. */
  get isSettled(): boolean {
    return performance.now() - this.#trustedSince >= SETTLING.first;
  }

  /** Takes the identity that the source has now, which may be the same as before. */
  offer(identity: TlsIdentity): void {
    const hasSameAuthorities = identity.authorities.join() === this.#newest?.authorities.join();
    if (hasSameAuthorities && identity.pair.cert === this.#newest?.pair.cert) return;
    if (!hasSameAuthorities) this.#quietSince = performance.now();
    this.#newest = identity;
    this.#trustedSince = Infinity;
  }

  /** Takes the caBundles of an object, before and after a change. */
  noteBundles(before: readonly string[], after: readonly string[]): void {
    const known = before.flatMap(certificatesIn);
    const isNew = (authority: X509Certificate): boolean => !known.some((each) => each.raw.equals(authority.raw));
    if (after.flatMap(certificatesIn).some(isNew)) this.#quietSince = performance.now();
  }

  /** The CAs that a caBundle should have, and whether it has others that are due to be removed. */
  authoritiesFor(trusted: readonly X509Certificate[]): { authorities: X509Certificate[]; dropsOthers: boolean } {
    const needed = [...(this.#newest?.authorities ?? []), ...(this.#serving?.authorities ?? [])];
    const others = trusted.filter((each) => !needed.some((own) => own.raw.equals(each.raw)));
    const dropsOthers = others.length > 0 && performance.now() - this.#quietSince > this.#overlap;
    return { authorities: dropsOthers ? needed : [...others, ...needed], dropsOthers };
  }

  /** Moves the server to the newest certificate as soon as that is safe. `isTrusted` says whether all callers trust it. */
  present({ isTrusted, isReady }: { isTrusted: boolean; isReady: boolean }): void {
    const now = performance.now();
    this.#trustedSince = isTrusted ? Math.min(this.#trustedSince, now) : Infinity;
    if (!this.#newest || this.#serving === this.#newest) return;

    const canWait = isReady && this.#serving !== undefined && this.#serving.expiry > Date.now() + SETTLING.later;
    if (canWait && now - this.#trustedSince < SETTLING.later) return;
    this.#useIdentity(this.#newest);
    this.#serving = this.#newest;
  }
}
