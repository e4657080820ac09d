// For restoring: finds the items of an atomic list again, after a client may have done anything to it.
import { valueAt, withValueAt } from '../../values/field.js';
import { get, isObject, withMember, type Json } from '../../values/value.js';
import type { Entry } from '../entry.js';
import {
  isCondition,
  itemHashOf,
  leafHashesOf,
  nameOf,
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
}

/** `formerValuesOf` gives what an item's values may have been before the config was corrected. */
export function findBaseItems(entry: Entry, list: readonly Json[], formerValuesOf: (item: Json) => Json[]): FoundItems {
  const base = (entry.base ?? []).map(readBaseItem);
  const hashes = list.map(itemHashOf);
  if (base.length === list.length && base.every((item, index) => item.itemHashes.includes(hashes[index]!))) {
    return { places: [...base.keys()], isUntouched: true };
  }

  const withDefaults = new Map(base.flatMap(({ itemHashes }) => itemHashes.map((hash) => [hash, itemHashes.at(-1)])));
  const oldContent = (index: number): string | undefined => base[index]!.itemHashes.at(-1);
  const newContent = (index: number): string | undefined => withDefaults.get(hashes[index]!);
  const pairing = new Pairing(base.length, list.length);
  pairing.byLabel(oldContent, newContent);
  const isUntouched = pairing.freeLeft.length === 0;

  if (namesItems(entry, list)) {
    pairNamed(pairing, base, list, entry, formerValuesOf);
  } else {
    if (entry.key !== undefined) pairTradedSettings(pairing, base, list, entry.key);
    const hashesOf = (item: Json): string[] =>
      entry.key === undefined ? leafHashesOf(item) : [nameOf(item, entry) ?? ''];
    const oldItems = base.map(({ leafHashes }, index) => ({ content: oldContent(index), leafHashes }));
    const newItems = list.map((item, index) => ({ content: newContent(index), leafHashes: hashesOf(item) }));
    pairUnnamed(pairing, oldItems, newItems);
  }
  return { places: pairing.partners, isUntouched };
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
  formerValuesOf: (item: Json) => Json[],
): void {
  const oldName = (index: number): string => base[index]!.leafHashes.join('');
  pairing.byLabelInOrder(oldName, (index) => nameOf(list[index]!, naming));

  const missing = new Set(pairing.freeLeft.map(oldName));
  if (missing.size === 0) return;
  // The config may have gained a table for a field of the name.
  const paths = naming.keys ?? [[naming.key!]];
  const formerName = (item: Json): string | undefined =>
    paths
      .flatMap((path) => {
        const alone = path.reduceRight((inner: Json | undefined, key) => ({ [key]: inner }), valueAt(item, path));
        const formerValues = valueAt(item, path) === undefined ? [] : formerValuesOf(alone!);
        return formerValues.map((value) => nameOf(withValueAt(item, path, value), naming));
      })
      .find((name) => name !== undefined && missing.has(name));
  pairing.byLabel(oldName, (index) => formerName(list[index]!));
}

/** Pairs an item with the one that stood in its place, if all that differs is a setting that another item has now. */
function pairTradedSettings(pairing: Pairing, base: readonly BaseItem[], list: readonly Json[], key: string): void {
  const settings = new Map(list.map((item) => [nameOf(item, { key }), get(item, key)]));
  for (const index of pairing.freeLeft) {
    const item = list[index];
    const { itemHashes, leafHashes } = base[index]!;
    if (!isObject(item)) continue;
    const before = withMember(item, key, settings.get(leafHashes[0]));
    if (itemHashes.includes(itemHashOf(before))) pairing.link(index, index);
  }
}
