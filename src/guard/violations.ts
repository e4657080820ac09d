import { TOO_COSTLY } from '../schema/cel/cost.js';
import { runRules } from '../schema/cel/rules.js';
import type { Conforming } from '../schema/conform.js';
import type { Shape } from '../schema/shape.js';
import { findViolations, type Violation } from '../schema/validate.js';
import { valueAt } from '../json/field.js';
import { canonicalJson } from '../json/text.js';
import type { JsonObject } from '../json/value.js';

/** What the CEL rules of all versions may cost together. A million units take up to a second on a busy core. */
const MAX_RULE_COST = { lenient: 1_000_000, strict: 4_000_000 };

/** The share of one run of rules, so that each other version's rules, for old and new, fit the webhook's time-out. */
export function maxCostOfRun(webhook: keyof typeof MAX_RULE_COST, servedVersions: number): number {
  return MAX_RULE_COST[webhook] / (2 * Math.max(servedVersions - 1, 1));
}

export interface VersionChange {
  readonly object: JsonObject;
  /** It may have to be converted, which most writes are spared. */
  readonly readOld: () => JsonObject | undefined;
  readonly shape: Shape;
  /** The object in the writer's version, which the apiserver has accepted. */
  readonly accepted: Conforming | undefined;
  readonly maxCost: number;
}

export interface Verdict {
  readonly violations: readonly Violation[];
  /** Some rules have not run, because the budget was used up. */
  readonly isTooCostly: boolean;
}

/** What one version would refuse of a change. */
export function judgeChange(change: VersionChange): Verdict {
  const { object, readOld, shape, accepted, maxCost } = change;
  // The apiserver runs no rules once an enum is broken. Here, one tolerated violation must not hide the others.
  const rules = runRules(object, shape, { old: shape.hasRules ? readOld() : undefined, maxCost });
  const found = [...findViolations(object, shape, accepted).violations, ...rules.violations];
  const isTooCostly = rules.unchecked.some(({ reason }) => reason === TOO_COSTLY);
  return { violations: withoutForgiven(found, change), isTooCostly };
}

/** A violation that the old object had, with the same value, is forgiven. */
function withoutForgiven(found: Violation[], { object, readOld, shape, maxCost }: VersionChange): Violation[] {
  const oldObject = found.length > 0 && readOld();
  if (!oldObject) return found;

  const before = [
    ...findViolations(oldObject, shape).violations,
    ...runRules(oldObject, shape, { maxCost }).violations,
  ];
  const forgiven = new Set(before.map((violation) => identify(violation, oldObject)));
  return found.filter((violation) => !forgiven.has(identify(violation, object)));
}

/** Without list indexes, so that an item may move. */
function identify({ path, message }: Violation, object: JsonObject): string {
  // The root's metadata differs in every write, and no rule can read it.
  const value = path.length > 0 ? valueAt(object, path) : { ...object, metadata: undefined };
  return canonicalJson([path.filter((step) => typeof step === 'string'), message, value ?? null]);
}
