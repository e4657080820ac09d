import { valueAt } from '../../json/field.js';
import { canonicalJson, parseJson } from '../../json/text.js';
import { equal, get, isList, isObject, keysOf, mapItems, mapMembers } from '../../json/value.js';
import type { Json, JsonObject } from '../../json/value.js';
import { fieldShape, isKeyed, segmentOf } from '../../schema/keyed-list.js';
import { itemShape, type Shape } from '../../schema/shape.js';
import {
  isListKey,
  nodesOf,
  pathsOf,
  toFieldsV1,
  type OwnableNode,
  type ManagedFields,
  type SetPath,
} from '../../ownership/managed-fields.js';

/** One object's body in one version. */
export interface VersionedBody {
  readonly body: JsonObject;
  readonly shape: Shape;
}

export interface OwnershipMove {
  readonly from: VersionedBody;
  readonly to: VersionedBody;
  /** Converts a body, whole or partial. `undefined` if the steps refuse it. */
  readonly convert: (body: JsonObject) => JsonObject | undefined;
  readonly isRemainder: (path: SetPath) => boolean;
}

/**
 * The fields that a manager owns in another version, or `undefined` if the steps refuse every trial conversion.
 * Steps are arbitrary functions, so this experiments. The manager owns what a fragment with only its fields converts
 * to, and any other field that changes when its fields are altered or removed.
 */
export function translateOwnership(
  entry: ManagedFields,
  { from, to, convert, isRemainder }: OwnershipMove,
): SetPath[] | undefined {
  const fields = entry.fieldsV1 ?? {};
  const trial = (how: Treatment): JsonObject | undefined => convert(treat(from.body, fields, from.shape, how));
  const nodesIn = (body: JsonObject | undefined): Map<string, OwnableNode> => nodesOf(body ?? {}, to.shape);
  const remove = (): undefined => undefined;

  const fragment = trial({ owned: (leaf) => leaf });
  const whole = nodesIn(convert(from.body));
  const owned = new Set<string>();

  if (fragment) {
    // It does not own what the steps fill in without its fields, nor the parents that only lead to its fields.
    const emptied = trial({ owned: remove, key: alter });
    const parents = nodesIn(trial({ owned: remove, dropContainers: true }));
    for (const [id, { leaf, path, field, value, implied }] of nodesIn(fragment)) {
      const isOwn = leaf && !isListKey(path) ? !equal(valueAt(emptied, field), value) : !parents.has(id);
      if (isOwn && !(implied && entry.operation === 'Apply')) owned.add(id);
    }
  }

  // A field that is made from several managers' fields may be in no fragment.
  const variants = [alter, remove].map((treatment) => trial({ owned: treatment, keepOthers: true })).filter(isObject);
  if (!fragment && variants.length === 0) return undefined;
  for (const variant of variants.map(nodesIn)) {
    for (const [id, { leaf, path, value }] of whole) {
      const twin = variant.get(id);
      const changed = twin ? leaf && !equal(twin.value, value) : !fragment;
      if (changed && !isRemainder(path)) owned.add(id);
    }
  }

  const present = nodesIn(to.body);
  const moved = [...owned].flatMap((id) => present.get(id) ?? []).map(({ path }) => path);
  return [...pathsOf(fields).filter(isUnconverted), ...moved.filter((path) => !isUnconverted(path))];
}

/** How `treat` changes each part of an object. A function that returns `undefined` removes the part. */
interface Treatment {
  readonly owned: (leaf: Json) => Json | undefined;
  /** Applied to a list item's key if the manager owns it. Other keys stay, since they identify the item. */
  readonly key?: (key: Json) => Json;
  /** Keeps what the manager does not own. */
  readonly keepOthers?: boolean;
  /** Removes the objects, lists and items that the manager owns themselves, and not only the contents of. */
  readonly dropContainers?: boolean;
}

/** Copies an object, treating the parts that `rootFields` owns, and the other parts, as `how` says. */
function treat(root: JsonObject, rootFields: JsonObject, rootShape: Shape, how: Treatment): JsonObject {
  const other = (value: Json): Json | undefined => (how.keepOthers ? value : undefined);

  function walk(value: Json, fields: Json | undefined, shape: Shape, keys: readonly string[] = []): Json | undefined {
    if (!isObject(fields)) return other(value);
    const children = Object.keys(fields).filter((key) => key !== '.');
    const granular = isList(value) ? isKeyed(shape) || children.length > 0 : isObject(value) && !shape.atomic;
    if (!granular) return how.owned(value);
    if (how.dropContainers && value !== root && (children.length === 0 || '.' in fields)) return undefined;
    if (isList(value)) return walkList(value, fields, children, shape);
    return mapMembers(value as JsonObject, (member, key) => {
      const below = get(fields, `f:${key}`);
      if (!keys.includes(key)) return walk(member, below, fieldShape(shape, key));
      return below && how.key ? how.key(member) : member;
    });
  }

  // The list's keys are read from `fieldsV1`, since the CRD may no longer have this version's schema.
  function walkList(list: readonly Json[], fields: JsonObject, children: readonly string[], shape: Shape): Json {
    const idOf = (child: string): Json => parseJson(child.slice(2));
    const owned = new Map(children.map((child) => [canonicalJson(idOf(child)), fields[child]]));
    if (!children[0]?.startsWith('k:')) {
      return mapItems(list, (item) => (owned.has(canonicalJson(item)) ? how.owned(item) : other(item)));
    }
    const keys = keysOf(children.map(idOf));
    return mapItems(list, (item) => {
      const id = canonicalJson(segmentOf(item, { ...shape, listKeys: keys }));
      return walk(item, owned.get(id), itemShape(shape), keys);
    });
  }

  return walk(root, rootFields, rootShape) as JsonObject;
}

/** Whether this is metadata that no step can change: all of it but single labels and annotations. */
function isUnconverted([top, map, key]: SetPath): boolean {
  return top === 'f:metadata' && !(key && (map === 'f:labels' || map === 'f:annotations'));
}

/** A different but similar value, so that steps which parse it still accept it. */
function alter(value: Json): Json {
  if (isList(value)) return mapItems(value, alter);
  if (isObject(value)) return mapMembers(value, alter);
  if (typeof value === 'string') {
    return /\d/.test(value) ? value.replace(/\d/, (digit) => (digit === '1' ? '2' : '1')) : `${value}x`;
  }
  if (typeof value === 'boolean') return !value;
  if (value === null) return null;
  return value === 1 ? 2 : 1;
}

/** Merges the entries that a move has left with the same manager, operation, subresource and version. */
export function mergeEntries(entries: readonly ManagedFields[]): ManagedFields[] {
  const merged = new Map<string, ManagedFields>();
  for (const entry of entries) {
    const id = JSON.stringify([entry.manager, entry.operation, entry.subresource, entry.apiVersion]);
    const twin = merged.get(id);
    const latest = twin && (twin.time ?? '') > (entry.time ?? '') ? twin : entry;
    const fieldsV1 = twin && toFieldsV1([twin, entry].flatMap((each) => pathsOf(each.fieldsV1 ?? {})));
    merged.set(id, fieldsV1 ? { ...latest, fieldsV1 } : entry);
  }
  return [...merged.values()];
}
