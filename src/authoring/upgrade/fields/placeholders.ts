import { fieldsOf, valueAt, type FieldPath } from '../../../json/field.js';
import type { Json, JsonObject } from '../../../json/value.js';
import type { FieldMap } from './field-map.js';

/** What Helm, Flux or envsubst replaces later: `{{ .Values.x }}` or `${X}`. */
const PLACEHOLDER = /\{\{.*\}\}|\$\{\w+(?::?[=-].*)?\}/;

/** The fields that hold a placeholder, where the conversion would change, or go by, the value that it stands for. */
export function templatedFields(object: JsonObject, map: FieldMap): FieldPath[] {
  const isChanged = (path: FieldPath): boolean =>
    map
      .dependentsOf(object, path)
      .some((place) => !map.keepsValue(object, path, place) && !isDocument(valueAt(map.convert(object), place)));
  return fieldsOf(object).flatMap(([path, value]) => (isPlaceholder(value) && isChanged(path) ? [path] : []));
}

/** Text of several lines, such as a config file, in which a placeholder is left for another program. */
function isDocument(value: Json | undefined): boolean {
  return typeof value === 'string' && value.includes('\n');
}

export function isPlaceholder(value: Json | undefined): boolean {
  return typeof value === 'string' && !isDocument(value) && PLACEHOLDER.test(value);
}
