// What the value steps do. A value of the wrong kind passes; text that cannot be read is refused, and never quoted.
import { fitsDuration, formatDuration, MILLISECOND, parseDuration, SECOND } from '../../text/duration.js';
import { canonicalJson, parseJson } from '../../json/text.js';
import { get, isList, isObject, narrowInteger, put, typeOf, withMember } from '../../json/value.js';
import type { Json, Members } from '../../json/value.js';
import { AliasLimitError, parseYaml, stringifyYaml } from '../../yaml/text.js';
import { copyAsJson } from '../pair.js';
import { Refusal } from '../../refusal.js';
import type { Context, Transform, TwoWay } from '../step.js';

export interface ValueStep extends TwoWay {
  /** What the value is before and after, in words. */
  readonly forms: readonly [string, string];
  /** If it makes a list: the fields that name each item. */
  readonly keys?: readonly (readonly string[])[];
}

function refuse(cause: string, path: readonly string[] = []): never {
  throw new Refusal('step-failed', cause, path);
}

function onText(read: (text: string) => Json | undefined): Transform {
  return (value) => (typeof value === 'string' ? read(value) : value);
}

export function wrapping(key: string): ValueStep {
  return {
    forms: ['a bare value', `an object with that value in ${key}`],
    forward: (value) => ({ [key]: value }),
    backward: (value) => (isObject(value) ? get(value, key) : value),
  };
}

export const listing: ValueStep = {
  forms: ['a single value', 'a list'],
  forward: (value) => [value],
  backward: (value) => (isList(value) ? value[0] : value),
};

export function keying(key: string): ValueStep {
  const item = (name: string, member: Json | undefined): Json =>
    member == null || isObject(member) ? { ...member, [key]: name } : refuse('the value is not an object', [name]);
  return {
    forms: ['a map', `a list keyed by ${key}`],
    keys: [[key]],
    forward(map) {
      if (!isObject(map)) return map;
      const names = Object.keys(map).sort();
      return names.map((name) => item(name, map[name]));
    },
    backward(items) {
      if (!isList(items)) return items;
      const map: Members = {};
      for (const each of items) {
        const name = get(each, key);
        if (!isObject(each) || typeof name !== 'string' || Object.hasOwn(map, name)) continue;
        put(map, name, withMember(each, key, undefined));
      }
      return map;
    },
  };
}

const isText = (value: Json | undefined): value is string => typeof value === 'string';

export function splitting(separator: string, blank: string | undefined): ValueStep {
  return {
    forms: ['text', `a list of its parts between ${JSON.stringify(separator)}`],
    forward: onText((text) => (text ? text.split(separator).filter((part) => part !== blank) : [])),
    backward: (parts) => (isList(parts) && parts.every(isText) ? parts.join(separator) : parts),
  };
}

export function splittingInto(fields: readonly string[], separator: string, blank: string | undefined): ValueStep {
  const expected = `expected ${fields.length} parts separated by ${JSON.stringify(separator)}`;
  return {
    forms: ['text', `an object with ${fields.join(', ')}`],
    forward: onText((text) => {
      const parts = text.split(separator);
      if (parts.length !== fields.length) refuse(`${expected}, found ${parts.length}`);
      const object: Members = {};
      fields.forEach((field, index) => parts[index] !== blank && put(object, field, parts[index]));
      return object;
    }),
    backward(object) {
      if (!isObject(object)) return object;
      const parts = fields.map((field) => get(object, field) ?? blank ?? '');
      return parts.every(isText) ? parts.join(separator) : object;
    },
  };
}

export function timing(unit: 's' | 'ms'): ValueStep {
  const size = unit === 's' ? SECOND : MILLISECOND;
  return {
    forms: ['a Go duration', unit === 's' ? 'whole seconds' : 'whole milliseconds'],
    forward: onText((text) => {
      const nanoseconds = parseDuration(text) ?? refuse('expected a Go duration such as 1h30m, of at most 292 years');
      return narrowInteger(nanoseconds / size);
    }),
    backward(count) {
      if (typeof count !== 'bigint' && !Number.isInteger(count)) return count;
      const nanoseconds = BigInt(count as number | bigint) * size;
      return fitsDuration(nanoseconds) ? formatDuration(nanoseconds) : refuse('a Go duration holds at most 292 years');
    },
  };
}

/** Reads embedded text, or says why it cannot. The reason never quotes the text, which may be a secret. */
type TextReader = (text: string, context: Context) => { readonly value: Json } | { readonly reason: string };

/** For all the YAML text in one object together. */
const MAX_ALIASED_MIB = 1;
/** The aliases' bytes that are left to each run of the steps, which has a context of its own. */
const aliasBytesLeft = new WeakMap<Context, number>();

const readJsonText: TextReader = (text) => {
  try {
    return { value: copyAsJson(parseJson(text), undefined, [])! };
  } catch {
    return { reason: 'the text is not one valid JSON document' };
  }
};

const readYamlText: TextReader = (text, context) => {
  const budget = { bytes: aliasBytesLeft.get(context) ?? MAX_ALIASED_MIB << 20 };
  try {
    const value = copyAsJson(parseYaml(text, budget), undefined, [])!;
    aliasBytesLeft.set(context, budget.bytes);
    return { value };
  } catch (error) {
    if (!(error instanceof AliasLimitError)) return { reason: 'the text is not one valid YAML document' };
    return {
      reason: `the aliases in this object's YAML text expand to over ${MAX_ALIASED_MIB} MiB; use fewer of them`,
    };
  }
};

function embedding(format: string, read: TextReader, print: Transform): (otherwise?: Json) => ValueStep {
  return (otherwise) => ({
    forms: [`${format} text`, 'the value that it spells'],
    forward(text, context) {
      if (typeof text !== 'string') return text;
      const result = read(text, context);
      if ('reason' in result) return otherwise ?? refuse(result.reason);
      if (otherwise !== undefined) return typeOf(result.value) === typeOf(otherwise) ? result.value : otherwise;
      // Empty text spells null, which is no value.
      return result.value ?? undefined;
    },
    backward: print,
  });
}

// Both print keys in sorted order, so that equal values give equal text.
export const embeddingJson = embedding('JSON', readJsonText, canonicalJson);
export const embeddingYaml = embedding('YAML', readYamlText, (value) => stringifyYaml(parseJson(canonicalJson(value))));
