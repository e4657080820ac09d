// A finding's field has `*` for a map's key. Where the fault needs one very key, that key is named.
import { childrenOf, type FieldPath } from '../../json/field.js';
import { EACH_VALUE, formatPath, parsePath } from '../../json/path.js';
import { isList, isObject, type Json, type JsonObject } from '../../json/value.js';
import { childShape } from '../../schema/places.js';
import type { Shape } from '../../schema/shape.js';
import type { Observation } from './finding.js';

const OTHER_KEY = 'another';

/** `observeAgain` gives the same observation for another object, if that has it. */
export async function fieldWithRealKeys(
  { field, path }: Observation,
  object: JsonObject,
  root: Shape,
  observeAgain: (object: JsonObject) => Promise<Observation | undefined>,
): Promise<string> {
  if (!path || !field) return field;
  const pattern = [...parsePath(field)];
  for (const [depth, segment] of pattern.entries()) {
    const key: FieldPath[number] | undefined = path[depth];
    if (segment !== EACH_VALUE || typeof key !== 'string') continue;
    const again = await observeAgain(withKeyRenamed(object, root, key) as JsonObject);
    if (!again || again.path?.[depth] === key) pattern[depth] = key;
  }
  return formatPath(pattern);
}

/** A step may have made the key from a value, so such a value is renamed too. */
function withKeyRenamed(value: Json, shape: Shape | undefined, key: string): Json {
  if (isList(value)) return value.map((item) => withKeyRenamed(item, shape?.items, key));
  if (!isObject(value)) return value === key ? OTHER_KEY : value;
  const members = childrenOf(value).map(([name, member]) => [
    name === key && !shape?.fields.has(key) ? OTHER_KEY : name,
    withKeyRenamed(member, childShape(shape, name), key),
  ]);
  return Object.fromEntries(members) as JsonObject;
}
