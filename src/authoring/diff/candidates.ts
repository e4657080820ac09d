// Values that the old schema of a node may allow and its new one refuse. Random values seldom lie at a limit, so these
// are made to.
import { ANY, itemShape, type Shape } from '../../schema/shape.js';
import {
  get,
  isList,
  isNumeric,
  isObject,
  narrowInteger,
  withMember,
  type Json,
  type JsonObject,
} from '../../json/value.js';
import type { SeededRandom } from '../check/random.js';
import { allows, literalsIn, scalarsOf } from '../check/scalars.js';
import type { SchemaChange } from './schema-changes.js';

/** Beyond these, a proof would not fit into a request. */
const MAX_CHARACTERS = 1_000_000;
const MAX_ELEMENTS = 20_000;
const FREE_FORM: Json[] = ['a', 1, 0.5, true, [], {}, ['a'], [1], { a: 1 }];

const ordinaryScalars = new WeakMap<Shape, Json[]>();

/** The scalars that the old schema allows, with those at the new one's limits, and those that a rule mentions. */
export function scalarsFor(before: Shape, after: Shape, rule: string, random: SeededRandom): Json[] {
  if (before.type === 'object' || before.type === 'array') return [];
  const { minimum, maximum, maxLength, minLength, pattern } = after.keywords;
  const limits = [...[minimum ?? [], maximum ?? []].flat(), ...numbersIn(rule)];
  const numbers = limits.flatMap((limit): Json[] => {
    if (typeof limit === 'bigint') return [limit - 1n, limit, limit + 1n].map(narrowInteger);
    const step = Number(before.keywords.multipleOf ?? 1);
    const below = Math.ceil(limit / step) * step - step;
    return [limit, below, below + step, below + 2 * step, limit - 0.5, limit + 0.5];
  });

  if (!ordinaryScalars.has(before)) ordinaryScalars.set(before, scalarsOf(before, random));
  const ordinary = [...(before.type === 'any' ? FREE_FORM : []), ...ordinaryScalars.get(before)!, ...literalsIn(rule)];
  const lengths = [
    maxLength === undefined ? [] : maxLength + 1,
    minLength ? minLength - 1 : [],
    numbersIn(rule).flatMap((n) => [n - 1, n + 1]),
    lengthsAround(before.keywords.pattern === pattern ? '' : (pattern ?? '')),
  ];
  const texts = ordinary.filter((value) => typeof value === 'string').filter((text) => text && allows(before, text));
  const resized = lengths.flat().flatMap((length) => resizings(texts, length, before));
  return [...new Set([...numbers, ...resized, ...ordinary])].filter((value) => allows(before, value));
}

/** The values that a rule spells out and that the field allows, with the neighbours of its numbers. */
export function spelledIn(rule: string, shape: Shape): Json[] {
  const numbers = numbersIn(rule).flatMap((number) => [number - 1, number, number + 1]);
  return [...literalsIn(rule), ...numbers].filter((value) => allows(shape, value));
}

function numbersIn(rule: string): number[] {
  return [...new Set(rule.match(/\b\d+(\.\d+)?\b/g))].map(Number);
}

/** Lengths just outside a pattern's counts, as in `{1,63}`. The rest of the pattern may take a few characters more. */
function lengthsAround(pattern: string): number[] {
  const counts = numbersIn(pattern.match(/\{[\d,]+\}/g)?.join() ?? '');
  return counts.flatMap((count) => [count - 1, count + 1, count + 3, 2 * count + 10]);
}

/** The first text that can be brought to this length, by cutting it or repeating a piece, and is still allowed. */
function resizings(texts: readonly string[], length: number, shape: Shape): string[] {
  if (!Number.isInteger(length) || length < 0 || length > MAX_CHARACTERS) return [];
  for (const text of texts.slice(0, length > 10_000 ? 3 : 20)) {
    const missing = Math.max(length - text.length, 0);
    const stretched = [0, text.length >> 1, text.length - 1].map(
      (at) => text.slice(0, at) + text[at]!.repeat(missing) + text.slice(at),
    );
    const found = [text.slice(0, length), ...stretched].find(
      (each) => Array.from(each).length === length && allows(shape, each),
    );
    if (found !== undefined) return [found];
  }
  return [];
}

/** Variations of a list or an object that was generated for the node. */
export function variationsOf(value: Json, { before, after, member, rule }: SchemaChange): Json[] {
  const { maxItems, maxProperties } = after.keywords;
  const limits = [maxItems ?? maxProperties ?? [], numbersIn(rule?.rule ?? '')].flat();
  const most = Math.min(before.keywords.maxItems ?? before.keywords.maxProperties ?? Infinity, MAX_ELEMENTS);
  const sizes = limits.map((limit) => limit + 1).filter((size) => Number.isInteger(size) && size <= most);
  if (isList(value)) {
    const [first] = value;
    const grown = first === undefined ? [] : sizes.map((size) => listOfSize(first, size, before));
    const shortest = first === undefined ? [] : listOfSize(first, before.keywords.minItems ?? 0, before);
    return [shortest, value.slice(0, 1), ...grown, ...(first === undefined ? [] : repetitionsOf(first, value, before))];
  }
  if (!isObject(value)) return [];
  const required = Object.entries(value).filter(([key]) => before.keywords.required?.includes(key));
  const grown = before.values || before.open ? sizes.map((size) => mapOfSize(value, size)) : [];
  const keys =
    before.values || before.open ? literalsIn(rule?.rule ?? '').filter((key) => typeof key === 'string') : [];
  const [first = 'a'] = Object.values(value);
  const withKeys = keys.map((key) => withMember(value, key, first));
  const without = (member === undefined ? Object.keys(value) : [member]).map((key) =>
    withMember(value, key, undefined),
  );
  return [Object.fromEntries(required), ...without, ...grown, ...withKeys];
}

/** Lists in which the first item is there twice, whole or but for one of the keys that told items apart. */
function repetitionsOf(first: Json, list: readonly Json[], { listKeys = [] }: Shape): Json[] {
  const twins = [first, ...listKeys.map((key) => withMember(first as JsonObject, key, numbered(get(first, key), 1)))];
  return twins.map((twin) => [first, twin, ...list.slice(2)]);
}

function listOfSize(first: Json, size: number, list: Shape): Json[] {
  const { listKeys } = list;
  const choices = (listKeys ? (itemShape(list).fields.get(listKeys[0]!) ?? ANY) : itemShape(list)).keywords.enum;
  return Array.from({ length: size }, (_, index) => {
    if (list.atomic) return first;
    if (!listKeys) return choices?.[index] ?? numbered(first, index)!;
    return withMember(first as JsonObject, listKeys[0]!, choices?.[index] ?? numbered(get(first, listKeys[0]!), index));
  });
}

function mapOfSize(map: JsonObject, size: number): JsonObject {
  const [first = 'a'] = Object.values(map);
  const more = Array.from({ length: size - Object.keys(map).length }, (_, index) => [`key${index}`, first]);
  return { ...map, ...Object.fromEntries(more) };
}

/** A value like this one, and different for each number. */
function numbered(value: Json | undefined, index: number): Json | undefined {
  if (index === 0) return value;
  if (isNumeric(value)) return index + (Math.abs(Number(value)) < MAX_ELEMENTS ? Number(value) : 0);
  // Letters pass more patterns than digits do.
  const letters = index.toString(26).replace(/./g, (digit) => String.fromCharCode(97 + parseInt(digit, 26)));
  return typeof value === 'string' ? value.slice(0, 8) + letters : typeof value === 'boolean' ? !value : value;
}
