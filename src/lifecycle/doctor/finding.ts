/** Something that `doctor` has to say. */
export interface Finding {
  /** An error breaks requests now, and a warning is likely to. A note is no fault. */
  readonly severity: 'error' | 'warning' | 'note';
  /** Each has a row in docs/retiring.md. */
  readonly check: Check;
  readonly message: string;
  readonly help: string;
  /** The objects at fault, or the first of them. */
  readonly objects?: readonly string[];
}

export type Check =
  | 'not-established'
  | 'strategy-none'
  | 'detached'
  | 'old-stored-version'
  | 'needless-webhook'
  | 'ca-bundle'
  | 'ca-expiry'
  | 'service'
  | 'endpoints'
  | 'webhook-unreachable'
  | 'unconvertible'
  | 'unlistable'
  | 'removed-version-manager'
  | 'old-version-manager'
  | 'large-remainder'
  | 'not-checked';

export function finding(
  severity: Finding['severity'],
  check: Check,
  message: string,
  help: string,
  objects?: readonly string[],
): Finding {
  return { severity, check, message, help, ...(objects && { objects }) };
}
