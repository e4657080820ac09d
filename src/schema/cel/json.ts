// Turns JSON into CEL values and back, with no schema: between two steps, an object has neither version's.
import type { PathPattern } from '../../json/path.js';
import { get, isList, isNumeric, isObject, narrowInteger, put, type Json, type Members } from '../../json/value.js';
import { formatDuration } from '../../text/duration.js';
import { isInt64 } from '../numbers.js';
import type { CostBudget } from './cost.js';
import type { Read } from './reads.js';
import { printTimestamp } from './time.js';
import { fail, isCelList, isMapping, isOptional, typeName, type Tagged, type Value } from './values.js';

/** The part of a value that an expression reads: all of it, or some members. */
export type Selection = 'all' | ReadonlyMap<string, Selection>;

export function selectionOf(reads: readonly Pick<Read, 'path' | 'isPresenceOnly'>[]): Selection {
  const endsHere = (path: PathPattern): boolean => path.length === 0;
  const needsAll = reads.some(({ path, isPresenceOnly }) =>
    endsHere(path) ? !isPresenceOnly : typeof path[0] !== 'string',
  );
  if (needsAll) return 'all';
  const below = (name: string): Selection =>
    selectionOf(reads.flatMap((read) => (read.path[0] === name ? { ...read, path: read.path.slice(1) } : [])));
  const names = reads.flatMap(({ path }) => (endsHere(path) ? [] : (path[0] as string)));
  return new Map(names.map((name) => [name, below(name)]));
}

/** Serves one object. A part of it is bound once, however many expressions read it, and comes back as the same JSON. */
export class JsonBinder {
  readonly #bound = new WeakMap<object, Value>();
  readonly #originals = new WeakMap<object, Json>();

  constructor(readonly budget: CostBudget) {}

  /** As in the apiserver, a member that is `null` is missing. */
  bind(json: Json, selection: Selection = 'all'): Value {
    if (isNumeric(json)) return isInt64(json) ? BigInt(json) : Number(json);
    if (typeof json !== 'object' || json === null) return json;
    if (selection !== 'all' && isObject(json)) return this.#members(json, selection);
    const known = this.#bound.get(json);
    if (known) return known;

    const keys = Object.keys(json);
    this.budget.left -= keys.length / 10;
    const value = isList(json)
      ? json.map((item) => this.bind(item))
      : this.#members(
          json,
          keys.map((key) => [key, 'all']),
        );
    this.#bound.set(json, value);
    this.#originals.set(value, json);
    return value;
  }

  /** An optional that holds nothing gives `undefined`, and is left out of a list or a map. Throws a Failure. */
  toJson(value: Value): Json | undefined {
    if (typeof value === 'bigint') return narrowInteger(value);
    if (typeof value === 'number') return Number.isFinite(value) ? value : fail('JSON has no infinity or NaN');
    if (typeof value !== 'object' || value === null) return value;
    const original = this.#originals.get(value);
    if (original) return original;

    if (isOptional(value)) return value.value === undefined ? undefined : this.toJson(value.value);
    if (isCelList(value)) return value.map((item) => this.toJson(item)).filter((item) => item !== undefined);
    if (!isMapping(value)) return spell(value);
    const members: Members = {};
    for (const [key, member] of value) {
      put(members, typeof key === 'string' ? key : fail('the keys of a map must be text'), this.toJson(member));
    }
    return members;
  }

  #members(object: Json, selections: Iterable<readonly [string, Selection]>): Map<Value, Value> {
    const members = new Map<Value, Value>();
    for (const [key, selection] of selections) {
      const member = get(object, key);
      if (member != null) members.set(key, this.bind(member, selection));
    }
    return members;
  }
}

/** A value that JSON has no type for, as Kubernetes APIs write it. */
function spell(value: Value): Json {
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64');
  const count = (value as Tagged).value as bigint;
  switch (typeName(value)) {
    case 'uint':
    case 'zero':
      return narrowInteger(count);
    case 'duration':
      return formatDuration(count);
    case 'timestamp':
      return printTimestamp(count);
    default:
      return fail(`JSON cannot hold a ${typeName(value)}; make it text or a number`);
  }
}
