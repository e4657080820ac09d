// Looks shapes up in a schema, by a rule's path or by a field's.
import { itemShape, memberShape, type Shape } from './shape.js';
import type { FieldPath } from '../json/field.js';
import {
  EACH_ITEM,
  EACH_VALUE,
  isItemSegment,
  isSameSegment,
  type PathPattern,
  type PatternSegment,
} from '../json/path.js';

export function childShape(shape: Shape | undefined, step: PatternSegment | number): Shape | undefined {
  if (!shape) return undefined;
  const isItem = isItemSegment(step) || typeof step === 'number';
  if (isItem) return shape.type === 'array' || shape.type === 'any' ? itemShape(shape) : undefined;
  return shape.type === 'array' ? undefined : memberShape(shape, typeof step === 'string' ? step : '');
}

export function shapeAt(root: Shape, path: PathPattern | FieldPath): Shape | undefined {
  return (path as readonly (PatternSegment | number)[]).reduce(childShape, root);
}

/** The children that the schema describes. */
export function childShapes(shape: Shape): [PatternSegment, Shape][] {
  if (shape.items) return [[EACH_ITEM, shape.items]];
  return shape.values ? [[EACH_VALUE, shape.values]] : [...shape.fields];
}

/** The path that stands for this field in every object. */
export function patternOf(field: FieldPath, root: Shape): PathPattern {
  let shape: Shape | undefined = root;
  return field.map((step) => {
    const isMapKey = typeof step === 'string' && shape?.fields.has(step) === false && (shape.values || shape.open);
    shape = childShape(shape, step);
    if (typeof step === 'number') return EACH_ITEM;
    return isMapKey ? EACH_VALUE : step;
  });
}

/** Whether two paths are the same, or one is the start of the other. */
export function inLine(a: PathPattern, b: PathPattern): boolean {
  const alike = (x: PatternSegment, y: PatternSegment): boolean =>
    isSameSegment(x, y) || (x === EACH_VALUE && typeof y === 'string') || (x === EACH_ITEM && isItemSegment(y));
  return a.every((x, index) => index >= b.length || alike(x, b[index]!) || alike(b[index]!, x));
}

export function isScalar({ type }: Shape): boolean {
  return type !== 'object' && type !== 'array' && type !== 'any';
}

/** Whether both versions have this field, with different types. */
export function isRetyped(path: PathPattern | FieldPath, first: Shape, second: Shape): boolean {
  const a = shapeAt(first, path);
  const b = shapeAt(second, path);
  return !!a && !!b && a.type !== b.type;
}
