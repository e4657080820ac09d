import { equal, isList, isObject, mapItems, mapMembers, put, type Json, type Members } from '../json/value.js';
import type { Shape } from './shape.js';

/** Fills in defaults as the apiserver does. The very same value comes back if none was missing. */
export function applyDefaults(value: Json, shape: Shape): Json {
  if (!shape.hasDefaults) return value;
  const { items, values } = shape;
  if (isList(value)) return items ? mapItems(value, (item) => defaulted(item, items)) : value;
  if (!isObject(value)) return value;

  let copy: Members | undefined;
  for (const [key, field] of values
    ? Object.keys(value).map((key) => [key, values] as const)
    : leadsToDefaults(shape)) {
    const before = Object.hasOwn(value, key) ? value[key] : undefined;
    const after = defaulted(before, field);
    if (after !== before) put((copy ??= { ...value }), key, after);
  }
  return copy ?? value;
}

function defaulted(value: Json | undefined, shape: Shape): Json | undefined {
  const missing = value === undefined || (value === null && !shape.nullable);
  const given = missing ? (shape.default ?? value) : value;
  return given === undefined ? undefined : applyDefaults(given, shape);
}

/** The value without the fields that defaulting would put back. The keys of list items stay. */
export function withoutDefaults(value: Json, shape: Shape, keys: readonly string[] = []): Json {
  if (!shape.hasDefaults) return value;
  const { items, listKeys } = shape;
  if (isList(value)) return items ? mapItems(value, (item) => withoutDefaults(item, items, listKeys)) : value;
  if (!isObject(value)) return value;
  return mapMembers(value, (member, key) => {
    const field = shape.fields.get(key);
    if (!field) return shape.values ? withoutDefaults(member, shape.values) : member;
    const isDefault = field.default !== undefined && equal(applyDefaults(member, field), defaulted(undefined, field));
    return isDefault && !keys.includes(key) ? undefined : withoutDefaults(member, field);
  });
}

const fieldsWithDefaults = new WeakMap<Shape, readonly (readonly [string, Shape])[]>();

function leadsToDefaults(shape: Shape): readonly (readonly [string, Shape])[] {
  let fields = fieldsWithDefaults.get(shape);
  if (!fields) {
    fields = [...shape.fields].filter(([, field]) => field.hasDefaults || field.default !== undefined);
    fieldsWithDefaults.set(shape, fields);
  }
  return fields;
}
