import type { FieldPath } from '../json/field.js';
import { formatPath } from '../json/path.js';
import { stringifyJson } from '../json/text.js';
import type { Json } from '../json/value.js';
import { patternOf } from '../schema/places.js';
import type { Shape } from '../schema/shape.js';

/** A field as a rule would write it. */
export function fieldNameOf(field: FieldPath, root: Shape): string {
  return formatPath(patternOf(field, root));
}

/** A value as JSON, cut to 60 characters. */
export function show(value: Json | undefined): string {
  const text = value === undefined ? 'nothing' : stringifyJson(value);
  return text.length > 60 ? `${text.slice(0, 59).replace(/[\ud800-\udbff]$/, '')}…` : text;
}

/** Whether Go's `omitempty`, or a careless `if`, would treat the value as missing. */
export function isEmpty(value: Json | undefined): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}
