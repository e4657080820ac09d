// The transforms that find, fill and drop fields. Each is built once, and then runs for every object.
import { withValueAt, type FieldPath } from '../../json/field.js';
import { EACH_ITEM, indexOfItem, isSelector, type PathPattern, type PatternSegment } from '../../json/path.js';
import { get, isList, isObject, mapItems, mapMembers, put, withMember } from '../../json/value.js';
import type { Json, JsonObject, Members } from '../../json/value.js';
import { Refusal } from '../../refusal.js';
import { inSequence, keep, reaching, type Edit } from './sequence.js';
import type { Direction, RunContext, Transform, TwoWay } from '../step.js';

export { keep };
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

/** Runs the transforms on each value that the path selects. */
export function under(path: PathPattern, transforms: TwoWay): TwoWay {
  return inBothDirections((direction) => underPath(path, transforms[direction]));
}

export function underPath(path: PathPattern, transform: Transform): Transform {
  return transform === keep ? keep : path.reduceRight(underSegment, transform);
}

function underSegment(inner: Transform, segment: PatternSegment): Transform {
  const descent = { segment, inner, around: underSegment };
  const visit = visiting(inner, segment);
  return reaching(typeof segment === 'string' ? { edits: [visit], descent } : { descent }, visit);
}

export function visiting(transform: Transform, segment: PatternSegment): Edit {
  const visit = (holder: Json, key: string | number, child: Json, context: RunContext): Json | undefined => {
    context.ancestors?.push({ holder, key });
    try {
      return transform(child, context);
    } catch (error) {
      if (error instanceof Refusal) error.path.unshift(key);
      throw error;
    } finally {
      context.ancestors?.pop();
    }
  };
  if (typeof segment === 'string') {
    return (value, context, set = withMember) => {
      const member = get(value, segment);
      if (member === undefined) return value;
      return set(value as JsonObject, segment, visit(value, segment, member, context));
    };
  }
  if (isSelector(segment)) {
    return (value, context) => {
      const index = indexOfItem(value, segment);
      if (index < 0 || !isList(value)) return value;
      return withValueAt(value, [index], visit(value, index, value[index]!, context));
    };
  }
  if (segment === EACH_ITEM) {
    return (value, context) =>
      isList(value) ? mapItems(value, (item, index) => visit(value, index, item, context)) : value;
  }
  return (value, context) =>
    isObject(value) ? mapMembers(value, (member, key) => visit(value, key, member, context)) : value;
}

/** Where the current scope lies in the object. Empty unless the edge keeps its ancestors. */
export function currentField({ ancestors = [] }: RunContext): FieldPath {
  return ancestors.map(({ key }) => key);
}

/** The same transform, with the step's name in its refusals. */
export function namingStep(transform: Transform, step: string): Transform {
  return (value, context) => {
    try {
      return transform(value, context);
    } catch (error) {
      if (error instanceof Refusal) error.step = step;
      throw error;
    }
  };
}

export function flip({ forward, backward }: TwoWay): TwoWay {
  return { forward: backward, backward: forward };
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

/** Going forward, `field` comes to name the one member that is kept. `members` has each name with its member. */
export function discriminating(field: string, members: readonly (readonly [name: string, member: string])[]): TwoWay {
  const keepOnly = (object: JsonObject, chosen: Json | undefined): JsonObject =>
    members.reduce((rest, [name, member]) => (name === chosen ? rest : withMember(rest, member, undefined)), object);
  return {
    forward(object) {
      const [name] = members.find(([, member]) => get(object, member) != null) ?? [];
      return name === undefined ? object : withMember(keepOnly(object as JsonObject, name), field, name);
    },
    backward(object) {
      if (!isObject(object)) return object;
      const name = get(object, field);
      return withMember(name == null ? object : keepOnly(object, name), field, undefined);
    },
  };
}
