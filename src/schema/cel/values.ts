import { spend } from './cost.js';

/** CEL's values. An int is a `bigint` and a double a `number`. */
export type Value = null | boolean | bigint | number | string | Uint8Array | List | Mapping | Tagged | Failure;
export type List = readonly Value[];
export type Mapping = ReadonlyMap<Value, Value>;

/** A value of a type that JavaScript lacks: uint, duration, timestamp, optional, quantity and so on. */
export class Tagged {
  constructor(
    readonly type: string,
    readonly value: unknown,
  ) {}
}

/** A rule's error at run time, which refuses the object. Its message holds no value. */
export class Failure extends Error {}

/** The failure of an expression that meets a missing field, key or index. */
export class Missing extends Failure {}

/** Functions by signature, as in `string.split(string,int)`. A tagged argument arrives unwrapped, unless it is `dyn`. */
export type Library = Readonly<Record<string, (...args: never[]) => Value>>;

export function fail(message: string): never {
  throw new Failure(message);
}

export function missing(message: string): never {
  // This is routine in a conversion, and a stack trace would cost more than the whole expression.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  const failure = new Missing(message);
  Error.stackTraceLimit = stackTraceLimit;
  throw failure;
}

export const NONE = new Tagged('optional_type', undefined);
export const optional = (value: Value | undefined): Tagged => new Tagged('optional_type', value);
export const isOptional = (value: Value): value is Tagged & { value: Value | undefined } =>
  typeName(value) === NONE.type;

export const int = (value: bigint): bigint => (BigInt.asIntN(64, value) === value ? value : fail('integer overflow'));
export const uint = (value: bigint): Tagged =>
  new Tagged('uint', BigInt.asUintN(64, value) === value ? value : fail('unsigned integer overflow'));

export const isCelList = (value: Value): value is List => Array.isArray(value);
export const isMapping = (value: Value): value is Mapping => value instanceof Map;

/** The lists of type set or map, whose order does not count, with the keys of those that are maps. */
export const unordered = new WeakMap<List, readonly string[] | undefined>();

interface Fields {
  /** By their real names, `null`s included. */
  readonly members: ReadonlyMap<string, Value>;
  readonly declares: (name: string) => boolean;
}

/** The mappings that stand for objects. */
export const objects = new WeakMap<Mapping, Fields>();

export function typeName(value: Value): string {
  if (value === null) return 'null_type';
  if (value instanceof Tagged) return value.type;
  if (value instanceof Failure) throw value;
  if (typeof value === 'object') return isCelList(value) ? 'list' : isMapping(value) ? 'map' : 'bytes';
  if (typeof value === 'bigint') return 'int';
  if (typeof value === 'number') return 'double';
  return typeof value === 'string' ? 'string' : 'bool';
}

/** What a map is keyed by: 1, 1u and 1.0 find the same entry. */
export function keyOf(value: Value): Value {
  return Number.isInteger(value) ? BigInt(value as number) : (numberOf(value) ?? value);
}

function numberOf(value: Value): number | bigint | undefined {
  if (typeof value === 'number' || typeof value === 'bigint') return value;
  return value instanceof Tagged && value.type === 'uint' ? (value.value as bigint) : undefined;
}

export function equals(a: Value, b: Value): boolean {
  spend(1);
  const x = numberOf(a);
  const y = numberOf(b);
  if (x !== undefined && y !== undefined) return !Number.isNaN(x) && !Number.isNaN(y) && sign(x, y) === 0;
  if (typeName(a) !== typeName(b)) return false;
  if (isCelList(a) && isCelList(b)) {
    if (a.length !== b.length) return false;
    const isSet = unordered.has(a) && !unordered.get(a);
    if (isSet && a.some((item) => isCelList(item) || isMapping(item)))
      fail('the apiserver cannot compare sets of objects');
    // The apiserver keeps a set's whole doubles as integers, and then does not find them.
    if (isSet && b.some((item) => Number.isInteger(item) && Math.abs(item as number) <= 2 ** 63)) return false;
    return b.every((item, index) => equals(a[index]!, item) || (unordered.has(a) && includes(a, item)));
  }
  if (isMapping(a) && isMapping(b)) return equalMappings(a, b);
  if (isOptional(a) && isOptional(b) && a.value !== undefined && b.value !== undefined) return equals(a.value, b.value);
  if (a instanceof Tagged && b instanceof Tagged) return identityOf(a) === identityOf(b);
  return a instanceof Uint8Array ? Buffer.compare(a, b as Uint8Array) === 0 : a === b;
}

/** To compare two objects, the apiserver counts their fields. It then skips an undeclared field that the second lacks. */
function equalMappings(a: Mapping, b: Mapping): boolean {
  const x = objects.get(a);
  const y = objects.get(b);
  if (!x || !y) return a.size === b.size && [...a].every(([key, held]) => b.has(key) && equals(held, b.get(key)!));
  const agrees = ([name, held]: [string, Value]): boolean =>
    (!x.declares(name) && !y.members.has(name)) || equals(held, y.members.get(name) ?? null);
  return x.members.size === y.members.size && [...x.members].every(agrees);
}

/** A tagged value is a primitive, or an object that names what makes it equal to another. */
function identityOf({ value }: Tagged): unknown {
  return (value as { identity?: unknown } | undefined)?.identity ?? value;
}

export function includes(list: List, item: Value): boolean {
  return list.some((other) => equals(other, item));
}

export const sign = <T>(a: T, b: T): number => (a < b ? -1 : a > b ? 1 : 0);

export function compare(a: Value, b: Value): number {
  spend(1);
  const x = numberOf(a);
  const y = numberOf(b);
  if (Number.isNaN(x) || Number.isNaN(y)) fail('NaN values cannot be ordered');
  if (x !== undefined && y !== undefined) return sign(x, y);
  const type = typeName(a);
  if (type === typeName(b)) {
    if (type === 'string' || type === 'bytes')
      return Buffer.compare(Buffer.from(a as string), Buffer.from(b as string));
    if (type === 'bool') return sign(a, b);
    if (type === 'duration' || type === 'timestamp') return sign((a as Tagged).value, (b as Tagged).value);
  }
  return fail(`no such overload: cannot order ${type} and ${typeName(b)}`);
}
