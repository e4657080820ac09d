// An object's entries as the guard compares them: unpacked, and by the key that each has as an annotation of its own.
import type { RemainderAnnotations } from '../remainder/annotations.js';
import { decodeEntries } from '../remainder/encoding.js';
import type { Entry, EntryPath } from '../remainder/entry.js';
import { unpack } from '../remainder/packing.js';
import { mapOf } from '../steps/body.js';
import type { FieldPath } from '../json/field.js';
import type { JsonObject } from '../json/value.js';

export interface StoredEntry {
  /** A version, or its carried or overruled values. */
  readonly group: string;
  readonly name: string;
  readonly text: string;
}

export type StoredEntries = ReadonlyMap<string, StoredEntry>;

export function entriesOf(object: JsonObject | undefined, annotations: RemainderAnnotations): StoredEntries {
  const entries = new Map<string, StoredEntry>();
  for (const [group, texts] of annotations.take(mapOf(object ?? {}, 'annotations')).remainder) {
    for (const [name, text] of unpack(texts)) entries.set(annotations.prefix(group) + name, { group, name, text });
  }
  return entries;
}

/** The object with these entries in place of its own. */
export function withEntries(object: JsonObject, entries: StoredEntries, annotations: RemainderAnnotations): JsonObject {
  const { own } = annotations.take(mapOf(object, 'annotations'));
  const groups = new Map<string, Map<string, string>>();
  for (const { group, name, text } of entries.values()) {
    groups.set(group, (groups.get(group) ?? new Map<string, string>()).set(name, text));
  }
  return { ...object, metadata: { ...(object.metadata as JsonObject), annotations: annotations.write(own, groups) } };
}

/** The keys of the entries that only one side has, or that differ. */
export function differingKeys(first: StoredEntries, second: StoredEntries): string[] {
  const keys = new Set([...first.keys(), ...second.keys()]);
  return [...keys].filter((key) => first.get(key)?.text !== second.get(key)?.text);
}

/** `undefined` if the entry cannot be read. */
export function decode(stored: StoredEntry | undefined): Entry | undefined {
  return stored && decodeEntries(new Map([[stored.name, stored.text]]))[0];
}

/** A path for a message, as in `spec.ports[].weight`. */
export function describePath(path: EntryPath | FieldPath): string {
  return path.map((segment, index) => (typeof segment === 'string' ? (index ? '.' : '') + segment : '[]')).join('');
}
