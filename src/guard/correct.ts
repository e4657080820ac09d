// A writer may drop, garble or forge entries. This decides which of its changes to them stand.
import { versionNameOf } from '../convert/error.js';
import { overruledGroup, versionOfGroup } from '../remainder/annotations.js';
import { encodeEntries } from '../remainder/encoding.js';
import type { EntryPath } from '../remainder/entry.js';
import { PACKED } from '../remainder/packing.js';
import { firstFew } from '../text/wording.js';
import { canonicalJson } from '../json/text.js';
import type { JsonObject } from '../json/value.js';
import { annotationsOwnedBy, findRemovedByApply } from './applies.js';
import { decode, describePath, differingKeys, type StoredEntries, type StoredEntry } from './entries.js';
import { findKeptFields } from './kept.js';
import type { GuardedKind } from './kind.js';
import { takeEntryTrip } from './round-trip.js';
import { managersOf, type Write } from './write.js';

/** Conversion writes no longer path, and the work for each path is quadratic. */
const MAX_COMPARED_DEPTH = 33;

export interface EntryChange {
  readonly before: StoredEntries;
  readonly sent: StoredEntries;
  /** The object as it will be stored, but for its entries. */
  readonly stored: JsonObject;
}

export interface Corrected {
  readonly entries: StoredEntries;
  /** The keys at which the old entry stands, or none, in place of what was sent. */
  readonly ignored: readonly string[];
  /** The keys at which the apiserver, and no client, has rewritten an entry in the course of an apply. */
  readonly rewritten: readonly string[];
  readonly warnings: readonly string[];
}

export function correctEntries(kind: GuardedKind, write: Write, { before, sent, stored }: EntryChange): Corrected {
  const differing = differingKeys(before, sent);
  const version = versionNameOf(write.object);
  const entries = new Map(sent);
  const putBack = (key: string): unknown =>
    before.has(key) ? entries.set(key, before.get(key)!) : entries.delete(key);

  // The apiserver ignores annotations on /status, and the status elsewhere. It cannot know that entries hold a status.
  const holdsStatus = (key: string): boolean => [before, sent].some((side) => isStatus(kind, version, side.get(key)));
  const changed = differing.filter((key) => !isDismissal(sent.get(key)));
  const outOfReach = new Set(write.isStatus ? differing : changed.filter(holdsStatus));
  outOfReach.forEach(putBack);
  const inReach = changed.filter((key) => !outOfReach.has(key));

  // An entry for a whole subtree keeps those under it from being put back, even if it is then dropped itself.
  const covering = findCovering(inReach, before, sent);
  const effective = covering.length > 0 ? findUsable(kind, stored, entries) : undefined;
  const inTheWay = covering.filter((key) => effective?.has(key) === false);
  inTheWay.forEach(putBack);

  // A conversion writes the entries of the object's own version afresh, so those hold nothing.
  const held = inReach.filter((key) => decode(before.get(key)) && before.get(key)!.group !== version);
  const missing = held.filter((key) => !sent.has(key));
  const removedByApply = new Set(findRemovedByApply(write, missing));
  const replaced = held.filter((key) => sent.has(key));
  const usable = replaced.length > 0 ? findUsable(kind, stored, entries) : undefined;
  const garbled = replaced.filter((key) => !decode(sent.get(key)) || usable?.has(key) === false);
  const kept = [...missing.filter((key) => !removedByApply.has(key)), ...garbled];
  kept.forEach(putBack);

  const isWritten = writtenTest(kind, write, sent);
  const accepted = inReach.filter((key) => sent.has(key) && entries.get(key) === sent.get(key));
  const writtenFields = (keys: Iterable<string>): string[] =>
    [...keys].filter(isWritten).map((key) => fieldOf(before.get(key) ?? sent.get(key)!));
  const warnings = [
    ...warn(findKeptFields(kind, stored, entries, kept), `kept fields that ${version} cannot show`),
    ...warn(write.isStatus ? [] : writtenFields(outOfReach), 'ignored annotations that would set the status'),
    ...warn(writtenFields(inTheWay), 'ignored annotations that would only remove hidden fields'),
    ...warn(write.oldObject ? writtenFields(accepted) : [], `annotations set fields that ${version} cannot show`),
  ];
  const rewritten = accepted.filter((key) => before.has(key) && !isWritten(key));
  return { entries, ignored: [...outOfReach, ...inTheWay, ...kept], rewritten, warnings };
}

/** Of these keys, those of new entries that stand for a whole subtree in which the old object has entries. */
function findCovering(keys: readonly string[], before: StoredEntries, sent: StoredEntries): string[] {
  const added = keys.filter((key) => !before.has(key));
  if (added.length === 0) return [];
  const placeOf = ({ group }: StoredEntry, path: EntryPath): string => canonicalJson([versionOfGroup(group), path]);
  const parents = new Set(
    [...before.values()].flatMap((stored) => {
      const path = decode(stored)?.path.slice(0, MAX_COMPARED_DEPTH) ?? [];
      return path.map((_segment, depth) => placeOf(stored, path.slice(0, depth)));
    }),
  );
  return added.filter((key) => {
    const entry = decode(sent.get(key));
    const isWhole = entry && (entry.value !== undefined || entry.absent || entry.items);
    return isWhole && parents.has(placeOf(sent.get(key)!, entry.path));
  });
}

/** The keys of the entries that can be put back, and are then saved again. `undefined` if the object does not convert. */
function findUsable(kind: GuardedKind, object: JsonObject, entries: StoredEntries): Set<string> | undefined {
  const trip = takeEntryTrip(kind, object, entries);
  if (!trip) return undefined;
  const usable = new Set(trip.entries.keys());
  // A value of the wrong type comes back too, but only because it is carried.
  for (const [version, { restored }] of trip.hops) {
    const prefix = kind.compiled.annotations.prefix(version);
    for (const name of encodeEntries(restored?.carried ?? []).keys()) usable.delete(prefix + name);
  }
  return usable;
}

/** Whether the entry holds a part of the status that only `/status` may change. */
function isStatus(kind: GuardedKind, version: string, stored: StoredEntry | undefined): boolean {
  if (!stored || decode(stored)?.path[0] !== 'status') return false;
  return kind.hasStatus(version) || kind.hasStatus(versionOfGroup(stored.group));
}

/** A missing entry comes back, so an empty text is how a person gives up an overruled value. */
function isDismissal(stored: StoredEntry | undefined): boolean {
  return stored?.text === '' && stored.group === overruledGroup(versionOfGroup(stored.group));
}

/** Tells the entries that a client sent. An apply converts the object on its way, and nobody owns what that writes. */
function writtenTest(kind: GuardedKind, { object }: Write, sent: StoredEntries): (key: string) => boolean {
  const owned = annotationsOwnedBy(managersOf(object));
  return (key) => {
    const stored = sent.get(key);
    return (
      stored !== undefined && (owned.has(key) || owned.has(kind.compiled.annotations.prefix(stored.group) + PACKED))
    );
  };
}

function warn(fields: readonly string[], text: string): string[] {
  return fields.length > 0 ? [`crdshift ${text}: ${firstFew([...new Set(fields)], 3)}`] : [];
}

function fieldOf(stored: StoredEntry): string {
  return describePath(decode(stored)?.path ?? [stored.name]);
}
