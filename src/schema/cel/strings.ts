/** Functions of text. Positions count code points. */
import type { Matcher } from 're2js';
import { re2 } from '../patterns.js';
import { spend, Unsupported } from './cost.js';
import { fail, typeName, type Library, type List, type Tagged, type Value } from './values.js';

function matcher(text: string, pattern: string): Matcher {
  try {
    return re2(pattern).matcher(text);
  } catch {
    return fail('the regular expression is malformed');
  }
}

function findAll(text: string, pattern: string, limit = -1n): string[] {
  const found: string[] = [];
  for (
    let match = matcher(text, pattern), end = -1;
    BigInt(found.length) !== limit && match.find();
    end = match.end()
  ) {
    // Go passes over an empty match that touches the one before it.
    if (match.end() !== end) found.push(match.group() ?? '');
  }
  return found;
}

function substring(text: string, start: bigint, end?: bigint): string {
  const characters = Array.from(text);
  const stop = end ?? characters.length;
  if (start < 0 || start > stop || stop > characters.length) fail('index out of range');
  return characters.slice(Number(start), Number(stop)).join('');
}

function search(method: 'indexOf' | 'lastIndexOf'): (text: string, part: string, from?: bigint) => bigint {
  return (text, part, from) => {
    if (from !== undefined && !part) return from;
    if (from !== undefined && from >= Array.from(text).length) return -1n;
    const index = text[method](part, from === undefined ? undefined : substring(text, 0n, from).length);
    return BigInt(index < 0 ? -1 : Array.from(text.slice(0, index)).length);
  };
}

function split(text: string, separator: string, limit = -1n): string[] {
  const parts = separator ? text.split(separator) : Array.from(text);
  if (limit < 0 || limit >= parts.length) return parts;
  return limit ? [...parts.slice(0, Number(limit) - 1), parts.slice(Number(limit) - 1).join(separator)] : [];
}

function replace(text: string, part: string, replacement: string, limit = -1n): string {
  const parts = part ? text.split(part) : ['', ...Array.from(text), ''];
  // Paid for in advance, since the result can be far longer than the arguments.
  spend((parts.length * replacement.length) / 10);
  return parts.reduce((done, next, index) => done + (limit < 0 || index <= limit ? replacement : part) + next);
}

function join(list: List, separator = ''): string {
  return list.map((item) => (typeof item === 'string' ? item : fail('join takes a list of strings'))).join(separator);
}

/** `%s`, `%d`, `%x`, `%o`, `%b` and `%f` of text, integers and booleans, and `%f` of doubles. */
function format(template: string, values: List): string {
  let next = 0;
  return template.replace(/%(?:\.(\d+))?(.)/g, (_clause, precision: string | undefined, verb: string) => {
    if (verb === '%') return verb;
    const given = next < values.length ? (values[next++] as Value) : fail('too few values to format');
    const value = typeName(given) === 'uint' ? ((given as Tagged).value as Value) : given;
    const radix = { d: 10, x: 16, o: 8, b: 2 }[verb];
    if (verb === 's' && typeof value !== 'object' && typeof value !== 'number') return String(value);
    if (radix && typeof value === 'bigint') return value.toString(radix);
    if (verb === 'f' && typeof value === 'number' && Math.abs(value) < 1000)
      return fixed(value, Number(precision ?? 6));
    throw new Unsupported(`crdshift cannot format a ${typeName(given)} with %${verb}`);
  });
}

/** Go rounds an exact half to the even digit. */
function fixed(value: number, digits: number): string {
  const isHalf = Math.abs(value * 2 ** (digits + 1)) % 2 === 1;
  return (isHalf ? (2 * Math.round((value * 10 ** digits) / 2)) / 10 ** digits : value).toFixed(digits);
}

const QUOTED: Readonly<Record<string, string>> = {
  '\x07': 'a',
  '\b': 'b',
  '\f': 'f',
  '\n': 'n',
  '\r': 'r',
  '\t': 't',
  '\v': 'v',
  '\\': '\\',
  '"': '"',
};

export const strings: Library = {
  'string.contains(string)': (text: string, part: string) => text.includes(part),
  'string.startsWith(string)': (text: string, part: string) => text.startsWith(part),
  'string.endsWith(string)': (text: string, part: string) => text.endsWith(part),
  'matches(string,string)': (text: string, pattern: string) => matcher(text, pattern).find(),
  'string.find(string)': (text: string, pattern: string) => findAll(text, pattern, 1n)[0] ?? '',
  'string.findAll(string)': findAll,
  'string.findAll(string,int)': findAll,
  'string.charAt(int)': (text: string, index: bigint) => Array.from(substring(text, index))[0] ?? '',
  'string.indexOf(string)': search('indexOf'),
  'string.indexOf(string,int)': search('indexOf'),
  'string.lastIndexOf(string)': search('lastIndexOf'),
  'string.lastIndexOf(string,int)': search('lastIndexOf'),
  'string.lowerAscii()': (text: string) => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase()),
  'string.upperAscii()': (text: string) => text.replace(/[a-z]+/g, (letters) => letters.toUpperCase()),
  'string.replace(string,string)': replace,
  'string.replace(string,string,int)': replace,
  'string.split(string)': split,
  'string.split(string,int)': split,
  'string.substring(int)': substring,
  'string.substring(int,int)': substring,
  'string.trim()': (text: string) => text.replace(/^\p{White_Space}+|(?<!\p{White_Space})\p{White_Space}+$/gu, ''),
  'string.format(list)': format,
  'strings.quote(string)': (text: string) =>
    `"${Array.from(text, (c) => (QUOTED[c] ? `\\${QUOTED[c]}` : c)).join('')}"`,
  'list.join()': join,
  'list.join(string)': join,
};
