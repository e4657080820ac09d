// For restoring: finds the items of an atomic list again, after a client may have done anything to it.
import { valueAt, withValueAt } from '../../json/field.js';
import { get, isObject, withMember, type Json } from '../../json/value.js';
import type { Entry } from '../entry.js';
import {
  isCondition,
  itemHashOf,
  keyHashesOf,
  leafHashesOf,
  nestedHashesOf,
  nameHashOf,
  readBaseItem,
  type BaseItem,
  type Naming,
} from './item-hashes.js';
import { Pairing } from './pairing.js';
import { pairUnnamed } from './unnamed.js';

export interface FoundItems {
  /** For each item of the entry's `base`, its index in the list now. */
  readonly places: readonly (number | undefined)[];
  /** Whether every item of the base is still there, unchanged. */
  readonly isUntouched: boolean;
  /** Whether the list has an item that was paired with none, and that no name shows to be new. */
  readonly hasUnknownItems: boolean;
}

export interface MatchOptions {
  /** The fields that name the items now. The entry may be older than that rule. */
  readonly identifiedBy: Naming['keys'];
  /** What the text at a path in an item was when the entry was saved, if the config has been corrected since. */
  readonly formerNameOf: (path: readonly string[], name: string) => string;
}

export function findBaseItems(entry: Entry, list: readonly Json[], options: MatchOptions): FoundItems {
  const base = (entry.base ?? []).map(readBaseItem);
  const hashes = list.map(itemHashOf);
  if (base.length === list.length && base.every((item, index) => item.itemHashes.includes(hashes[index]!))) {
    return { places: [...base.keys()], isUntouched: true, hasUnknownItems: false };
  }

  const withDefaults = new Map(base.flatMap(({ itemHashes }) => itemHashes.map((hash) => [hash, itemHashes.at(-1)])));
  const oldContent = (index: number): string | undefined => base[index]!.itemHashes.at(-1);
  const newContent = (index: number): string | undefined => withDefaults.get(hashes[index]!);
  const pairing = new Pairing(base.length, list.length);
  pairing.byLabel(oldContent, newContent);
  const isUntouched = pairing.freeLeft.length === 0;

  if (namesItems(entry, list)) {
    pairNamed(pairing, base, list, entry, options);
    return { places: pairing.partners, isUntouched, hasUnknownItems: false };
  }

  if (options.identifiedBy) pairIdentified(pairing, base, list, options.identifiedBy);
  if (entry.key !== undefined) pairTradedSettings(pairing, base, list, entry.key);
  const hashesOf = (item: Json): string[] =>
    entry.key === undefined ? [...leafHashesOf(item), ...nestedHashesOf(item)] : [nameHashOf(item, entry) ?? ''];
  const oldItems = base.map(({ leafHashes }, index) => ({ content: oldContent(index), leafHashes }));
  const newItems = list.map((item, index) => ({ content: newContent(index), leafHashes: hashesOf(item) }));
  pairUnnamed(pairing, oldItems, newItems);

  const oldHashes = new Set(base.flatMap(({ leafHashes }) => leafHashes));
  const hasUnknownItems = pairing.freeRight.some((index) => !hasNewName(list[index]!, oldHashes));
  return { places: pairing.partners, isUntouched, hasUnknownItems };
}

/** A list is unnamed if some items lack a name. Others may have one all the same. */
function hasNewName(item: Json, oldHashes: ReadonlySet<string>): boolean {
  const [hash] = keyHashesOf(item, [['name']]);
  return hash !== undefined && !oldHashes.has(hash);
}

/** Stored entries may also have `key`, or any `type`, as their key. Those are settings, and count as one leaf. */
function namesItems({ key, keys }: Naming, list: readonly Json[]): boolean {
  if (key === 'type') return list.some(isCondition);
  return keys !== undefined || (key !== undefined && key !== 'key');
}

/** A new name is a new item, however much it looks like an old one. */
function pairNamed(
  pairing: Pairing,
  base: readonly BaseItem[],
  list: readonly Json[],
  naming: Naming,
  { formerNameOf }: MatchOptions,
): void {
  const oldName = (index: number): string => base[index]!.leafHashes.join('');
  pairing.byLabelInOrder(oldName, (index) => nameHashOf(list[index]!, naming));

  if (pairing.freeLeft.length === 0) return;

  // A table for the names may have changed.
  const { key = '', keys } = naming;
  const withFormerName = (item: Json, path: readonly string[]): Json => {
    const name = valueAt(item, path);
    return typeof name === 'string' ? withValueAt(item, path, formerNameOf(path, name)) : item;
  };
  pairing.byLabel(oldName, (index) => nameHashOf((keys ?? [[key]]).reduce(withFormerName, list[index]!), naming));
  if (!keys) return;

  // A field of the name that was missing may have gained a value, from a default or a corrected config.
  const oldHashes = new Set(pairing.freeLeft.flatMap((index) => base[index]!.leafHashes));
  const knownPartOfName = (item: Json): string[] => keyHashesOf(item, keys).filter((hash) => oldHashes.has(hash));
  pairing.byLabel(oldName, (index) => knownPartOfName(list[index]!).join(''));
}

/** Pairs items that were saved as unnamed by the leaves that name them now. */
function pairIdentified(
  pairing: Pairing,
  base: readonly BaseItem[],
  list: readonly Json[],
  keys: NonNullable<Naming['keys']>,
): void {
  const names = list.map((item) => keyHashesOf(item, keys));
  const nameHashes = new Set(names.flat());
  pairing.byLabel(
    (index) =>
      base[index]!.leafHashes.filter((hash) => nameHashes.has(hash))
        .sort()
        .join() || undefined,
    (index) => names[index]!.join(),
  );
}

/** Pairs an item with the one that stood in its place, if all that differs is a setting that another item has now. */
function pairTradedSettings(pairing: Pairing, base: readonly BaseItem[], list: readonly Json[], key: string): void {
  const settings = new Map(list.map((item) => [nameHashOf(item, { key }), get(item, key)]));
  for (const index of pairing.freeLeft) {
    const item = list[index];
    const { itemHashes, leafHashes } = base[index]!;
    if (!isObject(item)) continue;
    const before = withMember(item, key, settings.get(leafHashes[0]));
    if (itemHashes.includes(itemHashOf(before))) pairing.link(index, index);
  }
}
