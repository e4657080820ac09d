import type { FieldPath } from '../json/field.js';
import { get, isList, isObject, mapItems, mapMembers, type Json } from '../json/value.js';
import { ANY, fits, itemShape, memberShape, type Shape } from './shape.js';

/** What becomes of a value that its shape has no place for. Whatever is not kept is left out. */
export interface Policy {
  keepUnknown?(path: FieldPath): boolean;
  keepMistyped?(value: Json, shape: Shape, path: FieldPath): boolean;
  /** Server-side apply leaves `null` where it has emptied a member that is an object or a list. */
  readonly nullIsEmpty?: boolean;
}

/** A value that is known to have its shape already. */
export interface Conforming {
  readonly value: Json;
  readonly shape: Shape;
}

/**
 * The value without unknown fields, wrong types and stray nulls; the same value if it has none.
 * Subtrees that it shares with `known`, under the same shape, are not looked at.
 */
export function conform(root: Json, rootShape: Shape, policy: Policy = {}, known?: Conforming): Json | undefined {
  if (!known && conforms(root, rootShape)) return root;
  const path: (string | number)[] = [];

  function walk(value: Json, shape: Shape, twin: Json | undefined, twinShape: Shape | undefined): Json | undefined {
    if (shape === ANY || (value === twin && shape === twinShape)) return value;
    if (!fits(value, shape)) {
      if (value === null && typeof path.at(-1) !== 'number') return policy.nullIsEmpty ? emptyOf(shape) : undefined;
      return policy.keepMistyped?.(value, shape, path) ? value : undefined;
    }
    if (isList(value)) {
      const twins = isList(twin) ? twin : undefined;
      return mapItems(value, (item, index) => visit(index, item, itemShape(shape), twins?.[index], twinShape?.items));
    }
    if (!isObject(value)) return value;
    return mapMembers(value, (member, key) =>
      visit(key, member, memberShape(shape, key), get(twin, key), twinShape && memberShape(twinShape, key)),
    );
  }

  function visit(key: string | number, value: Json, shape?: Shape, twin?: Json, twinShape?: Shape): Json | undefined {
    path.push(key);
    const result = shape ? walk(value, shape, twin, twinShape) : policy.keepUnknown?.(path) ? value : undefined;
    path.pop();
    return result;
  }

  return walk(root, rootShape, known?.value, known?.shape);
}

/** Nearly every object conforms, and this test is much cheaper than the walk that would fix it. */
function conforms(value: Json | undefined, shape: Shape | undefined): boolean {
  if (value === undefined || !shape || !fits(value, shape)) return false;
  if (typeof value !== 'object' || shape === ANY) return true;
  if (isList(value)) return value.every((item) => conforms(item, itemShape(shape)));
  for (const key in value) if (!conforms(value[key], memberShape(shape, key))) return false;
  return true;
}

function emptyOf(shape: Shape): Json | undefined {
  if (shape.type === 'object') return {};
  return shape.type === 'array' ? [] : undefined;
}
