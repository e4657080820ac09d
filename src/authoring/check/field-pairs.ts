import { inLine, shapeAt } from '../../schema/places.js';
import type { Shape } from '../../schema/shape.js';
import type { PathPattern } from '../../json/path.js';
import type { Route } from '../instrumented.js';

/** A field, and the one that it becomes in the other version. */
export interface FieldPair {
  readonly path: PathPattern;
  readonly here: Shape;
  readonly there: Shape;
}

/** Pairs each of these fields that stays or is moved. Where a function puts a field cannot be known. */
export function fieldPairsOf({ from, to, direct }: Route, fields: readonly PathPattern[]): FieldPair[] {
  const moves = direct?.rules.filter(({ rule }) => rule.effect === 'move' || rule.effect === 'moveItem') ?? [];
  return fields.flatMap((path) => {
    const move = moves.findLast(({ here }) => here!.length <= path.length && inLine(here!, path));
    const there = shapeAt(to.shape, move ? [...move.there!, ...path.slice(move.here!.length)] : path);
    return there ? { path, here: shapeAt(from.shape, path)!, there } : [];
  });
}
