import { CrdshiftError } from '../errors.js';
import type { FieldPath } from './field.js';

export const EACH_ITEM = { each: '[]' } as const;
export const EACH_VALUE = { each: '*' } as const;

/** A member's name, or a wildcard. Wildcards are objects, so that a member may be named `*`. */
export type PatternSegment = string | typeof EACH_ITEM | typeof EACH_VALUE;

/** A pattern for fields, as rules write it: `spec.ports[].name`. */
export type PathPattern = readonly PatternSegment[];

const SEGMENT = /(?:^|(?!^)\.)([^.[\]*"]+|\*)|\[\]|\[("(?:[^"\\]|\\.)*")\]/y;
const PLAIN_NAME = /^[^.[\]*"\s]+$/;

export function parsePath(text: string): PathPattern {
  const path: PatternSegment[] = [];
  let offset = 0;
  do {
    SEGMENT.lastIndex = offset;
    const [token, name, quoted] = SEGMENT.exec(text) ?? malformed(text, offset);
    if (quoted) path.push(unquote(quoted) ?? malformed(text, offset));
    else path.push(name === '*' ? EACH_VALUE : (name ?? EACH_ITEM));
    offset += token.length;
  } while (offset < text.length);
  return path;
}

function unquote(quoted: string): string | undefined {
  try {
    return JSON.parse(quoted) as string;
  } catch {
    return undefined;
  }
}

function malformed(text: string, offset: number): never {
  const help = /^\[\d/.test(text.slice(offset))
    ? 'paths have no indexes: [] stands for every item'
    : 'write names with dots between, [] for every item, * for every map value, and ["a.b/c"] for any other key';
  const message = text ? `the path ${text} is malformed at character ${offset + 1}` : 'the path is empty';
  throw new CrdshiftError('invalid-rule', message, { help });
}

export function formatPath(path: PathPattern): string {
  const format = (segment: PatternSegment, index: number): string => {
    if (segment === EACH_ITEM) return '[]';
    if (typeof segment === 'string' && !PLAIN_NAME.test(segment)) return `[${JSON.stringify(segment)}]`;
    return `${index ? '.' : ''}${typeof segment === 'string' ? segment : '*'}`;
  };
  return path.map(format).join('');
}

/** Whether the path selects this field, or something that holds it. */
export function covers(path: PathPattern, field: FieldPath): boolean {
  return path.every((segment, index) => {
    if (typeof segment === 'string') return segment === field[index];
    return typeof field[index] === (segment === EACH_ITEM ? 'number' : 'string');
  });
}

/** Whether the path selects this very field. */
export function selects(path: PathPattern, field: FieldPath): boolean {
  return path.length === field.length && covers(path, field);
}
