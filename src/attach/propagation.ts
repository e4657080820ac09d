import type { X509Certificate } from 'node:crypto';
import type { HeldCrd } from '../crossplane/xrd.js';
import { CrdshiftError } from '../errors.js';
import type { Crd } from '../schema/crd.js';
import { isAttached, type Target } from './target.js';

/** How many milliseconds Crossplane may take to copy a stanza before that is reported. */
const PATIENCE = 10_000;

/** Tells whether a stanza has reached the apiserver, which reads CRDs and never their XRD. */
export class Propagation {
  readonly #target: Target;
  readonly #report: (error: CrdshiftError) => void;
  /** By XRD, since when its stanza has waited for Crossplane. */
  readonly #awaitedSince = new Map<string, number>();

  constructor(target: Target, report: (error: CrdshiftError) => void) {
    this.#target = target;
    this.#report = report;
  }

  /** Whether the apiserver calls the target, and trusts these CAs. */
  isComplete(held: HeldCrd, authorities: readonly X509Certificate[]): boolean {
    const trusts = (crd: Crd | undefined): boolean => crd !== undefined && isAttached(crd, this.#target, authorities);
    const { name } = held.metadata;
    if (!trusts(held)) return false;
    if (held.generated?.every(trusts) ?? true) {
      this.#awaitedSince.delete(name);
      return true;
    }

    const since = this.#awaitedSince.get(name) ?? performance.now();
    this.#awaitedSince.set(name, since);
    if (performance.now() - since > PATIENCE) {
      const message = "Crossplane has not copied the XRD's stanza to the CRDs that it generates";
      const help = `check that Crossplane runs, and read the events in \`kubectl describe xrd ${name}\``;
      this.#report(new CrdshiftError('attach-refused', message, { where: name, help }));
    }
    return false;
  }
}
