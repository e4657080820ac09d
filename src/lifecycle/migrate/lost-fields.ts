import { parseObject } from '../../convert/stashes.js';
import { valueAt, type FieldPath } from '../../json/field.js';
import { stringifyJson } from '../../json/text.js';
import { equal, get, isList, isObject, type Json, type JsonObject } from '../../json/value.js';
import { parseQuantity } from '../../schema/cel/kubernetes.js';
import { applyDefaults } from '../../schema/defaults.js';
import { valuesNotIn } from '../../schema/differences.js';
import { byKey } from '../../schema/keyed-list.js';
import { childShape, shapeAt } from '../../schema/places.js';
import type { Shape } from '../../schema/shape.js';
import { parseDuration } from '../../text/duration.js';

const TIME = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[-+]\d\d:\d\d)$/;
/** A longer number or exponent is no quantity that a person wrote, and could be too large to parse. */
const QUANTITY = /^[-+]?[\d.]{1,40}([a-z]{0,2}|e[-+]?\d\d?)$/i;

/** A value that a write would lose, and what would stand in its place. */
export interface LostField {
  readonly field: FieldPath;
  readonly before: Json;
  readonly after: Json | undefined;
}

/** The values outside `metadata` that `after` lacks. Another spelling is no loss, nor is a default that is left out. */
export function lostFields(before: JsonObject, after: JsonObject, shape: Shape): LostField[] {
  const defaulted = applyDefaults(after, shape);
  return valuesNotIn({ ...before, metadata: undefined }, defaulted, shape)
    .map((field) => ({ field, before: valueAt(before, field)!, after: twinAt(before, defaulted, field, shape) }))
    .filter((each) => !isRespelled(each, shape));
}

/** The value of `after` for a field of `before`. The items of a keyed list may have changed places. */
function twinAt(
  before: Json | undefined,
  after: Json | undefined,
  [step, ...rest]: FieldPath,
  shape: Shape | undefined,
): Json | undefined {
  if (step === undefined) return after;
  const below = childShape(shape, step);
  if (typeof step === 'string') return twinAt(get(before, step), get(after, step), rest, below);
  const [items, twins] = [before, after].map((list) => shape && isList(list) && byKey(list, shape));
  const twin = items && twins ? twins.get([...items.keys()][step]!) : valueAt(after, [step]);
  return twinAt(valueAt(before, [step]), twin, rest, below);
}

/** A webhook in Go leaves zero values out, and prints whatever it has parsed in its own way. */
function isRespelled({ field, before, after }: LostField, shape: Shape): boolean {
  if (after === undefined) return typeof field.at(-1) === 'string' && isZero(before);
  if (isSameQuantity(before, after, shapeAt(shape, field))) return true;
  if (typeof before !== 'string' || typeof after !== 'string') return false;
  return [parseDuration, parseTime, parseObject].some((parse) => {
    const meaning = parse(before);
    return meaning !== undefined && equal(meaning, parse(after));
  });
}

/** Only the schema can tell a quantity from text such as the version `1.10`. */
function isSameQuantity(before: Json, after: Json, shape: Shape | undefined): boolean {
  if (shape?.type !== 'int-or-string') return false;
  const [a, b] = [before, after]
    .map((value) => (typeof value === 'string' ? value : stringifyJson(value)))
    .map((text) => QUANTITY.test(text) && parseQuantity(text));
  return !!a && !!b && a.identity === b.identity;
}

function isZero(value: Json | undefined): boolean {
  if (isList(value)) return value.length === 0;
  return isObject(value) ? Object.values(value).every(isZero) : !value;
}

function parseTime(text: string): number | undefined {
  return TIME.test(text) ? Date.parse(text) : undefined;
}
