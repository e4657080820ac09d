import { isList, isNumeric, isObject, mapItems, mapMembers, type Json } from '../json/value.js';
import { coerceMetadata } from './metadata.js';
import { asDecoded } from './numbers.js';
import { ANY, BARE, itemShape, memberShape, type Shape } from './shape.js';

/** Drops from a whole object what the apiserver would. The very same object comes back if that is nothing. */
export function prune(object: Json, shape: Shape): Json {
  return pruneValue(object, { ...shape, embedded: true });
}

/** The same for a part of an object. A value of the wrong type stays: that is for validation to find. */
export function pruneValue(value: Json, shape: Shape): Json {
  if (isList(value)) return mapItems(value, (item) => pruneValue(item, itemShape(shape)));
  if (!isObject(value)) return isNumeric(value) ? asDecoded(value) : value;
  return mapMembers(value, (member, key) => {
    const declared = shape.fields.get(key) ?? shape.values;
    // A `null` that has a default is left for the default to replace.
    if (member === null && declared && !declared.nullable && declared.default === undefined) return undefined;
    if (shape.embedded && key === 'metadata') return coerceMetadata(member);
    if (shape.embedded && (key === 'apiVersion' || key === 'kind')) return pruneValue(member, ANY);
    // Under `additionalProperties: false` the apiserver keeps a member, and then refuses it.
    const kept = shape.keywords.additionalProperties === false ? BARE : memberShape(shape, key);
    return kept && pruneValue(member, kept);
  });
}
