import type { FieldPath } from '../../json/field.js';
import type { Json, JsonObject } from '../../json/value.js';
import type { EdgeRule } from '../../rules/compile.js';
import type { Location } from '../annotations.js';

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
  | 'unseen-input'
  | 'untested'
  | 'limit'
  | 'invalid-input'
  | 'foreign-stash'
  | 'webhook-differs'
  | 'golden'
  | 'unused-acceptance';

export interface FindingText {
  /** Only an error fails the check. */
  readonly severity: 'error' | 'warning' | 'note';
  readonly code: Law;
  /** As a rule would write it. Empty if no one field is at fault. */
  readonly field: string;
  readonly message: string;
  readonly help?: string | undefined;
}

/** A finding before it is placed on its route and in the config. */
export interface Remark extends FindingText {
  /** The step at fault, where that is known. */
  readonly rule?: EdgeRule | undefined;
  /** Tells one kind of `limit` from another in an id. */
  readonly topic?: string;
}

export interface Finding extends FindingText {
  /** What the config's `accept` calls it, if it is a warning. */
  readonly id: string;
  readonly from: string;
  readonly to: string;
  /** The line of the step at fault, or else of the nearest rule or the edge. For a file's own fault, that file's. */
  readonly location?: Location;
  /** The reason that the config gives for accepting it. It is a note then. */
  readonly accepted?: string;
  /** For a golden file: its lines that start with `-` are in the file, and those with `+` are in the result. */
  readonly diff?: string;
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
  /** It is in a cluster, so a report must not show its values. */
  readonly isStored?: boolean;
  /** What a client of the other version then changes. */
  readonly edit?: { readonly path: FieldPath; readonly value: Json | undefined } | undefined;
}

/** What one trial showed. Those with one key are one finding. */
export interface Observation extends Remark {
  readonly key: string;
  /** The very field, where `field` may have `*` for its map key. */
  readonly path?: FieldPath;
  /** Stands in for a message that quotes values, where they are those of a live object. */
  readonly withoutValues?: string;
  /** The help if one of the user's own objects shows it, since samples cannot clear it then. */
  readonly helpIfReal?: string | undefined;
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
  /** What came back in its place. */
  readonly after: Json | undefined;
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

export function idOf(name: string, field: string): string {
  return field ? `${name} ${field}` : name;
}

const SEVERITIES = ['error', 'warning', 'note'];

/** Errors first. */
export function bySeverity(a: Pick<FindingText, 'severity'>, b: Pick<FindingText, 'severity'>): number {
  return SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);
}
