import { byKey, fieldShape } from '../remainder/keyed-list.js';
import { itemShape, memberShape, type Shape } from '../schema/shape.js';
import { formatField, type FieldPath } from '../values/field.js';
import { EACH_ITEM, EACH_VALUE, formatPath, type Path } from '../values/path.js';
import { equal, get, isList, isObject, type Json } from '../values/value.js';

/** The fields of one schema that another would prune, or gives another type. Constraints do not count. */
export function fieldsNotIn(shape: Shape, other: Shape | undefined, path: Path = []): string[] {
  if (shape === other || (other?.type === 'any' && other.open && other.fields.size === 0)) return [];
  if (!other || !holdsType(other, shape) || (shape.open && !other.open)) return [formatPath(path) || 'any field'];
  const isCommon = (key: string): boolean => path.length === 0 && ['apiVersion', 'kind', 'metadata'].includes(key);
  const fields = [...shape.fields].filter(([key]) => !isCommon(key));
  return [
    ...fields.flatMap(([key, field]) => fieldsNotIn(field, memberShape(other, key), [...path, key])),
    ...(shape.values && !other.open ? fieldsNotIn(shape.values, other.values, [...path, EACH_VALUE]) : []),
    ...(shape.items ? fieldsNotIn(shape.items, itemShape(other), [...path, EACH_ITEM]) : []),
  ];
}

function holdsType({ type: wide }: Shape, { type }: Shape): boolean {
  if (wide === 'int-or-string' && (type === 'string' || type === 'integer')) return true;
  return wide === type || wide === 'any' || (wide === 'number' && type === 'integer');
}

/** The fields whose value is missing from `after`, or is another there. An empty object or list holds no value. */
export function valuesNotIn(before: Json, after: Json | undefined, shape: Shape, path: FieldPath = []): string[] {
  if (before === after) return [];
  if (isObject(before)) {
    return Object.keys(before).flatMap((key) =>
      valuesNotIn(before[key]!, get(after, key), fieldShape(shape, key), [...path, key]),
    );
  }
  if (!isList(before)) return equal(before, after) ? [] : [formatField(path)];

  const others = isList(after) ? after : [];
  const [items, otherItems] = [byKey(before, shape), byKey(others, shape)];
  const twins = items && otherItems ? [...items.keys()].map((id) => otherItems.get(id)) : others;
  return before.flatMap((item, index) => valuesNotIn(item, twins[index], itemShape(shape), [...path, index]));
}

/** The first few, for a message. */
export function some(names: readonly string[], shown: number = 5): string {
  return names.slice(0, shown).join(', ') + (names.length > shown ? ` and ${names.length - shown} more` : '');
}
