/** A JSON value. An integer beyond 2^53 is a `bigint`. Values are never changed in place, so subtrees can be shared. */
export type Json = null | boolean | number | bigint | string | readonly Json[] | JsonObject;

export interface JsonObject {
  readonly [key: string]: Json | undefined;
}

/** An object still being built. */
export type Members = Record<string, Json | undefined>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isList(value: unknown): value is readonly Json[] {
  return Array.isArray(value);
}

/** An object's own member, so that `constructor` and `__proto__` are keys like any other. */
export function get(value: Json | undefined, key: string): Json | undefined {
  return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** Sets a member of an object that is still being built, or deletes it for `undefined`. */
export function put(members: Members, key: string, value: Json | undefined): void {
  if (value === undefined) delete members[key];
  else if (key !== '__proto__') members[key] = value;
  else Object.defineProperty(members, key, { value, enumerable: true, writable: true, configurable: true });
}

/** The object with one member set, or deleted for `undefined`. The same object if that changes nothing. */
export function withMember(object: JsonObject, key: string, value: Json | undefined): JsonObject {
  if (Object.is(get(object, key), value)) return object;
  if (value !== undefined && Object.hasOwn(object, key)) {
    const copy: Members = { ...object };
    put(copy, key, value);
    return copy;
  }
  // In V8, a spread copy is slow to gain a member, and `delete` would switch it to the slower dictionary mode.
  const members: Members = {};
  for (const other in object) if (other !== key) put(members, other, object[other]);
  if (value !== undefined) put(members, key, value);
  return members;
}

/** Maps each member, dropping those that become `undefined`. The same object if none changed. */
export function mapMembers(object: JsonObject, map: (value: Json, key: string) => Json | undefined): JsonObject {
  let copy: Members | undefined;
  for (const key in object) {
    const before = object[key];
    const after = before === undefined ? undefined : map(before, key);
    if (after === undefined || !Object.is(after, before)) copy ??= membersBefore(object, key);
    if (copy && after !== undefined) put(copy, key, after);
  }
  return copy ?? object;
}

/** A copy that ends before this member. As in `withMember`, building on it is quicker than deleting from a whole one. */
function membersBefore(object: JsonObject, end: string): Members {
  const members: Members = {};
  for (const key in object) {
    if (key === end) break;
    put(members, key, object[key]);
  }
  return members;
}

/** Maps each item, dropping those that become `undefined`. The same list if none changed. */
export function mapItems(list: readonly Json[], map: (item: Json, index: number) => Json | undefined): readonly Json[] {
  let copy: Json[] | undefined;
  for (let index = 0; index < list.length; index++) {
    const item = map(list[index]!, index);
    if (!Object.is(item, list[index])) copy ??= list.slice(0, index);
    if (item !== undefined) copy?.push(item);
  }
  return copy ?? list;
}

/** Deep equality. Key order does not count, and a shared subtree costs nothing. */
export function equal(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (isList(a)) return isList(b) && a.length === b.length && a.every((item, index) => equal(item, b[index]));
  // oxlint-disable-next-line eqeqeq -- compares a bigint with a number by value
  if (!isObject(a)) return isNumeric(a) && isNumeric(b) && a == b;
  if (!isObject(b)) return false;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => Object.hasOwn(b, key) && equal(a[key], b[key]));
}

export function isNumeric(value: unknown): value is number | bigint {
  return typeof value === 'number' || typeof value === 'bigint';
}

/** An integer as a `number` if that is exact, or else as a `bigint`. */
export function narrowInteger(integer: bigint): number | bigint {
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
}

/** The JSON type of a value, for messages. */
export function typeOf(value: Json): 'null' | 'boolean' | 'integer' | 'number' | 'string' | 'array' | 'object' {
  if (value === null) return 'null';
  if (isList(value)) return 'array';
  if (typeof value === 'bigint' || Number.isInteger(value)) return 'integer';
  return typeof value as 'boolean' | 'number' | 'string' | 'object';
}

/** The keys of all the objects among these values, sorted. */
export function keysOf(values: readonly (Json | undefined)[]): string[] {
  const keys = new Set<string>();
  for (const value of values) if (isObject(value)) for (const key in value) keys.add(key);
  return [...keys].sort();
}
