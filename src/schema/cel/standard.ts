/** CEL's operators and conversions, and its optional values. */
import { isUtf8 } from 'node:buffer';
import {
  compare,
  equals,
  fail,
  includes,
  int,
  keyOf,
  missing,
  NONE,
  optional,
  Tagged,
  typeName,
  uint,
  unordered,
  type Library,
  type List,
  type Mapping,
  type Value,
} from './values.js';

const ARITHMETIC: Readonly<Record<string, (a: bigint, b: bigint) => bigint>> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => (b ? a / b : fail('division by zero')),
  '%': (a, b) => (b ? a % b : fail('modulus by zero')),
};

/** Adding to a set is a union. Adding to a list-map replaces the items with the same keys. */
function concatenate(a: List, b: List): List {
  if (!unordered.has(a)) return [...a, ...b];
  const keys = unordered.get(a);
  const identity = (item: Value): Value => keys?.map((key) => (item as Mapping).get(key) ?? null) ?? item;
  const sum = [...a];
  for (const item of b) {
    const index = sum.findIndex((other) => equals(identity(other), identity(item)));
    sum[index < 0 ? sum.length : index] = item;
  }
  unordered.set(sum, keys);
  return sum;
}

function truncate(double: number): bigint {
  return Number.isFinite(double) ? BigInt(Math.trunc(double)) : fail('integer overflow');
}

function parseDouble(text: string): number {
  if (/^([-+]?inf(inity)?|nan)$/i.test(text)) return Number(text.replace(/inf.*/i, 'Infinity'));
  return /^[-+]?[\d.]+(e[-+]?\d+)?$/i.test(text) && Number.isFinite(Number(text)) ? Number(text) : fail('not a double');
}

/** Go's %g. */
function printDouble(double: number): string {
  if (!Number.isFinite(double)) return String(double).replace('Infinity', double > 0 ? '+Inf' : 'Inf');
  const plain = double === 0 || (Math.abs(double) >= 1e-4 && Math.abs(double) < 1e6);
  return plain ? String(double) : double.toExponential().replace(/(?<=e.)\d$/, '0$&');
}

const same = (value: Value): Value => value;

function isZero(value: Value): boolean {
  if (value instanceof Tagged) return value.value === 0n;
  return typeof value === 'object' && value !== null ? !Array.from(value as List).length : !value;
}

export const standard: Library = {
  '==(dyn,dyn)': equals,
  '!=(dyn,dyn)': (a: Value, b: Value) => !equals(a, b),
  '<(dyn,dyn)': (a: Value, b: Value) => compare(a, b) < 0,
  '<=(dyn,dyn)': (a: Value, b: Value) => compare(a, b) <= 0,
  '>(dyn,dyn)': (a: Value, b: Value) => compare(a, b) > 0,
  '>=(dyn,dyn)': (a: Value, b: Value) => compare(a, b) >= 0,
  'in(dyn,list)': (item: Value, list: List) => includes(list, item),
  'in(dyn,map)': (key: Value, map: Mapping) => map.has(keyOf(key)),
  '!_(bool)': (value: boolean) => !value,
  '-_(int)': (value: bigint) => int(-value),
  '-_(double)': (value: number) => -value,
  ...Object.fromEntries(
    Object.entries(ARITHMETIC).flatMap(([operator, apply]): [string, Library[string]][] => [
      [`${operator}(int,int)`, (a: bigint, b: bigint) => int(apply(a, b))],
      [`${operator}(uint,uint)`, (a: bigint, b: bigint) => uint(apply(a, b))],
    ]),
  ),
  '+(double,double)': (a: number, b: number) => a + b,
  '-(double,double)': (a: number, b: number) => a - b,
  '*(double,double)': (a: number, b: number) => a * b,
  '/(double,double)': (a: number, b: number) => a / b,
  '+(string,string)': (a: string, b: string) => a + b,
  '+(bytes,bytes)': (a: Uint8Array, b: Uint8Array) => Buffer.concat([a, b]),
  '+(list,list)': concatenate,

  'size(string)': (text: string) => BigInt(Array.from(text).length),
  'size(bytes)': (bytes: Uint8Array) => BigInt(bytes.length),
  'size(list)': (list: List) => BigInt(list.length),
  'size(map)': (map: Mapping) => BigInt(map.size),

  'type(dyn)': (value: Value) => new Tagged('type', typeName(value)),
  'dyn(dyn)': same,
  'bool(bool)': same,
  'bool(string)': (text: string) =>
    /^(1|t|T|true|TRUE|True)$/.test(text) || (!/^(0|f|F|false|FALSE|False)$/.test(text) && fail('not a bool')),
  'int(int)': same,
  'int(uint)': int,
  'int(double)': (double: number) => (Math.abs(double) < 2 ** 63 ? truncate(double) : fail('integer overflow')),
  'int(string)': (text: string) => int(/^[-+]?\d+$/.test(text) ? BigInt(text) : fail('not an int')),
  'uint(int)': uint,
  'uint(uint)': uint,
  'uint(double)': (double: number) => uint(double < 0 ? -1n : truncate(double)),
  'uint(string)': (text: string) => uint(/^\d+$/.test(text) ? BigInt(text) : fail('not a uint')),
  'double(double)': same,
  'double(int)': Number,
  'double(uint)': Number,
  'double(string)': parseDouble,
  'string(string)': same,
  'string(bool)': String,
  'string(int)': String,
  'string(uint)': String,
  'string(double)': printDouble,
  'string(bytes)': (bytes: Uint8Array) =>
    isUtf8(bytes) ? Buffer.from(bytes).toString() : fail('invalid UTF-8 in bytes'),
  'bytes(bytes)': same,
  'bytes(string)': (text: string) => Buffer.from(text),

  'optional.of(dyn)': optional,
  'optional.none()': () => NONE,
  'optional.ofNonZeroValue(dyn)': (value: Value) => (isZero(value) ? NONE : optional(value)),
  'optional_type.hasValue()': (held: Value | undefined) => held !== undefined,
  'optional_type.value()': (held: Value | undefined) =>
    held === undefined ? missing('optional.none() dereference') : held,
};
