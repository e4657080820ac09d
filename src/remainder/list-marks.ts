import { canonicalJson } from '../values/json.js';
import { get, isNumeric, isObject, type Json } from '../values/value.js';
import { hashText, hashValue } from './entry.js';

// An atomic list has no keys, so a later conversion has to recognise its items, edited or not, by what is noted here.

const LIKELY_KEYS = ['name', 'id', 'key', 'type'];
const MAX_MARKS = 8;

/** One string of an entry's `base`, taken apart. */
export interface BaseItem {
  /** Hashes of the whole item, without and with defaults. */
  readonly prints: readonly string[];
  /** The hash of its key, or else of some of its leaves. */
  readonly marks: readonly string[];
}

/** A leaf of an item. A nested list is one leaf. */
export interface Fact {
  readonly path: string;
  readonly text: string;
}

/** A field that names every item of the list. */
export function keyOf(list: readonly Json[]): string | undefined {
  return LIKELY_KEYS.find((key) => {
    const names = list.map((item) => get(item, key));
    return names.every((name) => typeof name === 'string' || isNumeric(name)) && new Set(names).size === list.length;
  });
}

export function printOf(item: Json): string {
  return hashValue(item, 10);
}

export function keyMarkOf(item: Json, key: string): string | undefined {
  const name = get(item, key);
  return name === undefined ? undefined : hashValue(name, 6);
}

export function leafMarksOf(item: Json): string[] {
  return isObject(item) ? factsOf(item).map((fact) => hashText(fact.text, 6)) : [];
}

export function factsOf(value: Json, path: readonly string[] = []): Fact[] {
  if (!isObject(value)) return [{ path: canonicalJson(path), text: canonicalJson([path, value]) }];
  const keys = Object.keys(value).sort();
  return keys.flatMap((key) => factsOf(value[key]!, [...path, key]));
}

/** Describes an item, given its form in each base. */
export function writeBaseItem(forms: readonly Json[], key: string | undefined): string {
  const last = forms.at(-1)!;
  const prints = [...new Set(forms.map(printOf))].join('|');
  const marks = key ? keyMarkOf(last, key) : leafMarksOf(last).sort().slice(0, MAX_MARKS).join('');
  return marks ? `${prints}:${marks}` : prints;
}

export function readBaseItem(text: string): BaseItem {
  const [prints = '', marks = ''] = text.split(':', 2);
  return { prints: prints.split('|', 2), marks: marks.slice(0, MAX_MARKS * 6).match(/.{6}/g) ?? [] };
}
