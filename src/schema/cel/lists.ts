import { spend } from './cost.js';
import {
  compare,
  equals,
  fail,
  includes,
  isCelList,
  optional,
  type Library,
  type List,
  type Tagged,
  type Value,
} from './values.js';

const covers = (list: List, items: List): boolean => items.every((item) => includes(list, item));
const unwrap = (list: List): List =>
  list.map((item) => (item as Tagged).value as Value | undefined).filter((held) => held !== undefined);

function extreme(direction: 1 | -1): (list: List) => Value {
  return (list) =>
    list.length
      ? list.reduce((best, item) => (compare(item, best) * direction > 0 ? item : best))
      : fail('the list is empty');
}

function flatten(list: List, depth = 1n): List {
  if (depth < 0) fail('the depth must not be negative');
  return list.flatMap((item) => (depth && isCelList(item) ? flatten(item, depth - 1n) : [item]));
}

function distinct(list: List): List {
  const holdsOnly = (type: string): boolean => list.every((item) => typeof item === type);
  if (holdsOnly('string') || holdsOnly('bigint')) return [...new Set(list)];
  return list.filter((item, index) => list.findIndex((other, at) => at === index || equals(other, item)) === index);
}

function range(length: bigint): List {
  spend(Math.max(Number(length), 0));
  return Array.from({ length: Number(length) }, (_, index) => BigInt(index));
}

export const lists: Library = {
  'list.isSorted()': (list: List) => list.every((item, index) => !index || compare(list[index - 1]!, item) <= 0),
  'list.min()': extreme(-1),
  'list.max()': extreme(1),
  'list.indexOf(dyn)': (list: List, item: Value) => BigInt(list.findIndex((other) => equals(other, item))),
  'list.lastIndexOf(dyn)': (list: List, item: Value) => BigInt(list.findLastIndex((other) => equals(other, item))),
  'dyn.includes(dyn)': (target: Value, item: Value) =>
    isCelList(target) ? includes(target, item) : equals(target, item),
  'list.first()': (list: List) => optional(list[0]),
  'list.last()': (list: List) => optional(list.at(-1)),
  'list.unwrapOpt()': unwrap,
  'optional.unwrap(list)': unwrap,
  'list.distinct()': distinct,
  'list.flatten()': flatten,
  'list.flatten(int)': flatten,
  'list.reverse()': (list: List) => list.toReversed(),
  'list.sort()': (list: List) => list.toSorted(compare),
  'list.slice(int,int)': (list: List, start: bigint, end: bigint) =>
    start < 0 || start > end || end > list.length ? fail('index out of range') : list.slice(Number(start), Number(end)),
  'lists.range(int)': range,
  'sets.contains(list,list)': covers,
  'sets.equivalent(list,list)': (a: List, b: List) => covers(a, b) && covers(b, a),
  'sets.intersects(list,list)': (a: List, b: List) => a.some((item) => includes(b, item)),
};
