import { applyDefaults } from '../../schema/defaults.js';
import { ANY, itemShape, memberShape, type Shape } from '../../schema/shape.js';
import { equal, get, isList, isObject, keysOf, type Json, type JsonObject } from '../../json/value.js';
import { Allowance, LEAF_COST } from './allowance.js';
import { overOf, type Entry, type EntryPath, type SavedItem, type Segment } from '../entry.js';
import { segmentOf } from '../../schema/keyed-list.js';
import { chooseNaming, describeBase } from '../lists/item-hashes.js';
import { alignWithBase } from '../lists/alignment.js';
import { matchItems, type MatchedItems } from './matched-items.js';

/** What is hidden further down is saved as one value. Each entry repeats its path, so depth would cost its square. */
const MAX_HIDDEN_DEPTH = 32;

/** What the way back gives at one place: from the target as it is and, if that differs, with its defaults. */
type Bases<T = Json> = readonly (T | undefined)[];

interface Place {
  readonly path: EntryPath;
  readonly shape: Shape;
  /** The atomic value that it lies in, whose changes all share one entry. `path` starts from there. */
  readonly inside: EntryPath | undefined;
  /** The shape of a field that the schema lacks. */
  readonly unknown: Shape;
  readonly allowance: Allowance;
}

/**
 * An entry for each place where the object differs from a base. Server-side apply removes annotations whole, so there
 * is one entry for each leaf as field management sees it.
 */
export function findDifferences(
  object: JsonObject,
  bases: readonly JsonObject[],
  shape: Shape,
  { isCarried = false } = {},
): Entry[] {
  // No manager owns a carried field that the schema lacks, and one entry for all of it takes the least room.
  const unknown = isCarried ? { ...ANY, atomic: true } : ANY;
  return diff(object, bases, { path: [], shape, inside: undefined, unknown, allowance: new Allowance() });
}

function diff(value: Json | undefined, bases: Bases, place: Place): Entry[] {
  if (bases.every((base) => equal(value, base))) return [];
  const { path, shape, inside } = place;
  if (value === undefined) return bases.every((base) => isDefault(base, shape)) ? [] : [leaf(undefined, bases, place)];

  const lacking = bases.includes(undefined);
  if (lacking && (inside || path.length >= MAX_HIDDEN_DEPTH)) return [leaf(value, bases, place)];
  if (isObject(value) && areAll(bases, isObject)) {
    if (!shape.atomic || inside) return diffObject(value, bases, place);
    if (lacking) return [leaf(value, bases, place)];
    const edits = diffObject(value, bases, { ...place, path: [], inside: path });
    return edits.length ? [{ path, edits }] : [];
  }
  if (isList(value) && areAll(bases, isList)) {
    const lists = bases.map((base) => base ?? []);
    const matched = matchItems(value, lists, shape);
    return matched ? diffKeyedList(matched, lacking, place) : diffAtomicList(value, bases, place);
  }
  return [leaf(value, bases, place)];
}

function leaf(value: Json | undefined, bases: Bases, { path, inside, allowance }: Place): Entry {
  allowance.spend(LEAF_COST, inside ?? path);
  if (!inside) allowance.countAnnotation(path);
  const over = overOf(bases.at(-1));
  return value === undefined ? { path, absent: true, over } : { path, value, over };
}

function diffObject(object: JsonObject, bases: Bases<JsonObject>, place: Place): Entry[] {
  const { path, shape } = place;
  // An item that is created starts with its keys.
  const segment = path.at(-1);
  const existing = bases.map((base) => base ?? (isObject(segment) ? segment : {}));
  const entries: Entry[] = bases.includes(undefined) ? [{ path, create: true }] : [];
  for (const key of keysOf([object, ...existing])) {
    const member = get(object, key);
    if (existing.every((base) => get(base, key) === member)) continue;
    const others = existing.map((base) => get(base, key));
    for (const entry of diff(member, others, below(place, key, memberShape(shape, key) ?? place.unknown)))
      entries.push(entry);
  }
  return entries;
}

function below({ path, inside, unknown, allowance }: Place, segment: Segment, shape: Shape): Place {
  return { path: [...path, segment], shape, inside, unknown, allowance };
}

function diffKeyedList({ matches, order }: MatchedItems, lacking: boolean, place: Place): Entry[] {
  const { path, shape } = place;
  const shapeOfItem = shape.listKeys ? itemShape(shape) : { ...itemShape(shape), atomic: true };
  const changed: { id: string; entries: Entry[] }[] = [];
  for (const { id, item, inBases } of matches) {
    const segment = segmentOf((item === undefined ? inBases.find((other) => other !== undefined) : item)!, shape);
    const entries = diff(item, inBases, below(place, segment, shapeOfItem));
    if (entries.length > 0) changed.push({ id, entries });
  }
  changed.sort((a, b) => (a.id < b.id ? -1 : 1));
  const ofList: Entry[] = lacking || order ? [{ path, create: lacking || undefined, order }] : [];
  return [...ofList, ...changed.flatMap(({ entries }) => entries)];
}

function diffAtomicList(list: readonly Json[], bases: Bases<readonly Json[]>, place: Place): Entry[] {
  const { path, shape, inside = path, allowance } = place;
  const first = bases[0];
  const last = bases.at(-1);
  if (!list.length || !first?.length || first.length !== last?.length) return [leaf(list, bases, place)];

  // A list that differs only by the target's defaults may need no entry.
  if (!equal(list, first)) allowance.spend(list.length + first.length, inside);

  const formsOf = (index: number): Json[] => bases.map((base) => base![index]!);
  const naming = chooseNaming(last, shape);
  const items = alignWithBase(list, first, naming).map((from, index): SavedItem => {
    if (from === undefined) return { value: list[index]! };
    const edits = diff(list[index], formsOf(from), { ...place, path: [], shape: itemShape(shape), inside });
    return edits.length ? { from, edits } : from;
  });
  if (equal(items, [...last.keys()])) return [];
  const forms = last.map((_, index) => formsOf(index));
  return [{ path, ...naming, items, base: describeBase(forms, naming) }];
}

/** A missing field counts as its default. Apply converts before defaulting, so an entry would hide that default. */
function isDefault(base: Json | undefined, shape: Shape): boolean {
  if (base === undefined) return true;
  return shape.default !== undefined && equal(applyDefaults(base, shape), applyDefaults(shape.default, shape));
}

function areAll<T extends Json>(bases: Bases, test: (base: unknown) => base is T): bases is Bases<T> {
  return bases.every((base) => base === undefined || test(base));
}
