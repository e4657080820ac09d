import { findNewViolations, type Violation } from '../schema/validate.js';
import { valueAt } from '../json/field.js';
import { canonicalJson } from '../json/text.js';
import type { JsonObject } from '../json/value.js';
import type { HopResult } from './hop.js';

export interface BrokenConstraint extends Violation {
  /** The value was valid in the version that it came from. */
  readonly introduced: boolean;
}

type Origin = 'source' | 'tolerated' | 'steps';

/** The constraints of the last version that the converted object breaks, but for those that a rule tolerates. */
export function findBrokenConstraints(hopResults: readonly HopResult[]): BrokenConstraint[] {
  const first = hopResults[0]!;
  const last = hopResults.at(-1)!;
  const violations = findNewViolations(last.target, last.hop.to.shape, first.source, first.hop.from.shape);
  if (violations.length === 0) return [];

  // A value may have moved on the way, so it is followed by its text.
  const textAt = (body: JsonObject, { path }: Violation): string => canonicalJson(valueAt(body, path) ?? null);
  const inSource = findNewViolations(first.source, first.hop.from.shape, undefined, undefined);
  const origins = new Map<string, Origin>(inSource.map((violation) => [textAt(first.source, violation), 'source']));
  for (const { hop, target } of hopResults.slice(0, -1)) {
    for (const violation of findNewViolations(target, hop.to.shape, undefined, undefined)) {
      if (hop.toTarget.tolerates(violation, target)) origins.set(textAt(target, violation), 'tolerated');
    }
  }
  return violations.flatMap((violation) => {
    const origin = origins.get(textAt(last.target, violation)) ?? 'steps';
    if (origin === 'tolerated' || last.hop.toTarget.tolerates(violation, last.target)) return [];
    return { ...violation, introduced: origin === 'steps' };
  });
}
