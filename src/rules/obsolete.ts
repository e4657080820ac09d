import type { FieldPath } from '../json/field.js';
import { covers, isSelector } from '../json/path.js';
import { stringifyJson } from '../json/text.js';
import type { JsonObject } from '../json/value.js';
import { Refusal } from '../refusal.js';
import type { EdgeRule } from './outline.js';
import type { Direction, Metadata, Transform } from './step.js';

/** Makes the test for whether one direction's steps, `run`, drop a field as obsolete. */
export function findingObsolete(
  run: Transform,
  rules: readonly EdgeRule[],
  direction: Direction,
): (field: FieldPath, source?: JsonObject) => boolean {
  const obsolete = rules.filter(
    (rule) => rule.effect === 'drop' && rule.isObsolete && rule.directions[0] === direction,
  );
  const droppedBySource = new WeakMap<JsonObject, ReadonlySet<string>>();

  /** Only running the steps tells where a condition holds. */
  function droppedFrom(source: JsonObject): ReadonlySet<string> {
    const known = droppedBySource.get(source);
    if (known) return known;
    const dropped = new Set<string>();
    const onObsolete = (field: FieldPath): void => void dropped.add(stringifyJson(field));
    try {
      run(source, { metadata: (source.metadata ?? {}) as Metadata, ancestors: [], onObsolete });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
    droppedBySource.set(source, dropped);
    return dropped;
  }

  return (field, source) =>
    obsolete.some(({ from, to, conditions }) => {
      const path = (from ?? to)!;
      if (!covers(path, field, source)) return false;
      if (!source) return !conditions.length && !path.some(isSelector);
      return !conditions.length || droppedFrom(source).has(stringifyJson(field.slice(0, path.length)));
    });
}
