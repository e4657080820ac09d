// Values to put into a field, to see what a conversion does with it.
import type { FieldPath } from '../../../json/field.js';
import type { Json } from '../../../json/value.js';
import type { Shape } from '../../../schema/shape.js';

/** Two of each kind of text that steps commonly parse, since they refuse any other. */
const TEXTS = ['a', 'B', '1s', '2h', '1', '2', '2001-01-01T00:00:00Z', '2002-01-01T00:00:00Z', 'a/v1', 'b/v1'];
const SAMPLE_KEY = 'sample';

/** `words` are texts that the conversion is known to treat specially. */
export function scalarSamples({ type, keywords }: Shape, words: readonly string[]): readonly Json[] {
  if (keywords.enum) return keywords.enum as readonly Json[];
  if (type === 'boolean') return [true, false];
  if (type === 'integer' || type === 'number') return [1, 2, 3600];
  return type === 'int-or-string' ? [1, 2, '3%'] : [...TEXTS, ...words];
}

/** The paths from a list, map or object to the scalars that it can hold. */
export function* scalarPaths(shape: Shape | undefined, path: FieldPath = []): Generator<FieldPath> {
  if (shape?.type === 'array') yield* scalarPaths(shape.items, [...path, 0]);
  else if (shape?.fields.size) for (const [key, field] of shape.fields) yield* scalarPaths(field, [...path, key]);
  else if (shape?.type === 'object') yield* scalarPaths(shape.values, [...path, SAMPLE_KEY]);
  else yield path;
}
