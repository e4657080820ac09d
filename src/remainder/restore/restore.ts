import { shapeAt } from '../../schema/places.js';
import type { Hop } from '../../steps/hop.js';
import type { RoundTrip } from '../../steps/runner.js';
import type { FieldPath } from '../../json/field.js';
import type { JsonObject } from '../../json/value.js';
import type { Change, RestoreNode } from '../changes/node.js';
import { Plan, type DoubtfulItem } from '../changes/plan.js';
import { StepProbe } from '../changes/probe.js';
import { withChanges, withChangesAsSaved } from '../changes/rebuild.js';
import { decodeEntries } from '../encoding.js';
import type { Entry, Texts } from '../entry.js';
import { unpack } from '../packing.js';
import { findDifferences } from '../save/diff.js';
import { decideChanges } from './decide.js';
import { findNowMapped } from './now-mapped.js';
import { withoutOverwritten } from './overwritten.js';
import { LenientRunner, reduceWholeObject } from './unreadable.js';

/** An object at one hop of its route. */
export interface HopContext {
  readonly hop: Hop;
  readonly trip: RoundTrip;
  /**
   * Set if the hop starts at a waypoint. Its schema no longer prunes what it did when the entries were saved, and nobody
   * edits through it, so it is enough to agree with the last version that the CRD has.
   */
  readonly longerTrip: RoundTrip | undefined;
  /** Whether the schemas are the cluster's own, and not a copy that may be out of date. */
  readonly live: boolean;
}

export interface Restored {
  readonly target: JsonObject;
  /** What could be neither put back nor ruled out. It is tried again on the next round trip. */
  readonly carried: readonly Entry[];
  /** Values that were saved before the config mapped their field, which now holds another value. */
  readonly overruled: readonly Entry[];
  /** A value came back that the source's version can show now, and that the source lacks. */
  readonly showsNewFields: boolean;
  /** How many entries were unreadable, or overtaken by an edit. */
  readonly dropped: number;
  /** The entries that could be read. */
  readonly entries: readonly Entry[];
  /** The converted object before any entry was put back. */
  readonly root: RestoreNode;
  /** The changes that bring a value which was saved before the config mapped its field. */
  readonly outdated: readonly Change[];
  readonly doubtfulItems: readonly DoubtfulItem[];
}

/**
 * Converts the source, and puts back as much of the target version's saved data as does not contradict it.
 * `undefined` if the steps refuse the source, and the entries cannot stand in for the fields that they refuse.
 */
export function restore(stored: Texts, context: HopContext): Restored | undefined {
  const { trip, longerTrip } = context;
  const texts = unpack(stored);
  const entries = decodeEntries(texts);
  const unreadableCount = texts.size - entries.length;

  const reduced = reduceWholeObject(entries, longerTrip ? [trip, longerTrip] : [trip]);
  if (!reduced) return restoreEntries(entries, unreadableCount, context);

  const lenient = new LenientRunner(trip.toTarget);
  const restored = restoreEntries(reduced, unreadableCount, {
    ...context,
    trip: { ...trip, toTarget: lenient },
    longerTrip: longerTrip && { ...longerTrip, toTarget: new LenientRunner(longerTrip.toTarget) },
  });
  const standsIn = restored && lenient.hasUnreadableFieldsOf(trip.source, trip.toSource.convert(restored.target));
  return standsIn ? restored : undefined;
}

function restoreEntries(entries: readonly Entry[], unreadableCount: number, context: HopContext): Restored | undefined {
  const { hop, trip, longerTrip, live } = context;
  const { shape } = hop.to;
  const converted = trip.toTarget.convert(trip.source);
  if (!converted) return undefined;

  const { root, changes, unplaced, hasValuesWithNoPlace, doubtfulItems } = new Plan(converted, shape, entries, {
    probe: new StepProbe(trip),
    allowsUnknown: (entry, field) => !live && (entry.unknown === true || !isKnownFurtherOn(field, hop)),
  });
  const agreeing = decideChanges(root, changes, longerTrip ? [trip, longerTrip] : [trip]);
  const decided = withoutOverwritten(root, agreeing, trip);
  const nowMapped = findNowMapped(root, decided, trip);
  const restored = [...decided.kept, ...nowMapped.restored];
  const undecided = [...decided.undecided, ...nowMapped.undecided];
  // If every change agreed, none was contradicted, so the two searches above have changed nothing.
  const target = agreeing.withAll ?? withChanges(root, restored);

  const entriesFor = (more: readonly Change[], base: JsonObject): Entry[] =>
    findDifferences(withChangesAsSaved(root, [...restored, ...more]), [base], shape, { isCarried: true });
  const carried = undecided.length > 0 || hasValuesWithNoPlace ? entriesFor(undecided, target) : [];
  const overruled =
    nowMapped.overruled.length > 0 ? entriesFor(nowMapped.overruled, withChangesAsSaved(root, restored)) : [];
  const used = new Set(unplaced);
  for (const change of [...restored, ...undecided, ...nowMapped.overruled]) {
    for (const entry of change.entries) used.add(entry);
  }
  return {
    target,
    carried: [...unplaced, ...carried],
    overruled,
    showsNewFields: nowMapped.restored.length > 0,
    dropped: unreadableCount + entries.length - used.size,
    entries,
    root,
    outdated: [...nowMapped.restored, ...nowMapped.undecided, ...nowMapped.overruled],
    doubtfulItems,
  };
}

/**
 * Whether a version beyond the hop's target has the field. Then our copy of the CRD is not out of date: the entry was
 * saved before the CRD had the target version, and the apiserver would prune the field.
 */
function isKnownFurtherOn(field: FieldPath, { onward }: Hop): boolean {
  return onward.some((next) => {
    const moved = next.toTarget.destinationOf(field);
    return (!next.to.isWaypoint && shapeAt(next.to.shape, moved) !== undefined) || isKnownFurtherOn(moved, next);
  });
}
