import { CrdshiftError } from '../errors.js';
import { valueAt, type FieldPath } from './field.js';
import { equal, get, isList, narrowInteger, type Json } from './value.js';

export const EACH_ITEM = { each: '[]' } as const;
export const EACH_VALUE = { each: '*' } as const;

/** The first item of a list whose field `key` has this value: `[name=image]`. */
export interface ItemSelector {
  readonly key: string;
  readonly value: string | number | bigint | boolean;
}

/** A member's name, a wildcard or a selector. Wildcards are objects, so that a member may be named `*`. */
export type PatternSegment = string | typeof EACH_ITEM | typeof EACH_VALUE | ItemSelector;

/** A pattern for fields, as rules write it: `spec.ports[].name`. */
export type PathPattern = readonly PatternSegment[];

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const SELECTOR = String.raw`\[([^.[\]*"'=\s]+)=(${QUOTED}|[^[\]*"'=\s]+)\]`;
const SEGMENT = new RegExp(String.raw`(?:^|(?!^)\.)([^.[\]*"]+|\*)|\[\]|\[(${QUOTED})\]|${SELECTOR}`, 'y');
const PLAIN_NAME = /^[^.[\]*"\s]+$/;
const PLAIN_VALUE = /^(?!(?:true|false|-?\d+)$)[\w/-]+$/;

export function parsePath(text: string): PathPattern {
  const path: PatternSegment[] = [];
  let offset = 0;
  do {
    SEGMENT.lastIndex = offset;
    const [token, name, quoted, key, value] = SEGMENT.exec(text) ?? malformed(text, offset);
    if (key) path.push({ key, value: parseSelectedValue(value!) ?? malformed(text, offset) });
    else if (quoted) path.push(unquote(quoted) ?? malformed(text, offset));
    else path.push(name === '*' ? EACH_VALUE : (name ?? EACH_ITEM));
    offset += token.length;
  } while (offset < text.length);
  return path;
}

function parseSelectedValue(text: string): ItemSelector['value'] | undefined {
  if (text.startsWith('"')) return unquote(text);
  if (text === 'true' || text === 'false') return text === 'true';
  return /^-?\d+$/.test(text) ? narrowInteger(BigInt(text)) : text;
}

function unquote(quoted: string): string | undefined {
  try {
    return JSON.parse(quoted) as string;
  } catch {
    return undefined;
  }
}

function malformed(text: string, offset: number): never {
  const message = text ? `the path ${text} is malformed at character ${offset + 1}` : 'the path is empty';
  throw new CrdshiftError('invalid-rule', message, { help: syntaxHelp(text.slice(offset)) });
}

function syntaxHelp(rest: string): string {
  if (/^\[\d/.test(rest)) return 'paths have no indexes: [] stands for every item, and [name=a] for one';
  if (/^\[[^\]]*=/.test(rest)) return 'select an item by one field, as in [name=a] or [name="a b"]';
  return 'write names with dots between, [] for every item, * for every map value, and ["a.b/c"] for any other key';
}

export function formatPath(path: PathPattern): string {
  const format = (segment: PatternSegment, index: number): string => {
    if (segment === EACH_ITEM) return '[]';
    if (isSelector(segment)) {
      const { key, value } = segment;
      return `[${key}=${typeof value === 'string' && !PLAIN_VALUE.test(value) ? JSON.stringify(value) : value}]`;
    }
    if (typeof segment === 'string' && !PLAIN_NAME.test(segment)) return `[${JSON.stringify(segment)}]`;
    return `${index ? '.' : ''}${typeof segment === 'string' ? segment : '*'}`;
  };
  return path.map(format).join('');
}

export function isSelector(segment: PatternSegment | number | undefined): segment is ItemSelector {
  return typeof segment === 'object' && 'key' in segment;
}

/** Whether the segment leads into a list: to every item, or to one. */
export function isItemSegment(segment: PatternSegment | number | undefined): boolean {
  return segment === EACH_ITEM || isSelector(segment);
}

export function isSameSegment(a: PatternSegment | undefined, b: PatternSegment | undefined): boolean {
  return a === b || (isSelector(a) && isSelector(b) && a.key === b.key && a.value === b.value);
}

/** The index of the selected item, or -1. */
export function indexOfItem(list: Json | undefined, { key, value }: ItemSelector): number {
  return isList(list) ? list.findIndex((item) => equal(get(item, key), value)) : -1;
}

/** Whether the path selects this field, or something that holds it. Without the object, a selector takes any item. */
export function covers(path: PathPattern, field: FieldPath, object?: Json): boolean {
  return path.every((segment, index) => {
    if (typeof segment === 'string') return segment === field[index];
    if (isSelector(segment) && object !== undefined) {
      return indexOfItem(valueAt(object, field.slice(0, index)), segment) === field[index];
    }
    return typeof field[index] === (segment === EACH_VALUE ? 'string' : 'number');
  });
}

/** Whether the path selects this very field. */
export function selects(path: PathPattern, field: FieldPath): boolean {
  return path.length === field.length && covers(path, field);
}
