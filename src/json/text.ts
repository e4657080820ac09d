import { CrdshiftError, messageOf } from '../errors.js';
import { isList, isObject, narrowInteger, type Json } from './value.js';

// Written out, this is several times faster than \d{16}.
const LONG_DIGITS = /\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d/;
/** Anything but printable ASCII, less the quote and the backslash. */
const NEEDS_ESCAPE = /[^ !#-[\]-~]/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Reads JSON exactly: an integer beyond 2^53 becomes a `bigint`. */
export function parseJson(text: string): Json {
  const rounded = parseNatively(text);
  return LONG_DIGITS.test(text) ? withExactIntegers(rounded, text) : rounded;
}

function parseNatively(text: string): Json {
  try {
    return JSON.parse(text) as Json;
  } catch (error) {
    // V8 quotes the text around the fault, which may be a secret.
    const reason = messageOf(error).replace(/, (\.\.\.)?".*$|^".*/s, '') || 'Unexpected text';
    throw new CrdshiftError('invalid-json', `not valid JSON: ${reason}`);
  }
}

/** Parses again with the long integers in quotes. A value that was a number and is now a string is such an integer. */
function withExactIntegers(rounded: Json, text: string): Json {
  const quoted = text.replace(STRING_OR_NUMBER, (token) => (/^-?\d{16,}$/.test(token) ? `"${token}"` : token));
  return quoted.length === text.length ? rounded : mergeIntegers(rounded, JSON.parse(quoted) as Json);
}

function mergeIntegers(rounded: Json, quoted: Json): Json {
  if (typeof rounded === 'number' && typeof quoted === 'string') return narrowInteger(BigInt(quoted));
  if (typeof rounded !== 'object' || rounded === null) return rounded;
  const members = rounded as Record<string, Json>;
  for (const [key, twin] of Object.entries(quoted as Record<string, Json>)) {
    members[key] = mergeIntegers(members[key] as Json, twin);
  }
  return rounded;
}

/** Writes JSON exactly, `bigint` and `-0` included. */
export function stringifyJson(value: unknown): string {
  return hasBigintOrNegativeZero(value) ? write(value as Json, false) : JSON.stringify(value);
}

/** Exact JSON for people, with each member on a line of its own. */
export function indentJson(value: unknown): string {
  let margin = '\n';
  return stringifyJson(value).replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\}|\[\]|[{}[\],:]/g, (token) => {
    if (token === '{' || token === '[') margin += '  ';
    if (token === '}' || token === ']') margin = margin.slice(0, -2);
    if (token === '{' || token === '[' || token === ',') return token + margin;
    if (token === '}' || token === ']') return margin + token;
    return token === ':' ? ': ' : token;
  });
}

/** Equal values give the same text. It follows RFC 8785, except that integers keep every digit. */
export function canonicalJson(value: Json): string {
  return write(value, true);
}

function hasBigintOrNegativeZero(value: unknown): boolean {
  if (typeof value !== 'object') return typeof value === 'bigint' || Object.is(value, -0);
  if (Array.isArray(value)) return value.some(hasBigintOrNegativeZero);
  for (const key in value) if (hasBigintOrNegativeZero((value as Record<string, unknown>)[key])) return true;
  return false;
}

function write(value: Json | undefined, canonical: boolean): string {
  if (typeof value === 'string') return NEEDS_ESCAPE.test(value) ? JSON.stringify(value) : `"${value}"`;
  let text = '';
  if (isList(value)) {
    for (const item of value) text += (text && ',') + write(item, canonical);
    return `[${text}]`;
  }
  if (isObject(value) && typeof value.toJSON !== 'function') {
    const keys = Object.keys(value);
    if (canonical && keys.length > 1) keys.sort();
    for (const key of keys) {
      if (value[key] !== undefined) text += `${text && ','}${write(key, canonical)}:${write(value[key], canonical)}`;
    }
    return `{${text}}`;
  }
  if (typeof value === 'bigint') return value.toString();
  return !canonical && Object.is(value, -0) ? '-0' : (JSON.stringify(value) ?? 'null');
}
