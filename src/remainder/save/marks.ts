import type { RoundTrip, Runner } from '../../steps/runner.js';
import type { JsonObject } from '../../json/value.js';
import { findMappedBySteps } from '../changes/mapped.js';
import { fieldOf } from '../changes/node.js';
import { Plan } from '../changes/plan.js';
import type { Entry, SavedItem } from '../entry.js';
import { ShadowMarks } from '../shadow-marks.js';
import { findSourceNames } from './source-names.js';

export interface MarkOptions {
  readonly trip: RoundTrip;
  readonly target: JsonObject;
  /** The target, converted back. */
  readonly base: JsonObject;
  /** The values must not come back even if nobody edits the target: restored ones have replaced them. */
  readonly isFinal: boolean;
}

/**
 * Adds what restoring needs to tell a corrected config from a client's edit. One mark goes on the values that the steps
 * can map and that only other fields hide, such as the second member of a union. Without it, deleting the first
 * member would look like a corrected config, and bring the second out. The other gives the target's names of items.
 */
export function markEntries(entries: Entry[], { trip, target, base, isFinal }: MarkOptions): Entry[] {
  const { root, changes } = new Plan(base, trip.toSource.shape, entries);
  const wayBack = { source: target, toTarget: trip.toSource, toSource: trip.toTarget };
  const shadowed = findMappedBySteps(root, changes, wayBack) ?? new Set();
  const sourceNames = findSourceNames(changes, wayBack);
  if (shadowed.size === 0 && sourceNames.size === 0) return entries;

  const hashes = new ShadowMarks(target, trip.toTarget);
  const marks = new Map<object, string | true>(
    [...shadowed].map((change) => [change.origin, isFinal || hashes.markFor(fieldOf(change.node))]),
  );
  const markEntry = (entry: Entry): Entry => ({
    ...entry,
    shadowed: marks.get(entry),
    sourceNames: sourceNames.get(entry),
    edits: entry.edits?.map(markEntry),
    items: entry.items?.map(markItem),
  });
  const markItem = (item: SavedItem): SavedItem => {
    if (typeof item === 'number') return item;
    return 'from' in item ? { ...item, edits: item.edits.map(markEntry) } : { ...item, shadowed: marks.get(item) };
  };
  return entries.map(markEntry);
}

/** If the way back refuses the target, visible fields are saved too. A mark at the top holds for all that is under it. */
export function markWholeObject(entries: readonly Entry[], target: JsonObject, toTarget: Runner): Entry[] {
  const hashes = new ShadowMarks(target, toTarget);
  return entries.map((entry) => (entry.path.length === 1 ? { ...entry, shadowed: hashes.markFor(entry.path) } : entry));
}
