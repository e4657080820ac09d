// An atomic list has no keys, so a later conversion has to recognise its items, edited or not, by the hashes noted here.
import type { Shape } from '../../schema/shape.js';
import { fieldsOf, valueAt } from '../../json/field.js';
import { canonicalJson } from '../../json/text.js';
import { get, isList, isNumeric, isObject, type Json } from '../../json/value.js';
import { hashText, hashValue, MAX_KEYS, type Entry } from '../entry.js';
import { groupBy } from './pairing.js';

const LEAF_HASH_DIGITS = 6;
/** An item is described by so many of its lowest leaf hashes, and by as many more that no other item has. */
const LEAF_HASHES = 8;

/** The fields that name the items of a list. With neither member, the items are unnamed. */
export type Naming = Pick<Entry, 'key' | 'keys'>;

/** One string of an entry's `base`, taken apart. */
export interface BaseItem {
  /** Hashes of the whole item, without and with defaults. */
  readonly itemHashes: readonly string[];
  /** Hashes of its name, or else of some of its leaves. */
  readonly leafHashes: readonly string[];
}

/** A leaf of an item. A nested list is one leaf. */
export interface Leaf {
  readonly path: string;
  /** The path and the value. */
  readonly text: string;
}

/** The fields of an `identify` rule, or else a field that by convention names an item, if it tells all items apart. */
export function chooseNaming(list: readonly Json[], { identifiedBy }: Shape): Naming {
  const keys = identifiedBy?.slice(0, MAX_KEYS);
  const identities = new Set(keys && list.map((item) => nameHashOf(item, { keys })));
  if (identities.size === list.length && !identities.has('')) return { keys };

  // A `type` names a condition. In any other item it is a setting, which a client may change.
  const candidates = list.every(isCondition) ? ['name', 'id', 'type'] : ['name', 'id'];
  const key = candidates.find((candidate) => {
    const names = list.map((item) => get(item, candidate));
    return names.every((name) => typeof name === 'string' || isNumeric(name)) && new Set(names).size === list.length;
  });
  return { key };
}

export function isCondition(item: Json): boolean {
  return get(item, 'status') !== undefined;
}

/** The hashes of an item's name, run together. `undefined` if it has none. */
export function nameHashOf(item: Json, { key, keys }: Naming): string | undefined {
  if (keys) return keyHashesOf(item, keys).join('');
  const name = key === undefined ? undefined : get(item, key);
  return name === undefined ? undefined : hashValue(name, LEAF_HASH_DIGITS);
}

export function keyHashesOf(item: Json, keys: NonNullable<Naming['keys']>): string[] {
  return hashLeaves(keys.flatMap((path) => leavesOf(valueAt(item, path), path))).slice(0, LEAF_HASHES);
}

export function itemHashOf(item: Json): string {
  return hashValue(item, 10);
}

/** In ascending order. An item that is not an object has none. */
export function leafHashesOf(item: Json): string[] {
  return isObject(item) ? hashLeaves(leavesOf(item)) : [];
}

/** Hashes of the leaves inside the item's own lists, wherever in those they stand. */
export function nestedHashesOf(item: Json): string[] {
  if (!isObject(item) && !isList(item)) return [];
  const nested = fieldsOf(item).filter(
    ([path, value]) => typeof value !== 'object' && path.some((step) => typeof step === 'number'),
  );
  const hashes = nested.map(([path, value]) =>
    hashValue([path.filter((step) => typeof step === 'string'), value], LEAF_HASH_DIGITS),
  );
  return [...new Set(hashes)].sort();
}

function hashLeaves(leaves: readonly Leaf[]): string[] {
  return leaves.map((leaf) => hashText(leaf.text, LEAF_HASH_DIGITS)).sort();
}

export function leavesOf(value: Json | undefined, path: readonly string[] = []): Leaf[] {
  if (value === undefined) return [];
  if (!isObject(value)) return [{ path: canonicalJson(path), text: canonicalJson([path, value]) }];
  const keys = Object.keys(value).sort();
  return keys.flatMap((key) => leavesOf(value[key], [...path, key]));
}

/** An entry's `base`, given each item's form without and with defaults. */
export function describeBase(forms: readonly (readonly Json[])[], naming: Naming): string[] {
  const items = forms.map((form) => form.at(-1)!);
  const isNamed = naming.key !== undefined || naming.keys !== undefined;
  const details = isNamed ? items.map((item) => nameHashOf(item, naming)) : describeUnnamed(items);
  return forms.map((form, index) => {
    const itemHashes = [...new Set(form.map(itemHashOf))].join('|');
    return details[index] ? `${itemHashes}:${details[index]}` : itemHashes;
  });
}

function describeUnnamed(items: readonly Json[]): string[] {
  const hashes = items.map((item) => ({ own: leafHashesOf(item), nested: nestedHashesOf(item) }));
  const owners = groupBy(hashes, ({ own, nested }) => [...own, ...nested]);
  return hashes.map(({ own, nested }) => {
    const distinctive = [...own.slice(LEAF_HASHES), ...nested].filter((hash) => owners.get(hash)?.length === 1);
    const lowest = own.slice(0, LEAF_HASHES).join('');
    return distinctive.length > 0 ? `${lowest}:${distinctive.slice(0, LEAF_HASHES).join('')}` : lowest;
  });
}

export function readBaseItem(text: string): BaseItem {
  const [itemHashes = '', ...groups] = text.split(':', 3);
  const leafHashes = groups.flatMap((group) => group.slice(0, LEAF_HASHES * LEAF_HASH_DIGITS).match(/.{6}/g) ?? []);
  return { itemHashes: itemHashes.split('|', 2), leafHashes };
}
