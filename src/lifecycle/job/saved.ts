import { carriedGroup, overruledGroup, RemainderAnnotations, versionOfGroup } from '../../remainder/annotations.js';
import { readEntries } from '../../remainder/encoding.js';
import type { Entry, Segment } from '../../remainder/entry.js';
import type { Crd } from '../../schema/crd.js';
import { holdsValue } from '../../schema/differences.js';
import { itemShape, memberShape, METADATA, shapesOf, type Shape } from '../../schema/shape.js';
import { mapOf } from '../../steps/body.js';
import { EACH_ITEM, formatPath } from '../../json/path.js';
import { equal, get, isList, isObject, mapMembers, type Json, type JsonObject } from '../../json/value.js';
import { printable } from '../../text/wording.js';

/** An entry's path, continued into atomic lists by index. */
type SavedPath = readonly (Segment | number)[];

/** One field of an entry. An entry for an atomic list or object may hold many. */
interface FieldRecord {
  readonly path: SavedPath;
  /** `undefined` if the entry records that the field is absent. */
  readonly value: Json | undefined;
  /** Whether the steps give another value for this field. If not, they give none. */
  readonly overridesSteps: boolean;
}

/** One field in an object's remainder annotations. */
export interface SavedField extends FieldRecord {
  /** The version that the field belongs to. */
  readonly version: string;
  readonly state: 'ordinary' | 'carried' | 'overruled';
}

/** Reads the remainder annotations of one CRD's objects. It needs no config. */
export class SavedFields {
  readonly shapes: ReadonlyMap<string, Shape>;
  readonly #annotations: RemainderAnnotations;

  constructor(crd: Crd) {
    this.shapes = shapesOf(crd);
    this.#annotations = RemainderAnnotations.of(crd);
  }

  isKey(key: string): boolean {
    return this.#annotations.parseKey(key) !== undefined;
  }

  /** The keys of an object's remainder annotations, for the versions that `isWanted` accepts. */
  keysIn(object: JsonObject, isWanted: (version: string) => boolean = () => true): string[] {
    return Object.keys(mapOf(object, 'annotations')).filter((key) => {
      const place = this.#annotations.parseKey(key);
      return place !== undefined && isWanted(versionOfGroup(place.group));
    });
  }

  /** The fields of all the object's readable entries. */
  fieldsIn(object: JsonObject): SavedField[] {
    const { remainder } = this.#annotations.take(mapOf(object, 'annotations'));
    return [...remainder].flatMap(([group, texts]) => {
      const records = readEntries(texts).flatMap((entry) => recordsOf(entry, []));
      return records.map((record) => ({ ...record, version: versionOfGroup(group), state: stateOf(group) }));
    });
  }

  /** The fields that hold a value: not those that are absent or empty. */
  valuesIn(object: JsonObject): SavedField[] {
    return this.fieldsIn(object).filter(({ value }) => holdsValue(value));
  }

  /** The field's place in the schema of its own version, if it has one. */
  shapeOf({ path, version }: SavedField): Shape | undefined {
    const isMetadata = path[0] === 'metadata';
    let shape = isMetadata ? METADATA : this.shapes.get(version);
    for (const segment of path.slice(isMetadata ? 1 : 0)) {
      const parentType = typeof segment === 'string' ? 'object' : 'array';
      if (shape?.type !== parentType && shape?.type !== 'any') return undefined;
      shape = typeof segment === 'string' ? memberShape(shape, segment) : itemShape(shape);
    }
    return shape;
  }

  /** The object with no remainder annotations. */
  strip(object: JsonObject): JsonObject {
    return withoutAnnotations(object, this.keysIn(object));
  }
}

export function withoutAnnotations<T extends JsonObject>(object: T, keys: readonly string[]): T {
  const dropped = new Set(keys);
  const annotations = mapMembers(mapOf(object, 'annotations'), (text, key) => (dropped.has(key) ? undefined : text));
  return { ...object, metadata: { ...(object.metadata as JsonObject), annotations } };
}

/** Distinct names such as `spec.ports[].weight of v2`. They omit the keys of list items, which are user data. */
export function describeFields(fields: readonly SavedField[]): string[] {
  const names = fields.map(({ path, version }) => nameOfField(path, version));
  return [...new Set(names)].map(printable).sort();
}

/** The fields that `others` also has a value for, in any item of a list, or as part of a larger value. */
export function fieldsAmong(fields: readonly SavedField[], others: readonly SavedField[]): SavedField[] {
  const names = new Set(others.map(({ path, version }) => nameOfField(path, version)));
  return fields.filter(({ path, version }) =>
    path.some((_, index) => names.has(nameOfField(path.slice(0, index + 1), version))),
  );
}

function nameOfField(path: SavedPath, version: string): string {
  return `${formatPath(path.map((segment) => (typeof segment === 'string' ? segment : EACH_ITEM)))} of ${version}`;
}

/** Whether `object`, which is of the field's own version, has the saved value. */
export function agreesWith(object: JsonObject, { path, value }: SavedField): boolean {
  return equal(path.reduce<Json | undefined>(childOf, object), value);
}

function childOf(parent: Json | undefined, segment: Segment | number): Json | undefined {
  if (typeof segment === 'string') return get(parent, segment);
  if (!isList(parent)) return undefined;
  if (typeof segment === 'number') return parent[segment];
  if (isList(segment)) return parent.find((item) => equal(item, segment[0]));
  return parent.find((item) => Object.entries(segment).every(([key, name]) => equal(get(item, key), name)));
}

function stateOf(group: string): SavedField['state'] {
  const version = versionOfGroup(group);
  if (group === carriedGroup(version)) return 'carried';
  return group === overruledGroup(version) ? 'overruled' : 'ordinary';
}

function recordsOf(entry: Entry, parent: SavedPath): FieldRecord[] {
  const path = [...parent, ...entry.path];
  if (entry.absent === true) return [{ path, value: undefined, overridesSteps: true }];
  if (entry.value !== undefined) return [{ path, value: entry.value, overridesSteps: entry.over !== undefined }];
  if (entry.edits) return entry.edits.flatMap((edit) => recordsOf(edit, path));
  if (entry.items) return recordsOfList(entry, path);

  // The keys of a hidden list item are in its path, and have no entries of their own.
  const last = path.at(-1);
  if (entry.create !== true || !isObject(last)) return [];
  return Object.entries(last).map(([key, value]) => ({ path: [...path, key], value, overridesSteps: false }));
}

function recordsOfList({ items = [], base = [] }: Entry, path: SavedPath): FieldRecord[] {
  const records = items.flatMap((item, index): FieldRecord[] => {
    if (typeof item === 'number') return [];
    if ('from' in item) return item.edits.flatMap((edit) => recordsOf(edit, [...path, index]));
    return [{ path: [...path, index], value: item.value, overridesSteps: false }];
  });
  // If the steps give more items than the saved list uses, record that the next index is absent.
  const taken = items.filter((item) => typeof item === 'number' || 'from' in item);
  if (taken.length >= base.length) return records;
  return [...records, { path: [...path, items.length], value: undefined, overridesSteps: true }];
}
