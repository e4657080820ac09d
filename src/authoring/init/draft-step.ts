import type { Json } from '../../json/value.js';
import type { RuleName } from '../../rules/step.js';

/** A drafted rule with its arguments and inner steps. With no rule, it is a TODO for the author. */
export interface DraftStep {
  readonly rule?: RuleName;
  readonly args?: readonly Json[];
  readonly steps?: readonly DraftStep[];
  /** Why the rule is a guess, or what is left to do. */
  readonly note?: string;
  /** The field that the TODO is about. */
  readonly field?: string;
}

/** The names of an edge's two versions. */
export type Versions = readonly [string, string];
