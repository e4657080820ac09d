// Converting a manifest. Unlike a stored object it has no defaults filled in, and should carry no remainder.
import { bodyOf, mapOf } from '../../steps/body.js';
import { describe } from '../../convert/error.js';
import { Registry } from '../../convert/registry.js';
import type { HopResult } from '../../convert/hop.js';
import type { Origins } from '../../yaml/matching.js';
import { applyDefaults } from '../../schema/defaults.js';
import { shapeAt } from '../../schema/places.js';
import { fieldsOf, formatField, valueAt, withValueAt, type FieldPath } from '../../json/field.js';
import { covers, selects } from '../../json/path.js';
import { equal, type JsonObject } from '../../json/value.js';
import { tryConvert, type InstrumentedConversion, type OrientedRule, type VersionSchema } from '../instrumented.js';
import { differences } from '../../schema/differences.js';
import { show } from '../values.js';
import { findLosses, type ConvertedManifest } from './losses.js';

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
export function upgrade(
  instrumented: InstrumentedConversion,
  manifest: JsonObject,
  version: string,
  keepsRemainder: boolean,
): Upgrade {
  const { object: full, hopResults, broken } = new Registry([instrumented.compiled]).convert(manifest, version);
  const from = instrumented.versions.get(hopResults[0]!.hop.from.name)!;
  const to = instrumented.versions.get(hopResults.at(-1)!.hop.to.name)!;
  const routeRules = hopResults.map((result) => rulesOf(instrumented, result));
  const rules = routeRules.flat().filter(({ runs }) => runs);
  const source = instrumented.withoutRemainder(manifest);
  const converted = { instrumented, from, to, rules, source, result: instrumented.withoutRemainder(full) };

  const notes: string[] = [];
  const result = keepDefaults(converted, notes);
  const object = keepNulls({ ...converted, result }, notes);
  // A rule may tolerate it in a stored object, but a manifest has yet to be applied.
  const refusals = from.validate(source).length ? broken : to.validate(object);
  const [had, has] = [manifest, full].map(
    (each) => instrumented.compiled.annotations.take(mapOf(bodyOf(each), 'annotations')).remainder,
  );
  const losses = [
    ...findLosses({ ...converted, result }),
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
    notes: [...notes, ...refusals.map(({ field, message }) => `${to.name} will refuse it: ${field} ${message}`)],
  };
}

function rulesOf({ routes }: InstrumentedConversion, { hop }: HopResult): readonly OrientedRule[] {
  return routes.find(({ from, to }) => from.name === hop.from.name && to.name === hop.to.name)?.direct?.rules ?? [];
}

/** Writes out each default that the manifest relied on, and that the target would not give it. */
function keepDefaults(
  { instrumented, from, to, source, result: converted }: ConvertedManifest,
  notes: string[],
): JsonObject {
  const fill = (object: JsonObject, { shape }: VersionSchema): JsonObject => applyDefaults(object, shape) as JsonObject;
  const [meant, literal] = [fill(source, from), source].map((each) =>
    tryConvert(instrumented.stepsOnly, each, from, to),
  );
  if (!meant || !literal) return converted;
  let object = converted;
  for (const { path, after } of differences(fill(meant, to), fill(literal, to), to.shape)) {
    const value = valueAt(meant, path);
    // Leave a value that the remainder restored, since the user wrote it. And a manifest does not set the status.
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
  return object;
}

/** The apiserver drops a `null`, and so does conversion. But in an apply or a patch, it deletes the field. */
function keepNulls({ to, rules, source, result }: ConvertedManifest, notes: string[]): JsonObject {
  let object = result;
  for (const [path, value] of fieldsOf(source)) {
    if (value !== null || typeof path.at(-1) === 'number' || valueAt(object, path) !== undefined) continue;
    const isMoved = rules.some(({ rule, here }) => rule.effect === 'move' && covers(here!, path));
    if (!isMoved && shapeAt(to.shape, path)) object = withValueAt(object, path, null);
    if (valueAt(object, path) === undefined) notes.push(`left out ${formatField(path)}, which is null`);
  }
  return object;
}

/** Follows a field back through the moves of each hop. What lies under a moved field goes along with it. */
function originOf(field: FieldPath, route: readonly (readonly OrientedRule[])[]): FieldPath | undefined {
  let path = field;
  let isMoved = false;
  for (const rules of route.toReversed()) {
    const running = rules.filter(({ runs, there }) => runs && there && covers(there, path));
    const move = running
      .filter(({ rule }) => rule.effect === 'move')
      .sort((a, b) => b.there!.length - a.there!.length)[0];
    const renaming = running.find(({ rule, there }) => rule.effect === 'mapKeys' && selects(there!, path.slice(0, -1)));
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
