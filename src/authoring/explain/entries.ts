// The remainder's entries in words.
import { canonicalJson, stringifyJson } from '../../json/text.js';
import { isObject, type JsonObject } from '../../json/value.js';
import { formatPath } from '../../json/path.js';
import type { RemainderAnnotations } from '../../remainder/annotations.js';
import { readEntries } from '../../remainder/encoding.js';
import type { Entry, Segment } from '../../remainder/entry.js';
import { bodyOf, mapOf } from '../../steps/body.js';

const GROUPS: Partial<Record<string, string>> = {
  carried: ', and could not be put back yet',
  overruled: ', and overruled by a later value',
};

/** For each version that the object holds values for: a heading, and a line for each value. */
export function savedValuesOf(
  object: JsonObject,
  annotations: RemainderAnnotations,
): { heading: string; lines: string[] }[] {
  const { remainder } = annotations.take(mapOf(bodyOf(object), 'annotations'));
  return [...remainder].map(([group, texts]) => {
    const [version, state = ''] = group.split('.');
    const lines = readEntries(texts).flatMap((entry) => describeEntry(entry, ''));
    return {
      heading: `saved for ${version}${GROUPS[state] ?? ''}:`,
      lines: lines.length ? lines : ['nothing that can be read'],
    };
  });
}

export function describeRemainder(object: JsonObject, annotations: RemainderAnnotations): string[] {
  return savedValuesOf(object, annotations).flatMap(({ heading, lines }) => [
    heading,
    ...lines.map((line) => `  ${line}`),
  ]);
}

function describeEntry(
  { path, value, absent, over, create, order, edits = [], items }: Entry,
  parent: string,
): string[] {
  const field = (parent + path.map(spellSegment).join('')).replace(/^\./, '');
  const inItems = (items ?? []).flatMap((item, index) => {
    if (typeof item === 'number') return [];
    const place = `${field}[${index}]`;
    return 'value' in item
      ? `${place}: ${stringifyJson(item.value)}`
      : item.edits.flatMap((edit) => describeEntry(edit, place));
  });
  const kept = items?.map((item) => (typeof item === 'number' ? `[${item}]` : 'a saved one'));
  return [
    ...(value === undefined
      ? []
      : [`${field}: ${stringifyJson(value)}${over ? ' (the way back would give another value)' : ''}`]),
    ...(absent ? [`${field} is not set (the way back would set it)`] : []),
    ...(create ? [`${field} exists`] : []),
    ...(order ? [`${field} is in the order ${order.map(spellSegment).join(', ')}`] : []),
    ...edits.flatMap((edit) => describeEntry(edit, field)),
    ...(kept && !inItems.length
      ? [`${field} has, of the items that come back, ${kept.join(', ') || 'none'}`]
      : inItems),
  ];
}

/** A member's name, the keys of a list-map's item, or the value of a set's. */
function spellSegment(segment: Segment): string {
  if (typeof segment === 'string') return formatPath(['x', segment]).slice(1);
  if (!isObject(segment)) return canonicalJson(segment);
  return `[${Object.entries(segment)
    .map(([key, value]) => `${key}=${stringifyJson(value)}`)
    .join(',')}]`;
}
