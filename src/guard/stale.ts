// A value that was saved before its field was backported comes back whenever that field is empty. If a write changes
// the field, the saved value has to go, or deleting the field later would bring it out.
import type { RemainderAnnotations } from '../remainder/annotations.js';
import { fieldOf, type Change, type RestoreNode } from '../remainder/changes/node.js';
import { encodeEntries } from '../remainder/encoding.js';
import type { Entry, SavedItem } from '../remainder/entry.js';
import type { Restored } from '../remainder/restore/restore.js';
import { equal, type Json } from '../json/value.js';
import { describePath, type StoredEntries, type StoredEntry } from './entries.js';
import type { WayOut } from './round-trip.js';

export interface Trips {
  readonly trip: WayOut | undefined;
  /** That of the old object, with the same entries. */
  readonly oldTrip: WayOut | undefined;
}

export interface CurrentEntries {
  /** The very same entries as before, if nothing has changed. */
  readonly entries: StoredEntries;
  /** The fields whose stale values have gone. */
  readonly replaced: readonly string[];
}

export function withoutStale(entries: StoredEntries, trips: Trips, annotations: RemainderAnnotations): CurrentEntries {
  let result: Map<string, StoredEntry> | undefined;
  const replaced = new Set<string>();
  for (const [group, { restored }] of trips.trip?.hops ?? []) {
    if (!restored || restored.outdated.length === 0) continue;
    const oldRoot = trips.oldTrip?.hops.get(group)?.restored?.root;
    const stale = oldRoot ? findStaleChanges(restored, oldRoot) : [];
    if (stale.length === 0) continue;
    for (const { node } of stale) replaced.add(`${describePath(fieldOf(node))} of ${group}`);

    result ??= new Map(entries);
    const prefix = annotations.prefix(group);
    const parts = new Set(
      stale.flatMap((change) => (change.kind === 'create' ? [...change.entries] : [change.origin])),
    );
    for (const name of encodeEntries(restored.entries).keys()) result.delete(prefix + name);
    for (const [name, text] of encodeEntries(withoutParts(restored.entries, parts))) {
      result.set(prefix + name, { group, name, text });
    }
  }
  return { entries: result ?? entries, replaced: [...replaced] };
}

/** The outdated changes whose field has another value than it had in the old object. */
function findStaleChanges({ outdated }: Restored, oldRoot: RestoreNode): Change[] {
  const twins = new TwinFinder(oldRoot);
  const valueOf = (node: RestoreNode): Json | undefined =>
    node.current === undefined ? node.defaultValue : node.current;
  return outdated.filter(({ node }) => {
    const twin = twins.twinOf(node);
    return twin !== undefined && (!equal(valueOf(twin), valueOf(node)) || hasLostParent(node, twin));
  });
}

function hasLostParent({ parent }: RestoreNode, twin: RestoreNode): boolean {
  return parent?.current === undefined && twin.parent?.current !== undefined;
}

/** Finds the same place in another object's nodes, also where the items of an atomic list have moved. */
class TwinFinder {
  readonly #root: RestoreNode;
  readonly #items = new Map<RestoreNode, ReadonlyMap<number | undefined, RestoreNode>>();

  constructor(root: RestoreNode) {
    this.#root = root;
  }

  twinOf({ parent, id, baseIndex }: RestoreNode): RestoreNode | undefined {
    if (!parent) return this.#root;
    const holder = this.twinOf(parent);
    if (!holder || baseIndex === undefined) return holder?.children.get(id);
    if (!this.#items.has(holder)) {
      this.#items.set(holder, new Map([...holder.children.values()].map((item) => [item.baseIndex, item])));
    }
    return this.#items.get(holder)!.get(baseIndex);
  }
}

function withoutParts(entries: readonly Entry[], parts: ReadonlySet<object>): Entry[] {
  const pruneItem = (item: SavedItem): SavedItem =>
    typeof item !== 'number' && 'from' in item ? { ...item, edits: withoutParts(item.edits, parts) } : item;
  return entries
    .filter((entry) => !parts.has(entry))
    .map((entry) => ({
      ...entry,
      edits: entry.edits && withoutParts(entry.edits, parts),
      items: entry.items?.map(pruneItem),
    }));
}
