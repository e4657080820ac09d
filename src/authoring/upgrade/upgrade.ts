// Converting a manifest. Unlike a stored object it has no defaults filled in, and should carry no remainder.
import { bodyOf, mapOf } from '../../steps/body.js';
import { describe, versionNameOf } from '../../convert/error.js';
import { Registry } from '../../convert/registry.js';
import type { HopResult } from '../../convert/hop.js';
import type { Origins } from '../../yaml/matching.js';
import { shapeAt } from '../../schema/places.js';
import type { Violation } from '../../schema/violation.js';
import { fieldsOf, formatField, valueAt, withValueAt, type FieldPath } from '../../json/field.js';
import { covers, indexOfItem, isSelector, selects } from '../../json/path.js';
import { equal, withMember, type JsonObject } from '../../json/value.js';
import { tryConvert, type InstrumentedConversion, type OrientedRule, type VersionSchema } from '../instrumented.js';
import { show } from '../values.js';
import { FieldMap } from './fields/field-map.js';
import { countIndexes, withField } from './fields/paths.js';
import { isPlaceholder } from './fields/placeholders.js';
import { findLosses, type ConvertedManifest } from './losses.js';

export interface Upgrade {
  /** As in `Widget default/a, v1 -> v2`. */
  readonly title: string;
  /** With the remainder only if something would be lost, and it is to be kept. */
  readonly object: JsonObject;
  readonly origins: Origins;
  /** The fields that the result does not hold. */
  readonly losses: readonly string[];
  /** The first version on the route that lacks one of those fields. It may be the manifest's own. */
  readonly versionLacking: (loss: string) => string;
  /** Why the target version would refuse a manifest that its own version accepts. */
  readonly refusals: readonly Violation[];
  readonly notes: readonly string[];
}

/** Throws a ConversionError. */
export function upgrade(
  instrumented: InstrumentedConversion,
  given: JsonObject,
  version: string,
  keepsRemainder: boolean,
): Upgrade {
  const nulls = findDeletingNulls(given, instrumented);
  const manifest = nulls.reduce((object, path) => withValueAt(object, path, undefined), given);
  const { object: full, hopResults, broken } = new Registry([instrumented.compiled]).convert(manifest, version);
  const from = instrumented.versions.get(hopResults[0]!.hop.from.name)!;
  const to = instrumented.versions.get(hopResults.at(-1)!.hop.to.name)!;
  const routeRules = hopResults.map((result) => rulesOf(instrumented, result));
  const rules = routeRules.flat().filter(({ runs }) => runs);
  const source = instrumented.withoutRemainder(manifest);
  const converted = { instrumented, from, to, rules, source, result: instrumented.withoutRemainder(full) };

  const notes: string[] = [];
  const map = new FieldMap(instrumented, from, to);
  const result = keepDefaults(converted, map, notes);
  const object = keepNulls(nulls, { ...converted, result }, map, notes);
  // A rule may tolerate it in a stored object, but a manifest has yet to be applied.
  const violations = violationsOf(result, to, instrumented);
  const isRefused = violations.length > 0 || broken.length > 0;
  const wasValid = isRefused && violationsOf(source, from, instrumented).length === 0;
  const hasRealValue = ({ path }: Pick<Violation, 'path'>): boolean => !isPlaceholder(valueAt(result, path));
  for (const { field, message } of wasValid ? [] : broken.filter(hasRealValue)) {
    notes.push(`${to.name} will refuse it: ${field} ${message}`);
  }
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
    origins: (path) => originInItem(path, map.rules, source) ?? originOf(path, routeRules),
    losses,
    versionLacking: (loss) => firstVersionLacking(loss, converted, hopResults),
    refusals: wasValid ? violations.filter(hasRealValue) : [],
    notes,
  };
}

function rulesOf({ routes }: InstrumentedConversion, { hop }: HopResult): readonly OrientedRule[] {
  return routes.find(({ from, to }) => from.name === hop.from.name && to.name === hop.to.name)?.direct?.rules ?? [];
}

/** What the apiserver would say on creating it. It first prunes, fills in defaults, and drops a status subresource. */
function violationsOf(
  object: JsonObject,
  version: VersionSchema,
  { compiled }: InstrumentedConversion,
): readonly Violation[] {
  const ignoresStatus = compiled.crd.spec.versions.find(({ name }) => name === version.name)?.subresources?.status;
  const stored = version.stored(object);
  return version.validate(ignoresStatus ? withMember(stored, 'status', undefined) : stored);
}

function firstVersionLacking(loss: string, manifest: ConvertedManifest, route: readonly HopResult[]): string {
  const { instrumented, from, to, source } = manifest;
  if (route[0]?.unknownFields.includes(loss)) return from.name;
  const between = route.slice(0, -1).flatMap(({ hop }) => instrumented.versions.get(hop.to.name) ?? []);
  const lacking = between.find((version) => {
    const result = tryConvert(instrumented.stepsOnly, source, from, version);
    return result && findLosses({ ...manifest, to: version, result }).includes(loss);
  });
  return (lacking ?? to).name;
}

/** Writes out each default that the manifest relied on, and that the target would not give it. */
function keepDefaults({ from, to, source, result }: ConvertedManifest, map: FieldMap, notes: string[]): JsonObject {
  let object = result;
  for (const { path, value, stated, newDefault } of map.changedDefaults(source)) {
    // Leave a value that the remainder restored, since the user wrote it.
    if (!equal(valueAt(result, path), stated)) continue;
    object = withField(object, path, value);
    const field = formatField(path);
    notes.push(
      `wrote ${field}: ${show(value)}, the default in ${from.name}; ${to.name} would give ${show(newDefault)}`,
    );
  }
  return object;
}

/** The apiserver drops such a `null`, and so does conversion. But in an apply or a patch, it deletes the field. */
function findDeletingNulls(manifest: JsonObject, { versions }: InstrumentedConversion): FieldPath[] {
  const root = versions.get(versionNameOf(manifest))?.shape;
  if (!root) return [];
  const nulls = fieldsOf(manifest).filter(([path, value]) => value === null && typeof path.at(-1) === 'string');
  return nulls.map(([path]) => path).filter((path) => !(shapeAt(root, path)?.nullable ?? path[0] === 'metadata'));
}

/** Puts each `null` where its field has gone. */
function keepNulls(
  nulls: readonly FieldPath[],
  { source, result }: ConvertedManifest,
  map: FieldMap,
  notes: string[],
): JsonObject {
  let object = result;
  for (const path of nulls) {
    // A field that became a list item cannot be deleted with a null.
    const places = map.destinationsOf(source, path).filter((place) => countIndexes(place) <= countIndexes(path));
    for (const place of places) if (valueAt(object, place) === undefined) object = withField(object, place, null);
    if (!places.length) notes.push(`left out ${formatField(path)}, which is null`);
  }
  return object;
}

/** Where a field was, if it was moved out of one item of a list. */
function originInItem(field: FieldPath, rules: readonly OrientedRule[], source: JsonObject): FieldPath | undefined {
  const { here } =
    rules.find(({ rule, there }) => rule.effect === 'moveItem' && !there!.some(isSelector) && selects(there!, field)) ??
    {};
  return here?.reduce<FieldPath>((path, segment, index) => {
    if (isSelector(segment)) return [...path, indexOfItem(valueAt(source, path), segment)];
    return [...path, typeof segment === 'string' ? segment : field[index]!];
  }, []);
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
