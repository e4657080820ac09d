import { versionNameOf } from '../convert/error.js';
import { versionOfGroup } from '../remainder/annotations.js';
import { bodyOf, mapOf, withAnnotations } from '../steps/body.js';
import { equal, type JsonObject } from '../json/value.js';
import type { StoredEntries } from './entries.js';
import type { GuardedKind } from './kind.js';
import { takeEntryTrip, takeWayOut, type WayOut } from './round-trip.js';
import { withoutStale, type CurrentEntries } from './stale.js';

/** A change to the fields of an object that has entries. */
export class Edit {
  /** `undefined` if the new object does not convert. */
  readonly trip: WayOut | undefined;
  readonly #kind: GuardedKind;
  readonly #oldObject: JsonObject;
  readonly #object: JsonObject;
  readonly #entries: StoredEntries;
  #oldTrip: WayOut | undefined;

  /** `undefined` if there is no such change. */
  static between(
    kind: GuardedKind,
    oldObject: JsonObject | undefined,
    object: JsonObject,
    entries: StoredEntries,
  ): Edit | undefined {
    if (!oldObject || entries.size === 0 || haveSameFields(kind, oldObject, object)) return undefined;
    return new Edit(kind, oldObject, object, entries);
  }

  private constructor(kind: GuardedKind, oldObject: JsonObject, object: JsonObject, entries: StoredEntries) {
    this.trip = takeWayOut(kind, object, entries);
    this.#kind = kind;
    this.#oldObject = oldObject;
    this.#object = object;
    this.#entries = entries;
  }

  /** That of the old object, with the same entries. */
  get oldTrip(): WayOut | undefined {
    return (this.#oldTrip ??= takeWayOut(this.#kind, this.#oldObject, this.#entries));
  }

  withEntries(entries: StoredEntries): Edit {
    return new Edit(this.#kind, this.#oldObject, this.#object, entries);
  }

  /**
   * The entries, brought up to date with the edit. On its way to the storage version the object is not converted to
   * every version that it has entries of. Those would stay as they are, and return if a deleted parent did.
   */
  currentEntries(): CurrentEntries {
    const kind = this.#kind;
    const { entries, replaced } = withoutStale(this.#entries, this, kind.compiled.annotations);
    const route = kind.compiled.routeOf(versionNameOf(this.#object), kind.storage) ?? [];
    const converted = new Set(route.map((hop) => hop.to.name));
    if ([...entries.values()].every(({ group }) => converted.has(versionOfGroup(group)))) return { entries, replaced };

    const trip = entries === this.#entries ? this.trip?.comeBack() : takeEntryTrip(kind, this.#object, entries);
    // If the trip has turned an entry into a field, that entry has to stay: the writer's fields are not ours to change.
    const isUsable = trip && haveSameFields(kind, kind.withDefaults(trip.object), kind.withDefaults(this.#object));
    return { entries: isUsable ? trip.entries : entries, replaced };
  }
}

function haveSameFields({ compiled }: GuardedKind, first: JsonObject, second: JsonObject): boolean {
  const fieldsOf = (object: JsonObject): JsonObject =>
    withAnnotations(bodyOf(object), compiled.annotations.take(mapOf(object, 'annotations')).own);
  return equal(fieldsOf(first), fieldsOf(second));
}
