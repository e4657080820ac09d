// Tells a person which fields to change in something that `convert` could not rewrite.
import { valueAt, type FieldPath } from '../../../json/field.js';
import { equal, type JsonObject } from '../../../json/value.js';
import { isScalar, shapeAt } from '../../../schema/places.js';
import { fieldNameOf, show } from '../../values.js';
import type { FieldMap } from './field-map.js';
import { distinctPaths, startsWith, withField } from './paths.js';

/** One line for each change to these fields. Of a field whose members are not among them, all members count. */
export function adviseOnFields(map: FieldMap, fields: readonly FieldPath[]): string[] {
  const patterns = distinctPaths(fields.map((path) => path.map((step) => (typeof step === 'number' ? 0 : step))));
  const leaves = patterns.filter((path) => !patterns.some((other) => other !== path && startsWith(other, path)));
  return [...new Set(leaves.flatMap((path) => adviseOnField(map, path)))];
}

/** The defaults to write out in a whole object that has these fields. */
export function adviseOnDefaults(map: FieldMap, fields: readonly FieldPath[]): string[] {
  let object: JsonObject = map.from.blank;
  for (const path of fields) {
    const shape = shapeAt(map.from.shape, path);
    if (!shape || valueAt(object, path) !== undefined) continue;
    if (isScalar(shape)) object = map.withSample(object, path) ?? object;
    else object = withField(object, path, shape.type === 'array' ? [] : {});
  }
  return map
    .changedDefaults(object)
    .map(({ path, value }) => `${fieldNameOf(path, map.to.shape)}: write out the old default, ${show(value)}`);
}

function adviseOnField(map: FieldMap, path: FieldPath): string[] {
  const { from, to } = map;
  const shape = shapeAt(from.shape, path);
  if (!shape) return [];
  const name = fieldNameOf(path, from.shape);
  const places = map.destinationsOf(from.blank, path);
  const [place] = places;
  if (!place) return [`${name}: ${to.name} cannot hold it`];

  const names = places.map((each) => fieldNameOf(each, to.shape)).join(' and ');
  const move = equal(places, [path]) ? [] : [`${name} -> ${names}`];
  if (isScalar(shape)) {
    return map.keepsValue(from.blank, path, place) ? move : [`${move[0] ?? name}: the value changes`];
  }
  if (places.length === 1 && shapeAt(to.shape, place) === shape) return move;
  const steps = shape.items ? [0] : [...shape.fields.keys()];
  return steps.length ? steps.flatMap((step) => adviseOnField(map, [...path, step])) : move;
}
