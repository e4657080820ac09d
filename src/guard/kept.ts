import { ConversionError, versionNameOf } from '../convert/error.js';
import { versionOfGroup } from '../remainder/annotations.js';
import type { JsonObject } from '../json/value.js';
import { decode, describePath, entriesOf, withEntries, type StoredEntries, type StoredEntry } from './entries.js';
import type { GuardedKind } from './kind.js';
import { takeEntryTrip } from './round-trip.js';
import { valuesIn } from './saved-values.js';
import { Views } from './views.js';

/** The fields that an object would have lost, had the guard not put back its entries at the keys in `kept`. */
export function findKeptFields(
  kind: GuardedKind,
  object: JsonObject,
  entries: StoredEntries,
  kept: readonly string[],
): string[] {
  const holding = kept
    .map((key) => ({ key, fields: hiddenFieldsOf(kind, entries.get(key)!) }))
    .filter(({ fields }) => fields.length > 0);
  if (holding.length === 0) return [];

  // An entry whose list item this write has deleted comes back only to be dropped.
  const returning = takeEntryTrip(kind, object, entries)?.entries ?? entries;
  const asSent = new Map(entries);
  for (const key of kept) asSent.delete(key);
  const defaulted = defaultedEntries(kind, withEntries(object, asSent, kind.compiled.annotations));
  return holding
    .filter(
      ({ key }) => returning.has(key) && !defaulted.some((each) => each.get(key)?.text === entries.get(key)!.text),
    )
    .flatMap(({ fields }) => fields);
}

function hiddenFieldsOf({ compiled }: GuardedKind, stored: StoredEntry): string[] {
  const entry = decode(stored);
  if (!entry) return [];
  // The key of a list item is in the path, and may be all that the item has.
  if (entry.create && typeof entry.path.at(-1) === 'object') return [describePath(entry.path)];
  return valuesIn(entry, [], compiled.shapes.get(versionOfGroup(stored.group))).map(({ field }) => describePath(field));
}

/** The entries that the object gets from the defaults of each served version, wherever in its schema those are. */
function defaultedEntries(kind: GuardedKind, object: JsonObject): StoredEntries[] {
  const views = new Views(kind, object);
  return kind.served.flatMap((version) => {
    const view = views.objectIn(version);
    const back = view && kind.convert(view, versionNameOf(object));
    return !back || back instanceof ConversionError ? [] : [entriesOf(back.object, kind.compiled.annotations)];
  });
}
