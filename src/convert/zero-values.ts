// Go leaves `false`, `0`, `""` and `[]` out of most fields. Where the stash has one and the object lacks it, that is
// no deletion: telling the two apart is often the very reason for the stash.
import { encodeEntries } from '../remainder/encoding.js';
import type { Entry, SavedItem, Texts } from '../remainder/entry.js';
import { findDifferences } from '../remainder/save/diff.js';
import { bodyOf } from '../steps/body.js';
import { byKey, fieldShape } from '../schema/keyed-list.js';
import { itemShape, type Shape } from '../schema/shape.js';
import { canonicalJson } from '../json/text.js';
import { equal, get, isList, isObject, mapItems, withMember, type Json, type JsonObject } from '../json/value.js';

/** The object with the zero values of its stash, which is of the same version. The same object if it lacks none. */
export function withZeroValuesOf(stash: JsonObject, object: JsonObject, shape: Shape): JsonObject {
  return withZeroValues(object, { ...stash, metadata: null }, shape) as JsonObject;
}

/**
 * Entries for what `completed` has and `restored` lacks. They come back as values do that were saved before their field
 * was mapped. `converted` is what `restored` would be without its version's entries.
 */
export function findZeroEntries(
  completed: JsonObject,
  restored: JsonObject,
  converted: JsonObject,
  shape: Shape,
): Texts {
  const base = bodyOf(converted);
  const entriesOf = (object: JsonObject): Entry[] =>
    findDifferences({ ...bodyOf(object), metadata: base.metadata }, [base], shape);
  const others = new Set(entriesOf(restored).map(canonicalJson));
  const all = entriesOf(completed);
  const zeros = new Set(all.filter((entry) => !others.has(canonicalJson(entry))));
  // A zero value under a missing struct would count as deleted with it, unless an entry creates that struct.
  const parents = new Set(
    [...zeros].flatMap(({ path }) => path.map((_, depth) => canonicalJson(path.slice(0, depth)))),
  );
  const isNeeded = (entry: Entry): boolean =>
    zeros.has(entry) || (entry.create === true && parents.has(canonicalJson(entry.path)));
  return encodeEntries(all.filter(isNeeded).map(markOmitted));
}

/** Without the mark, a zero value that the steps drop on the way to its own version would count as deleted. */
function markOmitted(entry: Entry): Entry {
  const { edits, items } = entry;
  if (edits) return { ...entry, edits: edits.map(markOmitted) };
  if (!items) return { ...entry, omitted: true };
  const markItem = (item: SavedItem): SavedItem =>
    typeof item !== 'number' && 'from' in item ? { ...item, edits: item.edits.map(markOmitted) } : item;
  return { ...entry, items: items.map(markItem) };
}

/** The value with the stash's zero values wherever it has none. The same value if there is no such place. */
function withZeroValues(value: Json, stashed: Json | undefined, shape: Shape): Json {
  if (isList(value) && isList(stashed)) {
    const items = byKey(value, shape);
    const stashedItems = byKey(stashed, shape);
    const twins = items && stashedItems ? [...items.keys()].map((id) => stashedItems.get(id)) : stashed;
    if (twins.length !== value.length) return value;
    return mapItems(value, (item, index) => withZeroValues(item, twins[index], itemShape(shape)));
  }
  if (!isObject(value) || !isObject(stashed)) return value;
  return Object.keys(stashed).reduce((object, key) => {
    const member = get(value, key);
    const twin = get(stashed, key)!;
    if (member !== undefined) return withMember(object, key, withZeroValues(member, twin, fieldShape(shape, key)));
    return isZero(twin) ? withMember(object, key, twin) : object;
  }, value);
}

/** A struct counts if it has nothing but zero values, since the steps may have made it for them. */
function isZero(value: Json | undefined): boolean {
  if (isObject(value)) return Object.keys(value).length > 0 && Object.values(value).every(isZero);
  return [false, 0, '', []].some((zero) => equal(value, zero));
}
