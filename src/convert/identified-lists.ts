// Notes in the versions' shapes what names the items of their atomic lists: an `identify` rule, or another version's keys.
import { stepOf, type CompiledSteps, type IdentifiedList } from '../rules/compile.js';
import { childShapes, shapeAt } from '../schema/places.js';
import type { Shape } from '../schema/shape.js';
import type { Version } from '../steps/version.js';
import type { FieldPath } from '../json/field.js';

/** One direction of an edge, with its versions by name. */
export interface DirectedEdge {
  readonly from: string;
  readonly to: string;
  readonly toTarget: CompiledSteps;
  readonly toSource: CompiledSteps;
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
    // The remainder knows `name`, `id` and the keys of a list-map by itself.
    const isKnown = shape.listKeys !== undefined || ['name', 'id'].includes(list.keys.join());
    if (!list.isImplied || !isKnown)
      result.set(name, { ...version, shape: withKeys(version.shape, list.path, list.keys) });
    for (const { from, to, toTarget } of edges) {
      if (from === name) spread(movedList(list, toTarget), to, visited);
    }
  }

  const lists = edges.flatMap(({ from, to, toTarget }) => {
    const { shape } = versions.get(from)!;
    const listMaps = findListMaps(shape, [], versions.get(to)!.shape, toTarget);
    // A rule may be written in the names of either version, and counts for the one that has them.
    const named = toTarget.identifiedLists.filter(({ path, keys }) =>
      keys.every((key) => shapeAt(shape, [...path, 0, ...key])),
    );
    return [...listMaps, ...named].map((list) => ({ list, from }));
  });
  // What `identify` says comes last, and so wins.
  lists.sort((a, b) => Number(b.list.isImplied) - Number(a.list.isImplied));
  for (const { list, from } of lists) spread(list, from, new Set());
  return result;
}

/** The list-maps under a shape that are atomic lists in the next version. */
function findListMaps(shape: Shape, path: FieldPath, next: Shape, steps: CompiledSteps): IdentifiedList[] {
  const other = shapeAt(next, steps.destinationOf(path));
  if (other === shape) return [];
  const below = childShapes(shape).flatMap(([segment, child]) =>
    findListMaps(child, [...path, stepOf(segment)], next, steps),
  );
  if (!shape.listKeys || !other?.atomic) return below;
  return [{ path, keys: shape.listKeys.map((key) => [key]), isImplied: true }, ...below];
}

function movedList({ path, keys, isImplied }: IdentifiedList, steps: CompiledSteps): IdentifiedList {
  const moved = steps.destinationOf(path);
  const itemDepth = moved.length + 1;
  return {
    isImplied,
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
