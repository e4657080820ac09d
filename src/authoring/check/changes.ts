// What the report says of each edge's rules.
import type { Edge } from '../../convert/define.js';
import { formatPath, type PathPattern } from '../../json/path.js';
import { childShapes, shapeAt } from '../../schema/places.js';
import type { Shape } from '../../schema/shape.js';
import type { InstrumentedConversion } from '../instrumented.js';

/** Each rule's description and, for a pair, how the two schemas differ under it. */
export function changesOf(instrumented: InstrumentedConversion, edge: Edge): string[] {
  const { shapes } = instrumented.compiled;
  return instrumented.rulesOf(edge).flatMap(({ effect, description, from, to }) => {
    const first = shapes.get(edge.from);
    const second = shapes.get(edge.to);
    if (effect !== 'runCode' || !first || !second) return description;
    const before = shapeAt(first, from!);
    const after = shapeAt(second, to!);
    return [description, ...(before && after ? contrast(before, after, from!).map((line) => `  ${line}`) : [])];
  });
}

function contrast(before: Shape | undefined, after: Shape | undefined, path: PathPattern): string[] {
  if (before === after) return [];
  if (before?.type !== after?.type)
    return [`${formatPath(path)}: ${before?.type ?? 'absent'} -> ${after?.type ?? 'absent'}`];
  const a = new Map(childShapes(before!));
  const b = new Map(childShapes(after!));
  return [...new Set([...a.keys(), ...b.keys()])].flatMap((step) =>
    contrast(a.get(step), b.get(step), [...path, step]),
  );
}
