import { isDeepStrictEqual } from 'node:util';
import type { Random } from '../../support/random.js';

const NAMES = ['a', 'b', 'c.d/e'];
const keyOf = (schema: any) => ['name', 'type'].find((key) => schema.items?.properties?.[key]);
const memberOf = (schema: any, name: string) => schema.properties?.[name] ?? schema.additionalProperties;
const namesIn = (schema: any) => (schema.properties ? Object.keys(schema.properties) : NAMES);

/** A value with nothing empty in it. */
export function make(random: Random, schema: any): any {
  if (schema.type === 'string') return random.pick(['x', 'y', 'z']);
  if (schema.type === 'integer') return random.pick([1, 2, 2n ** 63n - 1n]);
  const names = random.some(namesIn(schema), 0.55);
  if (names.length === 0) return make(random, schema);
  if (schema.type === 'object')
    return Object.fromEntries(names.map((name) => [name, make(random, memberOf(schema, name))]));
  const key = keyOf(schema);
  return random.shuffle(names).map((name) => (key ? { ...make(random, schema.items), [key]: name } : name));
}

/** An edit that means the same in the rich and the poor view: it leaves alone the fields that `schema` lacks. */
export function edit(random: Random, schema: any): (value: any) => any {
  const key = keyOf(schema);
  if (random.chance(0.15)) return () => undefined;
  if (key) {
    if (random.chance(0.18)) return (list) => list?.toReversed();
    const { [key]: _key, ...properties } = schema.items.properties;
    const [name, change] = [random.pick(NAMES), edit(random, { ...schema.items, properties })];
    return (list = []) => {
      const items = list.some((item: any) => item[key] === name) ? list : [...list, { [key]: name }];
      return items.flatMap((item: any) => (item[key] === name ? (change(item) ?? []) : item));
    };
  }
  if (schema.type !== 'object') {
    const value = make(random, schema);
    return () => value;
  }
  const name = random.pick(namesIn(schema));
  const change = edit(random, memberOf(schema, name));
  return (object = {}) => ({ ...object, [name]: change(object[name]) });
}

export function mergePatch(before: any, after: any): any {
  if (before?.constructor !== Object || after?.constructor !== Object) return after;
  const changed = Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
  return Object.fromEntries(changed.map((key) => [key, mergePatch(before[key], after[key]) ?? null]));
}
