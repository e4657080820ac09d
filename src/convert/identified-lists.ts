// Applies the `identify` rules to the versions' shapes, where the remainder finds them.
import type { Direction, IdentifiedList } from '../rules/compile.js';
import { shapeAt } from '../schema/places.js';
import type { Shape } from '../schema/shape.js';
import type { Version } from '../steps/version.js';
import type { FieldPath } from '../values/field.js';

/** One direction of an edge, with its versions by name. */
export interface DirectedEdge {
  readonly from: string;
  readonly to: string;
  readonly toTarget: Direction;
  readonly toSource: Direction;
}

/** A rule holds for its list in every version, under whatever names the moves give the list and its fields. */
export function withIdentifiedLists(
  versions: ReadonlyMap<string, Version>,
  edges: readonly DirectedEdge[],
): Map<string, Version> {
  const result = new Map(versions);

  function spread(list: IdentifiedList, name: string, visited: Set<string>): void {
    const version = result.get(name)!;
    const shape = shapeAt(version.shape, list.path);
    if (visited.has(name) || !shape || (shape.type !== 'array' && !version.isWaypoint)) return;
    visited.add(name);
    result.set(name, { ...version, shape: withKeys(version.shape, list.path, list.keys) });
    for (const { from, to, toTarget } of edges) {
      if (from === name) spread(movedList(list, toTarget), to, visited);
    }
  }

  for (const { from, toTarget } of edges) {
    for (const list of toTarget.identifiedLists) {
      // A rule may be written in the names of either version, and counts for the one that has them.
      const { shape } = versions.get(from)!;
      if (list.keys.every((key) => shapeAt(shape, [...list.path, 0, ...key]))) spread(list, from, new Set());
    }
  }
  return result;
}

function movedList({ path, keys }: IdentifiedList, steps: Direction): IdentifiedList {
  const moved = steps.destinationOf(path);
  const itemDepth = moved.length + 1;
  return {
    path: moved,
    keys: keys.map((key) =>
      steps
        .destinationOf([...path, 0, ...key])
        .slice(itemDepth)
        .map(String),
    ),
  };
}

function withKeys(shape: Shape, [step, ...rest]: FieldPath, keys: IdentifiedList['keys']): Shape {
  if (step === undefined) return { ...shape, identifiedBy: keys };
  if (typeof step === 'number') return shape.items ? { ...shape, items: withKeys(shape.items, rest, keys) } : shape;
  const field = shape.fields.get(step);
  if (field) return { ...shape, fields: new Map(shape.fields).set(step, withKeys(field, rest, keys)) };
  return shape.values ? { ...shape, values: withKeys(shape.values, rest, keys) } : shape;
}
