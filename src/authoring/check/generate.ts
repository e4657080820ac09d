import type { Shape } from '../../schema/shape.js';
import { childrenOf, valueAt, withValueAt, type FieldPath } from '../../json/field.js';
import { canonicalJson } from '../../json/text.js';
import { covers, selects, type PathPattern } from '../../json/path.js';
import { get, isObject, put, type Json, type JsonObject, type Members } from '../../json/value.js';
import { shapeAt } from '../../schema/places.js';
import type { SeededRandom } from './random.js';
import type { VersionSchema } from '../instrumented.js';
import type { Sample } from './samples.js';
import { allows, scalarsOf } from './scalars.js';

const KEYS = ['a', 'b', 'tier', 'example.com/key'];
const LABEL_VALUES = ['a', 'web', 'Blue', '7', ''];
const FREE_FORM: Json[] = ['a', 'é', 1, 0.5, false, null, [], {}, [1, 'a'], { a: { b: 2n ** 63n - 1n } }];
const MAX_REPAIRS = 10;

export interface Bias {
  /** The only values that these paths get. */
  readonly samples: readonly Sample[];
  /** Values that these paths get often. */
  readonly hints: readonly Sample[];
  /** Lengths for these lists, in the objects that are made to test them. */
  readonly lengths: readonly Sample[];
  /** These lists often get an item twice, in the objects that are made to test them. */
  readonly repeats?: readonly PathPattern[];
  /** Text that any field may get. */
  readonly words: readonly string[];
}

/** Makes objects that one version's schema accepts, CEL rules included. */
export class ObjectMaker {
  readonly #version: VersionSchema;
  readonly #random: SeededRandom;
  readonly #bias: Bias;
  readonly #scalars = new Map<Shape, Json[]>();
  /** How many more optional fields the object being made may get. */
  #room = 0;

  constructor(version: VersionSchema, random: SeededRandom, bias: Bias) {
    this.#version = version;
    this.#random = random;
    this.#bias = bias;
  }

  /** An object that has the `wanted` fields if it can, and others by chance. `undefined` if it came out invalid. */
  object(wanted: readonly PathPattern[]): JsonObject | undefined {
    const { shape, blank } = this.#version;
    this.#room = this.#random.pick([0, 5, 20, 60])!;
    const { metadata, ...body } = this.value(shape, [], wanted) as JsonObject;
    const name = this.#given(this.#bias.samples, ['metadata', 'name']) ?? get(blank.metadata, 'name');
    const maps = childrenOf(metadata).filter(([, map]) => childrenOf(map).length);
    let object: JsonObject = {
      ...blank,
      metadata: { ...(blank.metadata as JsonObject), name, ...Object.fromEntries(maps) },
      ...body,
    };

    for (let round = 0; round <= MAX_REPAIRS; round++) {
      const violations = this.#version.validate(object);
      if (violations.length === 0) return object;
      // Last first, so that deleting an item does not shift the other paths.
      for (const { path } of violations.toReversed()) object = this.#repair(object, path, round > MAX_REPAIRS / 2);
    }
    return undefined;
  }

  /** `undefined` if no value was found that the schema allows. */
  value(shape: Shape, path: FieldPath, wanted: readonly PathPattern[] = []): Json | undefined {
    const random = this.#random;
    const sample = this.#given(this.#bias.samples, path);
    if (sample !== undefined) return sample;
    const hint = this.#hint(path);
    if (hint !== undefined && shape.type !== 'any' && allows(shape, hint)) return hint;
    if (shape.nullable && path.length && random.chance(0.15)) return null;
    if (shape.type === 'any' && !shape.fields.size) return random.pick(FREE_FORM.filter((value) => value !== null));
    if (shape.type === 'array' && !shape.keywords.enum) return this.#list(shape, path, wanted);
    if ((shape.type === 'object' || shape.type === 'any') && !shape.keywords.enum)
      return this.#members(shape, path, wanted);
    if (path[0] === 'metadata' && path[1] === 'labels') return random.pick(LABEL_VALUES);
    if (!this.#scalars.has(shape)) this.#scalars.set(shape, scalarsOf(shape, random));
    return random.pick(this.#scalars.get(shape)!);
  }

  #hint(path: FieldPath): Json | undefined {
    if (this.#random.chance(0.5)) return this.#given(this.#bias.hints, path);
    return this.#random.chance(0.3) ? this.#random.pick(this.#bias.words) : undefined;
  }

  #given(samples: readonly Sample[], field: FieldPath): Json | undefined {
    const values = samples.flatMap(({ path, values }) => (selects(path, field) ? values : []));
    return values.length ? this.#random.pick(values) : undefined;
  }

  #list(shape: Shape, path: FieldPath, wanted: readonly PathPattern[]): Json[] {
    const { minItems = 0, maxItems = Infinity } = shape.keywords;
    const least = Math.max(minItems, wanted.some((each) => each.length > path.length) ? 1 : 0);
    const isWanted = wanted.some((each) => each.length === path.length);
    const length =
      (isWanted ? (this.#given(this.#bias.lengths, path) as number | undefined) : undefined) ??
      Math.min(maxItems, Math.max(least, this.#random.pick(path.length > 5 ? [0, 1, 1, 2] : [0, 1, 1, 2, 3])!));
    const items = new Map<Json, Json>();
    for (let tries = 0; items.size < length && tries < length * 3; tries++) {
      const item = shape.items && this.value(shape.items, [...path, items.size], tries < 2 ? wanted : []);
      if (item === undefined) continue;
      const keys = shape.listKeys?.map((key) => get(item, key) ?? null) ?? item;
      items.set(shape.atomic ? tries : canonicalJson(keys), item);
    }
    const list = [...items.values()];
    const repeats = wanted.length > 0 && this.#bias.repeats?.some((each) => selects(each, path));
    return repeats && list.length > 0 && list.length < maxItems && this.#random.chance(0.5)
      ? [...list, list[0]!]
      : list;
  }

  #members(shape: Shape, path: FieldPath, wanted: readonly PathPattern[]): JsonObject {
    const random = this.#random;
    const { required = [], minProperties = 0 } = shape.keywords;
    const asked = wanted.flatMap((each) => each[path.length] ?? []);
    const keys = new Set([...required, ...asked.map((key) => (typeof key === 'string' ? key : random.pick(KEYS)!))]);
    const optional = shape.values || (shape.open && !shape.fields.size) ? KEYS : [...shape.fields.keys()];
    // A step often looks at the siblings of a field, so those are always likely.
    const isNear = wanted.some((each) => each.length <= path.length + 1);
    const odds = random.pick([0, 0.3, 0.7])! * Math.min(1, 12 / optional.length);
    const extra = isNear || this.#room > 0 ? optional.filter(() => random.chance(odds)) : [];
    this.#room -= extra.length;
    for (const key of extra) keys.add(key);
    for (const key of optional) if (keys.size < minProperties) keys.add(key);

    const members: Members = shape.embedded ? { apiVersion: 'v1', kind: 'ConfigMap' } : {};
    for (const key of [...new Set([...shape.fields.keys(), ...keys])].filter((each) => keys.has(each))) {
      if (shape.embedded && /^(apiVersion|kind|metadata)$/.test(key)) continue;
      const field = [...path, key];
      const below = wanted.filter((each) => each.length >= field.length && covers(each.slice(0, field.length), field));
      const child = shape.fields.get(key) ?? shape.values;
      if (child) put(members, key, this.value(child, field, below));
      else if (shape.open) put(members, key, random.pick(FREE_FORM));
    }
    return members;
  }

  /** Tries to fix a violation with another value, one field fewer or one more. With `givesUp`, it deletes the value. */
  #repair(object: JsonObject, path: FieldPath, givesUp: boolean): JsonObject {
    const random = this.#random;
    const isOptional = (field: FieldPath): boolean =>
      !shapeAt(this.#version.shape, field.slice(0, -1))?.keywords.required?.includes(field.at(-1) as string);
    const shape = shapeAt(this.#version.shape, path);
    const value = valueAt(object, path);
    if (givesUp || !shape) {
      const optional = path.map((_, index) => path.slice(0, index + 1)).findLast(isOptional);
      if (optional) return withValueAt(object, optional, undefined);
    }
    const keys =
      isObject(value) && shape ? [...shape.fields.keys()].filter((key) => path.length || key !== 'metadata') : [];
    const present = keys.filter((key) => get(value, key) !== undefined);
    const key = random.pick(present.length && random.chance(0.7) ? present : keys);
    const field = key === undefined ? path : [...path, key];
    if (key !== undefined && present.includes(key) && isOptional(field)) return withValueAt(object, field, undefined);
    const fieldShape = shapeAt(this.#version.shape, field);
    return fieldShape && field.length ? withValueAt(object, field, this.value(fieldShape, field)) : object;
  }
}
