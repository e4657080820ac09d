import { hash } from 'node:crypto';
import { canonicalJson } from '../json/text.js';
import { isList, isObject, type Json, type JsonObject } from '../json/value.js';
import type { Segment } from '../schema/keyed-list.js';

/** The most paths in an entry's `keys`. Each costs work for every item of the list. */
export const MAX_KEYS = 16;

export type { Segment };
export type EntryPath = readonly Segment[];

/** One difference between an object and what the way back would make of it. docs/remainder.md has the format. */
export type Entry = {
  readonly path: EntryPath;
  /** Set this leaf. */
  readonly value?: Json;
  /** Remove this leaf or subtree. */
  readonly absent?: true;
  /** A hash of what `value` or `absent` replaces. */
  readonly over?: string;
  /** This object, item or keyed list must exist. */
  readonly create?: true;
  /** The items of a keyed list, in their order. */
  readonly order?: readonly Segment[];
  /** Changes inside an atomic object, with relative paths. */
  readonly edits?: readonly Entry[];
  /** The items of an atomic list, in terms of `base`. Those are recognised by `key` or `keys`, or else by their leaves. */
  readonly items?: readonly SavedItem[];
  readonly base?: readonly string[];
  readonly key?: string;
  /** The paths of the fields that an `identify` rule names. */
  readonly keys?: readonly (readonly string[])[];
  /** It holds something that the schema did not know when it was saved. */
  readonly unknown?: true;
  /** For names of list items and map keys in this entry that the other version spells differently: its spelling. */
  readonly sourceNames?: JsonObject;
  /** What an overruled entry of the same name held before. It is only there to be looked at. */
  readonly earlier?: Json;
  /** The steps can map this value, and only other fields kept it from showing. See shadow-marks.ts. */
  readonly shadowed?: string | true;
  /** The other version lacks this adopted value only because Go leaves zero values out. See zero-values.ts. */
  readonly omitted?: true;
};

/** A base item as it is, a base item with changes, or an item that the other version does not show. */
export type SavedItem =
  | number
  | { readonly from: number; readonly edits: readonly Entry[] }
  | { readonly value: Json; readonly shadowed?: Entry['shadowed'] };

/** One group's entries as they are stored: the name part of each annotation's key, and its text. */
export type Texts = ReadonlyMap<string, string>;

export function hashText(text: string, digits: number): string {
  return hash('sha256', text).slice(0, digits);
}

export function hashValue(value: Json, digits: number): string {
  return hashText(canonicalJson(value), digits);
}

/** What an entry's `over` is for this value. */
export function overOf(value: Json | undefined): string | undefined {
  return value === undefined ? undefined : hashValue(value, 6);
}

/** Whether the other version showed nothing of the value that has this `over`: no field, an empty list, or `null`. */
export function wasHidden(over: Entry['over']): boolean {
  return over === undefined || over === overOf([]) || over === overOf(null);
}

/** Entries come from annotations, which anyone who can write the object can set. */
export function isEntry(entry: unknown): entry is Entry {
  if (!isObject(entry) || !isListOf(entry.path, isSegment)) return false;
  const { order = [], edits = [], items, base, key = '', keys = [] } = entry;
  const listIsSound = items === undefined || (isListOf(items, isSavedItem) && isListOf(base, isText));
  const keysAreSound = isText(key) && isListOf(keys, (path) => isListOf(path, isText)) && keys.length <= MAX_KEYS;
  return listIsSound && keysAreSound && isListOf(order, isSegment) && isListOf(edits, isEntry);
}

function isSavedItem(item: Json): boolean {
  if (!isObject(item)) return Number.isInteger(item);
  return 'from' in item ? Number.isInteger(item.from) && isListOf(item.edits, isEntry) : 'value' in item;
}

function isSegment(segment: Json): boolean {
  return isText(segment) || isObject(segment) || (isList(segment) && segment.length === 1);
}

function isText(value: Json): boolean {
  return typeof value === 'string';
}

function isListOf(list: Json | undefined, test: (item: Json) => boolean): list is readonly Json[] {
  return isList(list) && list.every(test);
}
