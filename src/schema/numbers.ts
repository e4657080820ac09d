/**
 * Numbers as the apiserver judges them. It decodes each as an int64 if it can and as a float64 otherwise, and
 * compares the two kinds differently.
 */
import { parseJson } from '../json/text.js';
import { isNumeric, type Json } from '../json/value.js';

type Numeric = number | bigint;

const MIN_INT64 = -(2n ** 63n);

export function isInt64(value: Json | undefined): value is Numeric {
  return typeof value === 'bigint' ? BigInt.asIntN(64, value) === value : Number.isSafeInteger(value);
}

/** An integer past int64 is rounded to a float, and `-0` is the integer 0. */
export function asDecoded(number: Numeric): Json {
  if (typeof number === 'number') return number || 0;
  return isInt64(number) || !Number.isFinite(Number(number)) ? number : parseJson(String(Number(number)));
}

/** What `type: integer` accepts. */
export function isInteger(value: Json): boolean {
  return isInt64(value) || (typeof value === 'number' && isNearlyWhole(value));
}

/** A positive float may lie a billionth above a whole number. */
function isNearlyWhole(float: number): boolean {
  if (Number.isSafeInteger(float)) return true;
  const whole = Math.trunc(float);
  return whole > 0 && Number.isSafeInteger(whole) && (float - whole) / (float + whole) < 1e-9;
}

/** Go's `int64(float)`, with amd64's answer for a float out of range. */
export function truncate(float: Numeric): Numeric {
  return Math.abs(Number(float)) < 2 ** 63 ? Math.trunc(Number(float)) : MIN_INT64;
}

/** Negative, zero or positive. Against an integer, a bound loses its fraction. */
export function compareToBound(value: Numeric, bound: Numeric): number {
  const [a, b] = isInt64(value) ? [value, truncate(bound)] : [Number(value), Number(bound)];
  return a < b ? -1 : a > b ? 1 : 0;
}

export function isMultipleOf(value: Numeric, factor: Numeric): boolean {
  if (isInt64(value)) return truncate(factor) > 0 && BigInt(value) % BigInt(truncate(factor)) === 0n;
  const float = Number(value);
  const step = Number(factor);
  return step > 0 && isNearlyWhole(step < 1 ? (1 / step) * float : float / step);
}

/** A number is cast to the type of an enum's entry before they are compared: 1.5 matches 1, and 65 matches "A". */
export function castsTo(value: Numeric, entry: Json): boolean {
  if (typeof entry === 'string') {
    const isCharacter = value >= 0 && value <= 0x10ffff && !(value >= 0xd800 && value <= 0xdfff);
    return isInt64(value) && entry === (isCharacter ? String.fromCodePoint(Number(value)) : '\ufffd');
  }
  if (!isNumeric(entry)) return false;
  if (!isInt64(entry)) return Number(value) === Number(entry);
  return BigInt(isInt64(value) ? value : truncate(value)) === BigInt(entry);
}
