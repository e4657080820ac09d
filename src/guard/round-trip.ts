import { ConversionError, versionNameOf } from '../convert/error.js';
import type { HopResult } from '../convert/hop.js';
import { carriedGroup, versionOfGroup } from '../remainder/annotations.js';
import type { JsonObject } from '../json/value.js';
import { entriesOf, withEntries, type StoredEntries } from './entries.js';
import type { GuardedKind } from './kind.js';

/** An object's trip to each version that it has entries of, as far as the last of them. */
export interface WayOut {
  /** By the version that they lead to. Each put that version's entries back. */
  readonly hops: ReadonlyMap<string, HopResult>;
  /** `undefined` if the object does not convert back. */
  comeBack(): EntryTrip | undefined;
}

/** The same trip, and back. */
export interface EntryTrip {
  readonly hops: ReadonlyMap<string, HopResult>;
  /** The object as it came back. */
  readonly object: JsonObject;
  /** Its entries. One that is unreadable, or whose parent is gone, is not among them. */
  readonly entries: StoredEntries;
}

/** `undefined` if the object does not convert. */
export function takeEntryTrip(kind: GuardedKind, given: JsonObject, entries: StoredEntries): EntryTrip | undefined {
  return takeWayOut(kind, given, entries)?.comeBack();
}

export function takeWayOut(kind: GuardedKind, given: JsonObject, entries: StoredEntries): WayOut | undefined {
  const { compiled } = kind;
  const version = versionNameOf(given);
  const distanceTo = (other: string): number => compiled.routeOf(version, other)?.length ?? 0;
  const named = new Set([...entries.values()].map(({ group }) => versionOfGroup(group)));
  const others = [...compiled.shapes.keys()].filter((other) => distanceTo(other) > 0);
  // Carried values of the object's own version, and the entries of a retired one, are used on the way to any other.
  const goesEverywhere = [...named].some((name) => !others.includes(name));
  const destinations = others.filter((other) => goesEverywhere || named.has(other));

  const hops = new Map<string, HopResult>();
  let object = withEntries(given, entries, compiled.annotations);
  for (const destination of destinations.toSorted((a, b) => distanceTo(b) - distanceTo(a))) {
    if (hops.has(destination)) continue;
    const home = kind.tryConvert(object, version);
    const there = home && kind.convert(home, destination);
    if (!there || there instanceof ConversionError) return undefined;
    for (const result of there.hopResults) {
      if (!hops.has(result.hop.to.name)) hops.set(result.hop.to.name, result);
    }
    object = there.object;
  }
  return {
    hops,
    comeBack() {
      const home = kind.tryConvert(object, version);
      return home && { hops, object: home, entries: entriesOf(home, compiled.annotations) };
    },
  };
}

/** A carried value shows only after a round trip. `undefined` if the object has none, or does not convert. */
export function withCarriedPutBack(kind: GuardedKind, object: JsonObject): JsonObject | undefined {
  const entries = entriesOf(object, kind.compiled.annotations);
  const hasCarried = [...entries.values()].some(({ group }) => group === carriedGroup(versionOfGroup(group)));
  return hasCarried ? takeEntryTrip(kind, object, entries)?.object : undefined;
}
