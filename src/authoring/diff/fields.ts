import { childrenOf, type FieldPath } from '../../json/field.js';
import type { PathPattern } from '../../json/path.js';
import { get, type Json } from '../../json/value.js';

/** Every field of an object that the path selects. */
export function fieldsAt(root: Json, path: PathPattern): [field: FieldPath, value: Json][] {
  let found: [FieldPath, Json][] = [[[], root]];
  for (const segment of path) {
    found = found.flatMap(([field, value]) => {
      const member = typeof segment === 'string' ? get(value, segment) : undefined;
      const children =
        typeof segment === 'string' ? (member === undefined ? [] : [[segment, member] as const]) : childrenOf(value);
      return children.map(([step, child]): [FieldPath, Json] => [[...field, step], child]);
    });
  }
  return found;
}
