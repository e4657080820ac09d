import { shapeAt } from '../../schema/places.js';
import type { Shape } from '../../schema/shape.js';
import type { PathPattern } from '../../json/path.js';
import type { Passage } from '../bench.js';

/** A field, and the one that it becomes in the other version. */
export interface Twins {
  readonly path: PathPattern;
  readonly here: Shape;
  readonly there: Shape;
}

/** Those of the fields that stay or are moved. What a pair does with one cannot be known. */
export function twinsOf({ from, to, direct }: Passage, fields: readonly PathPattern[]): Twins[] {
  const moves = direct?.rules.filter(({ rule }) => rule.effect === 'move') ?? [];
  return fields.flatMap((path) => {
    const move = moves.findLast(({ here }) => here!.every((segment, index) => segment === path[index]));
    const there = shapeAt(to.shape, move ? [...move.there!, ...path.slice(move.here!.length)] : path);
    return there ? { path, here: shapeAt(from.shape, path)!, there } : [];
  });
}
