import { canonicalJson, parseJson } from '../json/text.js';
import { isObject, type Json } from '../json/value.js';
import { hashValue, isEntry, type Entry, type EntryPath, type Texts } from './entry.js';
import { unpack } from './packing.js';

const MAX_NAME_LENGTH = 63;
const PATH_HASH_DIGITS = 16;
/** A deeper entry could overflow the call stack. */
const MAX_DEPTH = 1000;

export function encodeEntries(entries: readonly Entry[]): Texts {
  return new Map(
    entries.map((entry) => {
      const { path, ...change } = entry;
      const name = plainName(path);
      return name ? [name, canonicalJson(change)] : [hashedName(path), canonicalJson(entry)];
    }),
  );
}

/** The entries of one group of annotations, packed or not. */
export function readEntries(texts: Texts | undefined): Entry[] {
  return texts ? decodeEntries(unpack(texts)) : [];
}

/** The entries that can be read, parents first. */
export function decodeEntries(texts: Texts): Entry[] {
  return sortParentsFirst([...texts].flatMap(([name, text]) => decodeEntry(name, text) ?? []));
}

export function sortParentsFirst(entries: readonly Entry[]): Entry[] {
  // NUL sorts first and cannot occur in JSON text, so a path comes before all that it is the start of.
  const sortable = entries.map((entry) => ({ entry, key: entry.path.map(canonicalJson).join('\0') }));
  return sortable.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ entry }) => entry);
}

function decodeEntry(name: string, text: string): Entry | undefined {
  try {
    const stored = parseJson(text);
    if (!isObject(stored)) return undefined;
    const entry = { path: name.split('.'), ...stored };
    if (isDeeperThan(entry, MAX_DEPTH) || !isEntry(entry) || !entry.path.length) return undefined;
    return (plainName(entry.path) ?? hashedName(entry.path)) === name && reach(entry) <= MAX_DEPTH ? entry : undefined;
  } catch {
    return undefined;
  }
}

function plainName(path: EntryPath): string | undefined {
  if (!path.every((segment) => typeof segment === 'string' && /^[A-Za-z0-9]+$/.test(segment))) return undefined;
  const name = (path as readonly string[]).join('.');
  return name.length <= MAX_NAME_LENGTH ? name : undefined;
}

function hashedName(path: EntryPath): string {
  const words = path.map((segment) => (typeof segment === 'string' ? segment.replace(/[^A-Za-z0-9]/g, '') : ''));
  const room = MAX_NAME_LENGTH - PATH_HASH_DIGITS - 1;
  const hint = words.filter(Boolean).join('.').slice(-room).replace(/^\./, '');
  return `${hint || 'x'}-${hashValue(path, PATH_HASH_DIGITS)}`;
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
