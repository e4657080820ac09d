// Finds what a converted manifest has lost. A doubtful field counts as lost, since that only makes `convert` ask.
import { bodyOf } from '../../steps/body.js';
import { withoutObsolete } from '../../convert/obsolete.js';
import { parseDuration } from '../../text/duration.js';
import { applyDefaults } from '../../schema/defaults.js';
import { childrenOf, fieldsOf, formatField, valueAt, withValueAt, type FieldPath } from '../../json/field.js';
import { canonicalJson } from '../../json/text.js';
import { covers } from '../../json/path.js';
import { equal, isList, isObject, type Json, type JsonObject } from '../../json/value.js';
import { parseYaml } from '../../yaml/text.js';
import { tryConvert, type InstrumentedConversion, type OrientedRule, type VersionSchema } from '../instrumented.js';
import { differences, type Difference } from '../../schema/differences.js';
import { isEmpty } from '../values.js';

/** A manifest before and after its conversion. Neither object has a remainder. */
export interface ConvertedManifest {
  readonly instrumented: InstrumentedConversion;
  readonly from: VersionSchema;
  readonly to: VersionSchema;
  /** The rules that run on the way. */
  readonly rules: readonly OrientedRule[];
  readonly source: JsonObject;
  readonly result: JsonObject;
}

export function findLosses(manifest: ConvertedManifest): string[] {
  const { instrumented, from, to, source, result } = manifest;
  const back = tryConvert(instrumented.stepsOnly, result, to, from);
  if (!back) return ['the way back, which the steps refuse'];
  const defaulted = applyDefaults(bodyOf(back), from.shape);
  const { hopResults } = instrumented.stepsOnly.convert(source, from.name, to.name);
  return differences(bodyOf(source), bodyOf(back), from.shape)
    .map((change) => ({ ...change, before: withoutObsolete(change.before ?? null, change.path, hopResults) }))
    .filter((change) => !equal(valueAt(defaulted, change.path), change.before) && !isRestated(change, manifest))
    .map(({ path }) => formatField(path));
}

/** Whether the result still holds the value, in another place or spelling. */
function isRestated({ path, before, after }: Difference, manifest: ConvertedManifest): boolean {
  if (before == null) return true;
  const { rules, source, result } = manifest;
  const leaves = leavesOf(before);
  const isMerged = rules.some(
    ({ rule, here }) => rule.directions.length === 1 && rule.keepsMeaning && covers(here!, path, source),
  );
  if (isMerged && after !== undefined) return true;
  if (isMerged && leaves.length) {
    const kept = new Set(leavesOf(result));
    return leaves.every((leaf) => kept.has(leaf)) && affectsResult(path, manifest);
  }
  if (!leaves.length) return isOnlyParent(path, before, rules) || affectsResult(path, manifest);
  // One-way moves may have taken every field out of a parent, which then does not come back.
  if (after === undefined && isObject(before)) {
    return childrenOf(before).every(([key, child]) =>
      isRestated({ path: [...path, key], before: child, after }, manifest),
    );
  }
  if (isList(before) && isList(after)) return equal(before.map(canonicalJson).sort(), after.map(canonicalJson).sort());
  if (typeof before !== 'string' || typeof after !== 'string') return false;
  const duration = parseDuration(before);
  return duration === undefined ? spellTheSame(before, after) : duration === parseDuration(after);
}

function leavesOf(value: Json): Json[] {
  return fieldsOf([value]).flatMap(([, each]) => (typeof each === 'object' ? [] : each));
}

/** An empty value such as `selfSigned: {}` has a meaning, unless it is only the parent of fields that rules act on. */
function isOnlyParent(path: FieldPath, value: Json, rules: readonly OrientedRule[]): boolean {
  const ends = rules.flatMap(({ rule: { effect }, here }) => {
    if (!here || effect === 'drop' || effect === 'runCode' || effect === 'lenient' || effect === 'compute') return [];
    return [effect === 'move' || effect === 'moveItem' ? here.slice(0, -1) : here];
  });
  const tips = [[path, value] as const, ...fieldsOf(value, path)].filter(([, each]) => each !== null && isEmpty(each));
  return tips.every(([tip]) => ends.some((end) => end.length >= tip.length && covers(end.slice(0, tip.length), tip)));
}

/**
 * Whether the result would differ without this field. A one-way move gives way to a value that is already there,
 * which is no loss only if the two are equal.
 */
function affectsResult(path: FieldPath, { instrumented, from, to, source }: ConvertedManifest): boolean {
  const meaning = tryConvert(instrumented.stepsOnly, source, from, to);
  const meansTheSame = (object: JsonObject): boolean =>
    equal(tryConvert(instrumented.stepsOnly, object, from, to), meaning);
  const without = withValueAt(source, path, undefined);
  const isDuplicate = ([other, value]: [FieldPath, Json]): boolean =>
    equal(value, valueAt(source, path)) &&
    meansTheSame(withValueAt(source, other, undefined)) &&
    !meansTheSame(withValueAt(without, other, undefined));
  return !meansTheSame(without) || fieldsOf(source).some(isDuplicate);
}

function spellTheSame(a: string, b: string): boolean {
  try {
    const value = parseYaml(a);
    return (isObject(value) || isList(value)) && equal(value, parseYaml(b));
  } catch {
    return false;
  }
}
