import { byKey, fieldShape } from '../../schema/keyed-list.js';
import { itemShape, memberShape, type Shape } from '../../schema/shape.js';
import type { FieldPath } from '../../json/field.js';
import { stringifyJson } from '../../json/text.js';
import { EACH_ITEM, EACH_VALUE, formatPath, type PathPattern } from '../../json/path.js';
import { equal, get, isList, isObject, type Json } from '../../json/value.js';

/** The fields of one schema that another would prune, or gives another type. Constraints do not count. */
export function fieldsNotIn(shape: Shape, other: Shape | undefined, path: PathPattern = []): string[] {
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

/** The outermost fields that `after` lacks, or has another value for. An empty object or list holds no value. */
export function valuesNotIn(before: Json, after: Json | undefined, shape: Shape, path: FieldPath = []): FieldPath[] {
  if (before === after) return [];
  if (isObject(before) && isObject(after)) {
    return Object.keys(before).flatMap((key) =>
      valuesNotIn(before[key]!, get(after, key), fieldShape(shape, key), [...path, key]),
    );
  }
  if (!isList(before) || !isList(after)) return holdsValue(before) && !equal(before, after) ? [path] : [];

  const [items, otherItems] = [byKey(before, shape), byKey(after, shape)];
  const twins = items && otherItems ? [...items.keys()].map((id) => otherItems.get(id)) : after;
  return before.flatMap((item, index) => valuesNotIn(item, twins[index], itemShape(shape), [...path, index]));
}

/** Whether there is anything but empty objects and lists. */
export function holdsValue(value: Json | undefined): boolean {
  return isObject(value) || isList(value) ? Object.values(value).some(holdsValue) : value !== undefined;
}

/** What all the lists have in common, where a field stands for everything in it. */
export function commonFields(lists: readonly (readonly FieldPath[])[]): FieldPath[] {
  const sets = lists.map((fields) => new Set(fields.map((field) => stringifyJson(field))));
  const isCommon = (field: FieldPath): boolean =>
    sets.every((set) => field.some((_, index) => set.has(stringifyJson(field.slice(0, index + 1)))));
  const distinct = new Map(lists.flat().map((field) => [stringifyJson(field), field]));
  return [...distinct.values()].filter(isCommon);
}
