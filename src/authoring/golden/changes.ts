// How a result differs from its golden file, with the remainder decoded.
import type { JsonObject } from '../../json/value.js';
import type { RemainderAnnotations } from '../../remainder/annotations.js';
import { printable } from '../../text/wording.js';
import { savedValuesOf } from '../explain/entries.js';
import { diffFields, type FieldChange } from '../field-diff.js';

export function changesBetween(
  expected: JsonObject,
  result: JsonObject,
  annotations: RemainderAnnotations,
): FieldChange[] {
  const changes = diffFields(expected, result);
  const isInRemainder = ({ path: [top, map, key] }: FieldChange): boolean =>
    top === 'metadata' && map === 'annotations' && typeof key === 'string' && !!annotations.parseKey(key);
  const encoded = changes.find(isInRemainder);
  if (!encoded) return changes;

  const linesOf = (object: JsonObject): Set<string> =>
    new Set(
      savedValuesOf(object, annotations).flatMap(({ heading, lines }) => lines.map((line) => `${heading} ${line}`)),
    );
  const onlyIn = (lines: Set<string>, others: Set<string>, sign: string): FieldChange[] =>
    [...lines]
      .filter((line) => !others.has(line))
      .map((line) => ({ path: encoded.path, line: printable(`${sign} ${line}`) }));
  const before = linesOf(expected);
  const after = linesOf(result);
  const readable = [
    ...changes.filter((change) => !isInRemainder(change)),
    ...onlyIn(before, after, '-'),
    ...onlyIn(after, before, '+'),
  ];
  // Two remainders can hold the same values and still differ.
  return readable.length ? readable : changes;
}
