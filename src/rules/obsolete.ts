// Tells which fields `obsolete` drops. A field in doubt is not obsolete, since that only makes a command ask.
import { valueAt, type FieldPath } from '../json/field.js';
import { covers, isSelector, type PathPattern } from '../json/path.js';
import { stringifyJson } from '../json/text.js';
import { equal, type Json, type JsonObject } from '../json/value.js';
import { Refusal } from '../refusal.js';
import type { EdgeRule } from './outline.js';
import { ComputedFields, isReadBy, readingsOf } from './restated.js';
import type { Direction, Metadata, Transform } from './step.js';

/** A rule that acts in one direction, and its path in the version that the direction starts from. */
interface ActingRule {
  readonly rule: EdgeRule;
  readonly path: PathPattern;
}

/** What the steps did to one object. */
interface Trace {
  /** By field, the values that were dropped as obsolete. */
  readonly dropped: ReadonlyMap<string, Json>;
  readonly computed: ComputedFields;
}

function acting(rules: readonly EdgeRule[], direction: Direction, ...effects: EdgeRule['effect'][]): ActingRule[] {
  return rules
    .filter((rule) => effects.includes(rule.effect) && rule.directions.includes(direction))
    .map((rule) => ({ rule, path: direction === 'forward' ? rule.from! : rule.to! }));
}

/** Makes the test for whether one direction's steps, `run`, drop a field as obsolete. */
export function findingObsolete(
  run: Transform,
  rules: readonly EdgeRule[],
  direction: Direction,
): (field: FieldPath, source?: JsonObject) => boolean {
  const moves = acting(rules, direction, 'move', 'moveItem');
  const obsolete = acting(rules, direction, 'drop').filter(({ rule }) => rule.effect === 'drop' && rule.isObsolete);
  const readings = readingsOf(rules, direction);
  const traces = new WeakMap<JsonObject, Trace>();

  /** Only running the steps tells where a condition holds, and where an expression has a result. */
  function traceOf(source: JsonObject): Trace {
    const known = traces.get(source);
    if (known) return known;
    const dropped = new Map<string, Json>();
    const onObsolete = (field: FieldPath, value: Json): void => void dropped.set(stringifyJson(field), value);
    const computed = new ComputedFields();
    const onComputed = (step: string, field: FieldPath): void => computed.add(step, field);
    try {
      run(source, { metadata: (source.metadata ?? {}) as Metadata, ancestors: [], onObsolete, onComputed });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
    const trace = { dropped, computed };
    traces.set(source, trace);
    return trace;
  }

  return (field, source) =>
    obsolete.some(({ rule, path }) => {
      if (!covers(path, field, source)) return false;
      // A field that a `compute` reads is restated only if one of them has a result for it.
      const readers = readings.filter((each) => each.path.length >= path.length && isReadBy(each, field));
      if (readers.length && !(source && readers.some((each) => traceOf(source).computed.restates(each, field))))
        return false;
      // What a move takes out first is not among the data that the rule drops.
      const takers = moves.filter(
        (move) => move.path.length > path.length && covers(move.path.slice(0, field.length), field, source),
      );
      if (takers.some((move) => !move.rule.conditions.length)) return false;
      // An earlier step may have taken an item out of a list, and the result would then be that of another item.
      const mayHaveShifted = readers.length > 0 && field.slice(0, path.length).some((step) => typeof step === 'number');
      if (!takers.length && !rule.conditions.length && !mayHaveShifted)
        return source !== undefined || !path.some(isSelector);
      if (!source) return false;
      const dropped = traceOf(source).dropped.get(stringifyJson(field.slice(0, path.length)));
      return dropped !== undefined && equal(valueAt(dropped, field.slice(path.length)), valueAt(source, field));
    });
}

/** Makes the function that tells which field of the target holds a field's data, where the rules make that certain. */
export function followingFields(
  rules: readonly EdgeRule[],
  direction: Direction,
  destinationOf: (field: FieldPath) => FieldPath,
): (field: FieldPath, source?: JsonObject, target?: JsonObject) => FieldPath | undefined {
  const longestFirst = (a: ActingRule, b: ActingRule): number => b.path.length - a.path.length;
  // The rule with the longest path takes the field. On the same path, a drop counts before a move.
  const takers = [...acting(rules, direction, 'drop', 'moveItem'), ...acting(rules, direction, 'move')];
  takers.sort(longestFirst);
  const converters = acting(rules, direction, 'reshape', 'runCode', 'mapKeys').sort(longestFirst);

  return (field, source, target) => {
    const taker = takers.find(({ path }) => covers(path, field, source))?.rule;
    if (taker && (taker.effect !== 'move' || taker.conditions.length)) return undefined;
    const follow = (each: FieldPath): FieldPath => (taker ? destinationOf(each) : each);
    const converter = converters.findLast(({ path }) => covers(path, field, source));
    const isUnchanged = source && equal(valueAt(source, field), valueAt(target, follow(field)));
    // Such a step may put the data anywhere in its result.
    return follow(converter && !isUnchanged ? field.slice(0, converter.path.length) : field);
  };
}
