// The transforms that find, move and drop fields. Each is built once, and then runs for every object.
import type { FieldPath } from '../json/field.js';
import { EACH_ITEM, type PathPattern, type PatternSegment } from '../json/path.js';
import { get, isList, isObject, mapItems, mapMembers, put, withMember } from '../json/value.js';
import type { Json, JsonObject, Members } from '../json/value.js';
import { Refusal } from '../refusal.js';
import type { Context, Direction, Transform, TwoWay } from './step.js';

export const keep: Transform = (value) => value;
export const drop: Transform = () => undefined;

export const NO_CHANGE: TwoWay = { forward: keep, backward: keep };

export function inBothDirections(make: (direction: Direction) => Transform): TwoWay {
  return { forward: make('forward'), backward: make('backward') };
}

/** Runs the steps in order going forward, and in reverse going backward. */
export function chain(steps: readonly TwoWay[]): TwoWay {
  const backward = steps.map((step) => step.backward).reverse();
  return { forward: inSequence(steps.map((step) => step.forward)), backward: inSequence(backward) };
}

/** The same transforms, except that they carry `null` over as it is. */
export function skippingNull(transforms: TwoWay): TwoWay {
  return inBothDirections((direction) => {
    const transform = transforms[direction];
    return transform === keep ? keep : (value, context) => (value === null ? null : transform(value, context));
  });
}

function inSequence(transforms: readonly Transform[]): Transform {
  const active = transforms.filter((transform) => transform !== keep);
  if (active.length < 2) return active[0] ?? keep;
  return (input, context) => {
    let value: Json | undefined = input;
    for (let index = 0; index < active.length && value !== undefined; index++) value = active[index]!(value, context);
    return value;
  };
}

/** Runs the transforms on each value that the path selects. */
export function under(path: PathPattern, transforms: TwoWay): TwoWay {
  return inBothDirections((direction) => {
    const transform = transforms[direction];
    return transform === keep ? keep : path.reduceRight(underSegment, transform);
  });
}

function underSegment(transform: Transform, segment: PatternSegment): Transform {
  const visit = (child: Json, key: string | number, context: Context): Json | undefined => {
    try {
      return transform(child, context);
    } catch (error) {
      throw located(error, [key]);
    }
  };
  if (segment === EACH_ITEM) {
    return (value, context) => (isList(value) ? mapItems(value, (item, index) => visit(item, index, context)) : value);
  }
  if (typeof segment !== 'string') {
    return (value, context) => (isObject(value) ? mapMembers(value, (each, key) => visit(each, key, context)) : value);
  }
  return (value, context) => {
    const member = get(value, segment);
    return member === undefined ? value : withMember(value as JsonObject, segment, visit(member, segment, context));
  };
}

function located(error: unknown, parents: FieldPath): unknown {
  if (error instanceof Refusal) error.path.unshift(...parents);
  return error;
}

/** Moves a value between two paths that differ in their first name. */
export function moving(from: readonly string[], to: readonly string[], onTheWay: Transform): Transform {
  return (scope, context) => {
    let value = from.reduce<Json | undefined>(get, scope);
    if (value === undefined) return scope;
    const parent = to.reduce(towardsParent, scope);
    if (parent !== undefined && !isObject(parent)) return scope;

    const rest = without(scope as JsonObject, from, 0);
    if (get(parent, to.at(-1)!) != null) return rest;
    try {
      value = onTheWay(value, context);
    } catch (error) {
      throw located(error, from);
    }
    return value === undefined ? rest : withValue(rest, to, 0, value);
  };
}

/** One step towards the last name's parent. It stops early at a value that is not an object. */
function towardsParent(
  value: Json | undefined,
  name: string,
  index: number,
  names: readonly string[],
): Json | undefined {
  return index < names.length - 1 && isObject(value) ? get(value, name) : value;
}

/** The object without the value at `names`, and without the parents that this empties. */
function without(object: JsonObject, names: readonly string[], depth: number): JsonObject {
  const name = names[depth]!;
  const rest = depth === names.length - 1 ? undefined : without(object[name] as JsonObject, names, depth + 1);
  return withMember(object, name, rest && hasMembers(rest) ? rest : undefined);
}

function hasMembers(object: JsonObject): boolean {
  for (const key in object) if (object[key] !== undefined) return true;
  return false;
}

function withValue(object: Json | undefined, names: readonly string[], depth: number, value: Json): Json {
  const name = names[depth];
  if (name === undefined) return value;
  return withMember((object ?? {}) as JsonObject, name, withValue(get(object, name), names, depth + 1, value));
}

export function filling(name: string, filler: Json): Transform {
  return (value) => (isObject(value) && get(value, name) === undefined ? withMember(value, name, filler) : value);
}

export function replacing(table: readonly (readonly [Json, Json])[]): Transform {
  const replacements = new Map(table);
  return (value) => replacements.get(value) ?? value;
}

/** Renames all keys at once, so that a table may swap or chain them. */
export function renaming(table: readonly (readonly [string, string])[]): Transform {
  const listed = new Set(table.map(([from]) => from));
  return (map) => {
    if (!isObject(map) || !table.some(([from]) => Object.hasOwn(map, from))) return map;
    const renamed: Members = {};
    for (const key in map) if (!listed.has(key)) put(renamed, key, map[key]);
    for (const [from, to] of table) {
      if (Object.hasOwn(map, from) && get(renamed, to) == null) put(renamed, to, map[from]);
    }
    return renamed;
  };
}
