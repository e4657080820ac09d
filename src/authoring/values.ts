import type { FieldPath } from '../json/field.js';
import { formatPath } from '../json/path.js';
import { stringifyJson } from '../json/text.js';
import { isList, isObject, mapItems, mapMembers, type Json } from '../json/value.js';
import { patternOf } from '../schema/places.js';
import type { Shape } from '../schema/shape.js';

/** An object that shows a size limit is cut to these in a report. `--json` has all of it. */
const MAX_SHOWN_CHARACTERS = 120;
const MAX_SHOWN_ELEMENTS = 12;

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

export function shortened(value: Json): Json {
  if (typeof value === 'string') {
    return value.length > MAX_SHOWN_CHARACTERS ? `${value.slice(0, 20)}… (${value.length} characters)` : value;
  }
  if (!isList(value) && !isObject(value)) return value;
  const count = Object.keys(value).length;
  if (isList(value))
    return count > MAX_SHOWN_ELEMENTS ? [shortened(value[0]!), `… (${count} items)`] : mapItems(value, shortened);
  const isLongMap = count > MAX_SHOWN_ELEMENTS && 'key0' in value;
  return isLongMap ? { key0: shortened(value.key0!), '…': `(${count} keys)` } : mapMembers(value, shortened);
}
