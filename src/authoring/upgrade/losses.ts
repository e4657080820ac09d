// What a converted manifest no longer says. In doubt it counts as lost, since that only makes `convert` ask.
import { bodyOf } from '../../steps/body.js';
import { parseDuration } from '../../text/duration.js';
import { applyDefaults } from '../../schema/defaults.js';
import { fieldsOf, formatField, valueAt, withValueAt, type FieldPath } from '../../json/field.js';
import { canonicalJson } from '../../json/text.js';
import { covers } from '../../json/path.js';
import { equal, isList, isObject, type Json, type JsonObject } from '../../json/value.js';
import { parseYaml } from '../../yaml/text.js';
import { attempt, type Bench, type Facing, type Side } from '../bench.js';
import { differences, isEmpty, type Difference } from '../differences.js';

/** A manifest's way to another version. Neither object has a remainder. */
export interface Journey {
  readonly bench: Bench;
  readonly from: Side;
  readonly to: Side;
  /** The rules that run on the way. */
  readonly rules: readonly Facing[];
  readonly source: JsonObject;
  readonly result: JsonObject;
}

export function findLosses(journey: Journey): string[] {
  const { bench, from, to, source, result } = journey;
  const back = attempt(bench.bare, result, to, from);
  if (!back) return ['the way back, which the steps refuse'];
  const defaulted = applyDefaults(bodyOf(back), from.shape);
  return differences(bodyOf(source), bodyOf(back), from.shape)
    .filter((change) => !equal(valueAt(defaulted, change.path), change.before) && !isRestated(change, journey))
    .map(({ path }) => formatField(path));
}

/** Whether the result says the same in other words. */
function isRestated({ path, before, after }: Difference, journey: Journey): boolean {
  if (before == null) return true;
  const { rules, result } = journey;
  const leaves = leavesOf(before);
  const isMerged = rules.some(
    ({ rule, here }) => rule.directions.length === 1 && rule.keepsMeaning && covers(here!, path),
  );
  if (isMerged && after !== undefined) return true;
  if (isMerged && leaves.length) {
    const kept = new Set(leavesOf(result));
    return leaves.every((leaf) => kept.has(leaf)) && hasSay(path, journey);
  }
  if (!leaves.length) return isMereParent(path, before, rules) || hasSay(path, journey);
  if (isList(before) && isList(after)) return equal(before.map(canonicalJson).sort(), after.map(canonicalJson).sort());
  if (typeof before !== 'string' || typeof after !== 'string') return false;
  const duration = parseDuration(before);
  return duration === undefined ? spellTheSame(before, after) : duration === parseDuration(after);
}

function leavesOf(value: Json): Json[] {
  return fieldsOf([value]).flatMap(([, each]) => (typeof each === 'object' ? [] : each));
}

/** `selfSigned: {}` says something. An empty value that rules only pass through or reshape does not. */
function isMereParent(path: FieldPath, value: Json, rules: readonly Facing[]): boolean {
  const ends = rules.flatMap(({ rule: { effect }, here }) =>
    here && effect !== 'drop' && effect !== 'runCode' ? [effect === 'move' ? here.slice(0, -1) : here] : [],
  );
  const tips = [[path, value] as const, ...fieldsOf(value, path)].filter(([, each]) => each !== null && isEmpty(each));
  return tips.every(([tip]) => ends.some((end) => end.length >= tip.length && covers(end.slice(0, tip.length), tip)));
}

/**
 * Whether the result would be another without this field. A one-way move gives way to a value that is already there,
 * which is no loss only if the two are equal.
 */
function hasSay(path: FieldPath, { bench, from, to, source }: Journey): boolean {
  const meaning = attempt(bench.bare, source, from, to);
  const meansTheSame = (object: JsonObject): boolean => equal(attempt(bench.bare, object, from, to), meaning);
  const without = withValueAt(source, path, undefined);
  const isTwin = ([other, value]: [FieldPath, Json]): boolean =>
    equal(value, valueAt(source, path)) &&
    meansTheSame(withValueAt(source, other, undefined)) &&
    !meansTheSame(withValueAt(without, other, undefined));
  return !meansTheSame(without) || fieldsOf(source).some(isTwin);
}

function spellTheSame(a: string, b: string): boolean {
  try {
    const value = parseYaml(a);
    return (isObject(value) || isList(value)) && equal(value, parseYaml(b));
  } catch {
    return false;
  }
}
