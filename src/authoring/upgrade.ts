// Converting a manifest. Unlike a stored object it has no defaults filled in, and should carry no remainder.
import { bodyOf, mapOf } from '../convert/body.js';
import { describe } from '../convert/error.js';
import { Registry } from '../convert/registry.js';
import type { Leg } from '../convert/hop.js';
import type { Origins } from '../manifests/editor.js';
import { parseDuration } from '../rules/duration.js';
import { applyDefaults } from '../schema/defaults.js';
import { fieldsOf, formatField, valueAt, withValueAt, type FieldPath } from '../values/field.js';
import { canonicalJson } from '../values/json.js';
import { covers, selects } from '../values/path.js';
import { equal, isList, isObject, type Json, type JsonObject } from '../values/value.js';
import { parseYaml } from '../values/yaml.js';
import { attempt, type Bench, type Facing, type Side } from './bench.js';
import { differences, show, type Difference } from './differences.js';

export interface Upgrade {
  /** As in `Widget default/a, v1 -> v2`. */
  readonly title: string;
  /** With the remainder only if something would be lost, and it is to be kept. */
  readonly object: JsonObject;
  readonly origins: Origins;
  /** The fields that the result does not hold. */
  readonly losses: readonly string[];
  readonly notes: readonly string[];
}

/** Throws a ConversionError. */
export function upgrade(bench: Bench, manifest: JsonObject, version: string, keepsRemainder: boolean): Upgrade {
  const { object: full, legs, broken } = new Registry([bench.kind]).convert(manifest, version);
  const [from, to] = [legs[0]!.hop.from, legs.at(-1)!.hop.to].map(({ name }) => bench.sides.get(name)!) as [Side, Side];
  const [source, plain] = [bench.withoutRemainder(manifest), bench.withoutRemainder(full)];
  const routeRules = legs.map((leg) => rulesOf(bench, leg));

  const { object, notes } = keepDefaults(bench, source, plain, from, to);
  const back = attempt(bench.bare, object, to, from);
  const changes = back ? differences(bodyOf(source), bodyOf(back), from.shape) : [];
  const defaulted = back && applyDefaults(bodyOf(back), from.shape);
  const isLoss = (change: Difference): boolean =>
    !equal(valueAt(defaulted, change.path), change.before) && !isRestated(change, object, routeRules.flat());
  const [had, has] = [manifest, full].map(
    (each) => bench.kind.annotations.take(mapOf(bodyOf(each), 'annotations')).remainder,
  );
  const losses = [
    ...(back ? changes.filter(isLoss).map(({ path }) => formatField(path)) : [`the way back, which the steps refuse`]),
    ...[...had!.keys()]
      .filter((name) => name !== from.name && has!.has(name))
      .map((name) => `what its annotations hold for ${name}`),
  ];
  const annotations = valueAt(full, ['metadata', 'annotations']);
  const kept = { ...object, metadata: { ...(object.metadata as JsonObject), annotations } };
  return {
    title: describe(manifest, version),
    object: keepsRemainder && losses.length && annotations ? kept : object,
    origins: (path) => originOf(path, routeRules),
    losses,
    notes: [...notes, ...broken.map(({ field, message }) => `${to.name} will refuse it: ${field} ${message}`)],
  };
}

function rulesOf({ passages }: Bench, { hop }: Leg): readonly Facing[] {
  return passages.find(({ from, to }) => from.name === hop.from.name && to.name === hop.to.name)?.direct?.rules ?? [];
}

/** Writes out each default that the manifest relied on, and that the target would not give it. */
function keepDefaults(
  bench: Bench,
  source: JsonObject,
  converted: JsonObject,
  from: Side,
  to: Side,
): { object: JsonObject; notes: string[] } {
  const fill = (object: JsonObject, { shape }: Side): JsonObject => applyDefaults(object, shape) as JsonObject;
  const [meant, literal] = [fill(source, from), source].map((each) => attempt(bench.bare, each, from, to));
  if (!meant || !literal) return { object: converted, notes: [] };
  let object = converted;
  const notes: string[] = [];
  for (const { path, after } of differences(fill(meant, to), fill(literal, to), to.shape)) {
    const value = valueAt(meant, path);
    // What the remainder restored is the user's own word, and a manifest has no say in the status.
    if (
      value === undefined ||
      !equal(valueAt(converted, path), valueAt(literal, path)) ||
      (path[0] === 'status' && !source.status)
    )
      continue;
    object = withValueAt(object, path, value);
    notes.push(
      `wrote ${formatField(path)}: ${show(value)}, the default in ${from.name}; ${to.name} would give ${show(after)}`,
    );
  }
  return { object, notes };
}

/** Whether the result says the same in other words. */
function isRestated({ path, before, after }: Difference, result: JsonObject, rules: readonly Facing[]): boolean {
  const leaves = (value: Json): Json[] =>
    fieldsOf([value]).flatMap(([, each]) => (typeof each === 'object' ? [] : each));
  if (before === undefined || leaves(before).length === 0) return true;
  if (
    rules.some(
      ({ rule, here, runs }) =>
        runs && rule.ways.length === 1 && /^(move|mapValues|renameKeys)$/.test(rule.rule) && covers(here!, path),
    )
  ) {
    // A one-way move gives way to a value that is already there.
    return after !== undefined || leaves(before).every((leaf) => leaves(result).includes(leaf));
  }
  if (isList(before) && isList(after)) return equal(before.map(canonicalJson).sort(), after.map(canonicalJson).sort());
  if (typeof before !== 'string' || typeof after !== 'string') return false;
  const duration = parseDuration(before);
  return duration === undefined ? spellTheSame(before, after) : duration === parseDuration(after);
}

function spellTheSame(a: string, b: string): boolean {
  try {
    const value = parseYaml(a);
    return (isObject(value) || isList(value)) && equal(value, parseYaml(b));
  } catch {
    return false;
  }
}

/** Follows a field back through the moves of each hop. What lies under a moved field goes along with it. */
function originOf(field: FieldPath, route: readonly (readonly Facing[])[]): FieldPath | undefined {
  let [path, isMoved] = [field, false];
  for (const rules of route.toReversed()) {
    const running = rules.filter(({ runs, there }) => runs && there && covers(there, path));
    const move = running
      .filter(({ rule }) => rule.rule === 'move')
      .sort((a, b) => b.there!.length - a.there!.length)[0];
    const renaming = running.find(
      ({ rule, there }) => rule.rule === 'renameKeys' && selects(there!, path.slice(0, -1)),
    );
    const oldKey = renaming?.rule.table!.find((row) => row.includes(path.at(-1)!))?.find((key) => key !== path.at(-1));
    if (oldKey !== undefined) path = [...path.slice(0, -1), oldKey as string];
    if (move)
      path = [
        ...move.here!.map((segment, index) => (typeof segment === 'string' ? segment : path[index]!)),
        ...path.slice(move.there!.length),
      ];
    isMoved ||= oldKey !== undefined || (!!move && path.length === move.here!.length);
  }
  return isMoved ? path : undefined;
}
