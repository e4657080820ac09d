// Follows fields along a route of one or more hops.
import { EACH_ITEM, EACH_VALUE, type PathPattern } from '../../json/path.js';
import { equal } from '../../json/value.js';
import { stepOf, type CompiledSteps } from '../../rules/compile.js';
import { childShapes, shapeAt } from '../../schema/places.js';
import type { Shape } from '../../schema/shape.js';
import type { Hop } from '../../steps/hop.js';

/** Where the moves of these hops put a field. */
export function followForward(path: PathPattern, hops: readonly Hop[]): PathPattern {
  return hops.map(({ toTarget }) => toTarget).reduce(destinationOf, path);
}

/** Where a field of the last hop's target came from. */
export function followBack(path: PathPattern, hops: readonly Hop[]): PathPattern {
  return hops.map(({ toSource }) => toSource).reduceRight(destinationOf, path);
}

function destinationOf(path: PathPattern, steps: CompiledSteps): PathPattern {
  const field = path.map(stepOf);
  const moved = steps.destinationOf(field);
  if (equal(moved, field)) return path;
  return moved.map((step) => {
    if (typeof step === 'number') return EACH_ITEM;
    return step === '*' ? EACH_VALUE : step;
  });
}

/** A field of one version, and its shape in the other if the moves lead to one. */
export interface FollowedField {
  readonly path: PathPattern;
  readonly shape: Shape;
  readonly otherPath: PathPattern;
  readonly other: Shape | undefined;
}

/** Every field of a version, parents first, but for the metadata. */
export function followFields(
  root: Shape,
  otherRoot: Shape,
  follow: (path: PathPattern) => PathPattern,
): FollowedField[] {
  const visit = (shape: Shape, path: PathPattern): FollowedField[] => {
    const otherPath = follow(path);
    const below = childShapes(shape).flatMap(([step, child]) => visit(child, [...path, step]));
    return [{ path, shape, otherPath, other: shapeAt(otherRoot, otherPath) }, ...below];
  };
  return childShapes(root).flatMap(([step, child]) => (step === 'metadata' ? [] : visit(child, [step])));
}
