import type { X509Certificate } from 'node:crypto';
import type { CrdshiftError } from '../errors.js';
import type { KeyPair } from '../pki/inspect.js';
import type { Crd } from '../schema/crd.js';

export type AttachLog = Readonly<Record<'info' | 'warn' | 'error', (fields: object, message: string) => void>>;

/** The server's side of `--attach`: what the attach loop calls to act on it. */
export interface AttachHost {
  readonly log: AttachLog;
  useKeyPair(pair: KeyPair, authorities: readonly X509Certificate[]): void;
  /** `name` is that of the conversion. It differs from the CRD's own for Crossplane's claims. */
  useCrd(name: string, crd: Crd): void;
  /** A CRD is guarded until this says otherwise. The guard allows every write to one that is not. */
  setGuarded(crdName: string, isGuarded: boolean): void;
  countError(): void;
  /** Gets a lasting fault on every retry, so the server must throttle the log. */
  logFault(error: unknown): void;
  /** Called once, when the apiserver would accept this server. The server then stays ready through any apiserver outage. */
  markReady(): void;
  /** The server must be unready and refuse reviews with this reason, until this is called with none. */
  holdBack(reason: CrdshiftError | undefined): void;
  isDraining(): boolean;
  countRefill(crd: Crd): void;
  countUndoing(crd: Crd): void;
}
