import { isList, isNumeric, isObject, type Json, type JsonObject } from '../../json/value.js';
import { parseLooseDuration } from '../formats/formats.js';
import { isInt64 } from '../numbers.js';
import { ANY, type Shape } from '../shape.js';
import { durationOf, parseTimestamp } from './time.js';
import { Failure, objects, unordered, type Mapping, type Value } from './values.js';

const RESERVED =
  /^(?:true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)$/;
const RESOURCE_FIELDS = ['apiVersion', 'kind', 'metadata'];
const ESCAPES: Readonly<Record<string, string>> = { __: 'underscores', '.': 'dot', '-': 'dash', '/': 'slash' };

/** A field's value as a rule sees it. What cannot be converted fails only the rules that reach it. */
export function bind(value: Json, shape: Shape): Value {
  if (isList(value)) {
    const list = value.map((item) => bind(item, shape.items ?? ANY));
    if (shape.type === 'array' && !shape.atomic) unordered.set(list, shape.listKeys?.flatMap(spellings));
    return list;
  }
  if (isObject(value)) return bindObject(value, shape);
  if (typeof value === 'string') return bindText(value, shape.type === 'string' ? shape.keywords.format : undefined);
  if (!isNumeric(value)) return value;
  if (shape.type !== 'number' && isInt64(value)) return BigInt(value);
  return shape.type === 'number' || shape.type === 'any' ? Number(value) : new Failure('invalid data, expected int');
}

function bindObject(object: JsonObject, shape: Shape): Mapping {
  const members = new Map<string, Value>();
  for (const [key, member] of Object.entries(object)) {
    if (member !== undefined) members.set(key, bind(member, shape.fields.get(key) ?? shape.values ?? ANY));
  }
  if (shape.values) return members;
  const present = [...members].filter(([, member]) => member !== null);
  const visible = new Map(present.flatMap(([key, member]) => spellings(key).map((name) => [name, member] as const)));
  const declares = (key: string): boolean => shape.fields.has(key) || (shape.embedded && RESOURCE_FIELDS.includes(key));
  objects.set(visible, { members, declares });
  return visible;
}

/** How a rule may write a field's name. */
function spellings(name: string): string[] {
  return RESERVED.test(name) ? [name, `__${name}__`] : [name.replace(/__|[-./]/g, (text) => `__${ESCAPES[text]}__`)];
}

function bindText(text: string, format: string | undefined): Value {
  const invalid = (): Failure => new Failure(`invalid data, expected the format ${format}`);
  switch (format) {
    case 'duration': {
      const nanoseconds = parseLooseDuration(text);
      return nanoseconds === undefined ? invalid() : durationOf(nanoseconds);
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
