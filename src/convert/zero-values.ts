// Go leaves `false`, `0`, `""` and `[]` out of most fields. Where the stash has one and the object lacks it, that is
// no deletion: telling the two apart is often the very reason for the stash.
import { encodeEntries } from '../remainder/encoding.js';
import type { Texts } from '../remainder/entry.js';
import { findDifferences } from '../remainder/save/diff.js';
import { bodyOf } from '../steps/body.js';
import { byKey, fieldShape } from '../schema/keyed-list.js';
import { itemShape, type Shape } from '../schema/shape.js';
import { equal, get, isList, isObject, mapItems, withMember, type Json, type JsonObject } from '../json/value.js';

/**
 * Entries for the stash's zero values that `restored` lacks. They have no marks, so they come back as values do that
 * were saved before their field was mapped. `readBase` gives what `restored` would be without its version's entries.
 */
export function findZeroEntries(
  restored: JsonObject,
  stash: JsonObject,
  shape: Shape,
  readBase: () => JsonObject | undefined,
): Texts | undefined {
  const completed = withZeroValues(restored, { ...stash, metadata: null }, shape) as JsonObject;
  const converted = completed === restored ? undefined : readBase();
  if (!converted) return undefined;
  const base = bodyOf(converted);
  const entriesOf = (object: JsonObject): Texts =>
    encodeEntries(findDifferences({ ...bodyOf(object), metadata: base.metadata }, [base], shape));
  const others = entriesOf(restored);
  return new Map([...entriesOf(completed)].filter(([name, text]) => others.get(name) !== text));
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
