import type { CrdshiftError } from '../errors.js';
import type { KeyPair } from '../pki/inspect.js';
import type { Crd } from '../schema/crd.js';

export type AttachLog = Readonly<Record<'info' | 'warn' | 'error', (fields: object, message: string) => void>>;

/** What attaching needs of the server. */
export interface AttachHost {
  readonly log: AttachLog;
  useKeyPair(pair: KeyPair): void;
  useCrd(crd: Crd): void;
  countError(): void;
  /** Called once, when the apiserver would accept this server. An outage does not take it back. */
  markReady(): void;
  /** The server must be unready and refuse reviews with this reason, until this is called with none. */
  holdBack(reason: CrdshiftError | undefined): void;
  isDraining(): boolean;
  countRefill(crd: Crd): void;
}
