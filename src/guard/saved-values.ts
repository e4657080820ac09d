// Entries also hold spellings, defaults and marks. Only the values are worth a refusal or a warning.
import { wasHidden, type Entry, type SavedItem } from '../remainder/entry.js';
import { applyDefaults, withoutDefaults } from '../schema/defaults.js';
import { childShape } from '../schema/places.js';
import { ANY, type Shape } from '../schema/shape.js';
import type { FieldPath } from '../json/field.js';
import { equal, isObject, type Json } from '../json/value.js';

/** A saved value, by its place in its own version. Every list index is 0. */
export interface SavedValue {
  readonly field: FieldPath;
  readonly value: Json;
}

/** The values that only this entry holds. A spelling, a default and an `absent` mark are none. */
export function valuesIn(
  { path, value, over, edits = [], items = [] }: Entry,
  start: FieldPath,
  outer: Shape | undefined,
): SavedValue[] {
  const steps = path.map((segment) => (typeof segment === 'string' ? segment : 0));
  const field = [...start, ...steps];
  const shape = steps.reduce(childShape, outer) ?? ANY;
  const inItem = (item: SavedItem): SavedValue[] => {
    if (typeof item === 'number') return [];
    return 'from' in item
      ? item.edits.flatMap((edit) => valuesIn(edit, [...field, 0], shape.items))
      : [{ field, value: item.value }];
  };
  const isHidden = value !== undefined && wasHidden(over);
  return [
    ...(isHidden && !isEmptyOrDefault(value, shape) ? [{ field, value }] : []),
    ...edits.flatMap((edit) => valuesIn(edit, field, shape)),
    ...items.flatMap(inItem),
  ];
}

function isEmptyOrDefault(value: Json, shape: Shape): boolean {
  if (shape.default !== undefined) return equal(applyDefaults(value, shape), applyDefaults(shape.default, shape));
  return value === null || equal(value, []) || (isObject(value) && equal(withoutDefaults(value, shape), {}));
}
