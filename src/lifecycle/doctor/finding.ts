import type { Affected } from '../job/affected.js';

/** One result of `doctor`. */
export interface DoctorFinding {
  /** An error breaks requests now, and a warning is likely to. A note is no fault. */
  readonly severity: 'error' | 'warning' | 'note';
  /** Each has a row in docs/retiring.md. */
  readonly code: DoctorCode;
  readonly message: string;
  readonly help: string;
  readonly affected?: Affected;
}

export type DoctorCode =
  | 'not-established'
  | 'strategy-none'
  | 'detached'
  | 'stanza-undone'
  | 'behind-xrd'
  | 'unbound-claim'
  | 'old-stored-version'
  | 'needless-webhook'
  | 'ca-bundle'
  | 'ca-expiry'
  | 'service'
  | 'endpoints'
  | 'webhook-unreachable'
  | 'unguarded'
  | 'stale-guard'
  | 'guard-unreachable'
  | 'unconvertible'
  | 'unlistable'
  | 'removed-version-manager'
  | 'removed-version-owner'
  | 'left-policy'
  | 'old-version-manager'
  | 'invalid-object'
  | 'foreign-stash'
  | 'unproven-migration'
  | 'large-remainder'
  | 'outdated-remainder'
  | 'carried-value'
  | 'overruled-value'
  | 'unreachable-remainder'
  | 'not-checked';

export function finding(
  severity: DoctorFinding['severity'],
  code: DoctorCode,
  message: string,
  help: string,
  affected?: Affected,
): DoctorFinding {
  return { severity, code, message, help, ...(affected && { affected }) };
}
