import type { FieldPath } from '../../json/field.js';
import type { Json, JsonObject } from '../../json/value.js';

/** Each has a row in docs/checking.md. */
export type Law =
  | 'refused'
  | 'invalid-output'
  | 'pruned-output'
  | 'unmapped'
  | 'no-result'
  | 'not-inverse'
  | 'fragile'
  | 'respelled'
  | 'carried'
  | 'round-trip'
  | 'edit-lost'
  | 'fragment'
  | 'invented'
  | 'impure'
  | 'idle-rule'
  | 'untested'
  | 'limit'
  | 'invalid-input'
  | 'webhook-differs';

export interface FindingText {
  /** Only an error fails the check. */
  readonly severity: 'error' | 'warning' | 'note';
  readonly code: Law;
  /** As a rule would write it. Empty if no one field is at fault. */
  readonly field: string;
  readonly message: string;
  readonly help?: string | undefined;
}

export interface Finding extends FindingText {
  readonly from: string;
  readonly to: string;
  /** The smallest object found that shows it. */
  readonly object?: JsonObject;
  /** The first few manifests or live objects that show it, and how many do. */
  readonly seenIn?: { readonly names: readonly string[]; readonly count: number };
}

/** An object to try. */
export interface Trial {
  readonly object: JsonObject;
  /** A `fragment` is what server-side apply sends. An `invalid` object breaks its own schema. */
  readonly form: 'valid' | 'invalid' | 'fragment';
  /** What a client of the other version then changes. */
  readonly edit?: { readonly path: FieldPath; readonly value: Json | undefined } | undefined;
}

/** What one trial showed. Those with one key are one finding. */
export interface Observation extends FindingText {
  readonly key: string;
  /** The object did not convert, so no other law was tried. */
  readonly stopped?: true;
  /** For a value that only the remainder brings back. Whether that is a fault shows only over many trials. */
  readonly loss?: RoundTripLoss;
}

export interface RoundTripLoss {
  readonly how: 'lost' | 'changed';
  /** What is unusual about the value, if anything. */
  readonly oddity: string | undefined;
  /** Whether a rule names this very field, and not just something that holds it. */
  readonly named: boolean;
  /** Whether a function may be the cause, and no `tolerate` excuses it. */
  readonly byPair: boolean;
}

export function observe(
  severity: FindingText['severity'],
  code: Law,
  field: string,
  message: string,
  help?: string,
): Observation {
  return { key: `${code} ${field}`, severity, code, field, message, help };
}
