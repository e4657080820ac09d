import { isList, isNumeric, isObject, type Json } from '../../values/value.js';
import { parseDuration } from '../formats.js';
import { isInt64 } from '../numbers.js';
import { ANY, type Shape } from '../shape.js';
import { duration, parseTimestamp } from './time.js';
import { Failure, unordered, type Value } from './values.js';

const RESERVED =
  /^(?:true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)$/;
const ESCAPES: Readonly<Record<string, string>> = { __: 'underscores', '.': 'dot', '-': 'dash', '/': 'slash' };

/** A field's value as a rule sees it. What cannot be converted fails only the rules that reach it. */
export function bind(value: Json, shape: Shape): Value {
  if (isList(value)) {
    const list = value.map((item) => bind(item, shape.items ?? ANY));
    if (shape.type === 'array' && !shape.atomic) unordered.set(list, shape.listKeys?.flatMap(spellings));
    return list;
  }
  if (isObject(value)) {
    const members = new Map<Value, Value>();
    for (const [key, member] of Object.entries(value)) {
      if (member === undefined) continue;
      if (shape.values) members.set(key, bind(member, shape.values));
      else if (member !== null) {
        const bound = bind(member, shape.fields.get(key) ?? ANY);
        for (const name of spellings(key)) members.set(name, bound);
      }
    }
    return members;
  }
  if (typeof value === 'string') return bindText(value, shape.type === 'string' ? shape.keywords.format : undefined);
  if (!isNumeric(value)) return value;
  if (shape.type !== 'number' && isInt64(value)) return BigInt(value);
  return shape.type === 'number' || shape.type === 'any' ? Number(value) : new Failure('invalid data, expected int');
}

/** How a rule may write a field's name. */
function spellings(name: string): string[] {
  return RESERVED.test(name) ? [name, `__${name}__`] : [name.replace(/__|[-./]/g, (text) => `__${ESCAPES[text]}__`)];
}

function bindText(text: string, format: string | undefined): Value {
  const invalid = (): Failure => new Failure(`invalid data, expected the format ${format}`);
  switch (format) {
    case 'duration': {
      const nanoseconds = parseDuration(text);
      return nanoseconds === undefined ? invalid() : duration(nanoseconds);
    }
    case 'date':
      return parseTimestamp(`${text}T00:00:00Z`) ?? invalid();
    case 'date-time':
      return parseTimestamp(text) ?? invalid();
    case 'byte':
      // The apiserver checks the standard alphabet, and then decodes with the one for URLs.
      return /[+/]/.test(text) ? invalid() : Buffer.from(text, 'base64');
    default:
      return text;
  }
}
