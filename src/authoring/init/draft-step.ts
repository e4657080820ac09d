import type { Json } from '../../json/value.js';
import type { RuleName } from '../../rules/step.js';
import type { Tolerance } from '../../rules/tolerance.js';

/** A drafted rule with its arguments and inner steps. With no rule, it is a TODO for the author. */
export interface DraftStep {
  readonly rule?: RuleName;
  readonly args?: readonly Json[];
  readonly steps?: readonly DraftStep[];
  /** Why the rule is a guess, or what is left to do. */
  readonly note?: string;
  /** The field that the TODO is about. */
  readonly field?: string;
  /** The options with which `tolerate` would settle the TODO. */
  readonly tolerance?: Tolerance;
}

export interface DraftEdge {
  readonly from: string;
  readonly to: string;
  readonly steps: readonly DraftStep[];
}

/** The names of an edge's two versions. */
export type Versions = readonly [string, string];

export function flatten(steps: readonly DraftStep[]): DraftStep[] {
  return steps.flatMap((step) => [step, ...flatten(step.steps ?? [])]);
}

/** A step's `GUESS` or `TODO`, on one line. `print` writes a rule in the config's language. */
export function commentOn({ rule, field, note, tolerance }: DraftStep, print: (step: DraftStep) => string): string[] {
  if (!note) return [];
  const remedy = tolerance && print({ rule: 'tolerate', args: [...(field ? [field] : []), { ...tolerance }] });
  const advice = remedy ? `. Convert what breaks that, or add ${remedy}` : '.';
  const text = `${rule ? 'GUESS' : 'TODO'}: ${field ? `${field}: ` : ''}${note}${advice}`;
  // A schema's text must not end the comment.
  return [text.replace(/[\p{Cc}\u2028\u2029]/gu, ' ')];
}
