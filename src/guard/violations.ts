import { runRules } from '../schema/cel/rules.js';
import type { Conforming } from '../schema/conform.js';
import type { Shape } from '../schema/shape.js';
import { findViolations, type Violation } from '../schema/validate.js';
import { valueAt } from '../json/field.js';
import { canonicalJson } from '../json/text.js';
import type { JsonObject } from '../json/value.js';

/** A fifth of what the apiserver allows. The rules of several versions have to run within the webhook's time-out. */
const MAX_RULE_COST = 2_000_000;

export interface VersionChange {
  readonly object: JsonObject;
  readonly oldObject: JsonObject | undefined;
  readonly shape: Shape;
  /** The object in the writer's version, which the apiserver has accepted. */
  readonly accepted: Conforming | undefined;
}

/** What one version would refuse of a change. A violation that the old object had, with the same value, is forgiven. */
export function findFreshViolations({ object, oldObject, shape, accepted }: VersionChange): Violation[] {
  // The apiserver runs no rules once an enum is broken. Here, one tolerated violation must not hide the others.
  const found = [
    ...findViolations(object, shape, accepted).violations,
    ...runRules(object, shape, { old: oldObject, maxCost: MAX_RULE_COST }).violations,
  ];
  if (found.length === 0 || !oldObject) return found;

  const before = [
    ...findViolations(oldObject, shape).violations,
    ...runRules(oldObject, shape, { maxCost: MAX_RULE_COST }).violations,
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
