import { canonicalJson, parseJson } from '../json/text.js';
import { isObject, withMember, type Json } from '../json/value.js';
import { hashText, isEntry, type Entry, type EntryPath, type Texts } from './entry.js';
import { unpack } from './packing.js';

const MAX_NAME_LENGTH = 63;
export const PATH_HASH_DIGITS = 16;
/** A deeper entry could overflow the call stack. */
const MAX_DEPTH = 1000;

export function encodeEntries(entries: readonly Entry[]): Texts {
  const texts = new Map<string, string>();
  for (const entry of entries) {
    const name = plainName(entry.path);
    if (name) texts.set(name, canonicalJson(withMember(entry, 'path', undefined)));
    else texts.set(hashedName(entry.path, canonicalJson(entry.path)), canonicalJson(entry));
  }
  return texts;
}

/** The entries of one group of annotations, packed or not. */
export function readEntries(texts: Texts | undefined): Entry[] {
  return texts ? decodeEntries(unpack(texts)) : [];
}

/** The entries that can be read, parents first. */
export function decodeEntries(texts: Texts): Entry[] {
  const sortable: Sortable[] = [];
  for (const [name, text] of texts) {
    const decoded = decodeEntry(name, text);
    if (decoded) sortable.push(decoded);
  }
  return sorted(sortable);
}

export function sortParentsFirst(entries: readonly Entry[]): Entry[] {
  return sorted(entries.map((entry) => sortableOf(entry, entry.path.map(canonicalJson))));
}

interface Sortable {
  readonly entry: Entry;
  readonly key: string;
}

/** `segments` are those of its path, as JSON. NUL sorts first and cannot occur there, so a parent comes first. */
function sortableOf(entry: Entry, segments: readonly string[]): Sortable {
  return { entry, key: segments.join('\0') };
}

function sorted(sortable: Sortable[]): Entry[] {
  return sortable.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ entry }) => entry);
}

function decodeEntry(name: string, text: string): Sortable | undefined {
  try {
    const stored = parseJson(text);
    if (!isObject(stored)) return undefined;
    const entry = 'path' in stored ? stored : Object.assign(stored, { path: name.split('.') });
    // Each level takes at least one character.
    const mayBeDeep = text.length + name.length > MAX_DEPTH;
    if ((mayBeDeep && isDeeperThan(entry, MAX_DEPTH)) || !isEntry(entry) || !entry.path.length) return undefined;
    if (mayBeDeep && reach(entry) > MAX_DEPTH) return undefined;
    const segments = entry.path.map(canonicalJson);
    const expected = plainName(entry.path) ?? hashedName(entry.path, `[${segments.join()}]`);
    return expected === name ? sortableOf(entry, segments) : undefined;
  } catch {
    return undefined;
  }
}

/** The name of the annotation, unless that needs a hash. */
export function plainName(path: EntryPath): string | undefined {
  if (!path.every((segment) => typeof segment === 'string' && /^[A-Za-z0-9]+$/.test(segment))) return undefined;
  const name = (path as readonly string[]).join('.');
  return name.length <= MAX_NAME_LENGTH ? name : undefined;
}

/** `text` is the path as canonical JSON. */
function hashedName(path: EntryPath, text: string): string {
  let words = '';
  for (const segment of path) {
    const word = typeof segment === 'string' ? segment.replace(/[^A-Za-z0-9]/g, '') : '';
    if (word) words += (words && '.') + word;
  }
  const end = words.slice(-(MAX_NAME_LENGTH - PATH_HASH_DIGITS - 1));
  const hint = end.startsWith('.') ? end.slice(1) : end;
  return `${hint || 'x'}-${hashText(text, PATH_HASH_DIGITS)}`;
}

/** How many levels down the entry's furthest change lies. */
function reach({ path, edits = [], items = [] }: Entry): number {
  const nested = [...edits, ...items.flatMap((item) => (typeof item === 'object' && 'from' in item ? item.edits : []))];
  return path.length + nested.reduce((deepest, edit) => Math.max(deepest, 1 + reach(edit)), 0);
}

export function isDeeperThan(value: Json | undefined, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((member) => isDeeperThan(member, depth - 1));
}
