import type { JsonObject } from '../../json/value.js';
import { findBadLabel } from '../../steps/labels.js';
import type { RoundTrip } from '../../steps/runner.js';
import { differsAt, readRoundTrip } from '../changes/mapped.js';
import type { Change, RestoreNode } from '../changes/node.js';
import { withChanges } from '../changes/rebuild.js';
import { judgeCandidate } from './correspond.js';
import { search, type SearchResult, type Verdict } from './search.js';
import { CHANGES_PER_SLICE, countValues, judgeInSlices } from './slices.js';
import { LenientRunner } from './unreadable.js';

const MAX_TRIES = 256;
const MIN_TRIES = 4;
/** Each try goes over the object and all entries, so very large ones get fewer tries. */
const MAX_VALUES_TRIED = 2_000_000;

/** How often a search may convert the whole object. */
export function maxTriesFor(root: RestoreNode, changes: readonly Change[]): number {
  const affordable = Math.floor(MAX_VALUES_TRIED / (countValues(root.current) + 8 * changes.length));
  return Math.min(Math.max(affordable, MIN_TRIES), MAX_TRIES);
}

/**
 * Sorts the changes into those that agree with what the client wrote, those that do not, and those left undecided.
 * If all agree, `withAll` is the object that has them. The runners have cached its way back.
 */
export function decideChanges(
  root: RestoreNode,
  changes: readonly Change[],
  trips: readonly [RoundTrip, ...RoundTrip[]],
): SearchResult & { readonly withAll?: JsonObject } {
  const [trip, ...others] = trips;
  const judgeObject = (candidate: JsonObject): Verdict =>
    findBadLabel(candidate, trip.source) ? 'contradicts' : judgeCandidate(candidate, trips);
  const judge = (chosen: readonly Change[]): Verdict => judgeObject(withChanges(root, chosen));
  const withAll = withChanges(root, changes);
  const verdict = changes.length === 0 ? 'passes' : judgeObject(withAll);
  if (verdict === 'passes') return { kept: changes, contradicted: [], undecided: [], withAll };
  if (verdict === 'refused' && !trip.toSource.convert(withChanges(root, []))) {
    // The way back refuses a field that has nothing to do with the entries.
    return decideChanges(root, changes, [{ ...trip, toSource: new LenientRunner(trip.toSource) }, ...others]);
  }
  if (changes.length <= CHANGES_PER_SLICE) return search(changes, judge, { maxTries: Infinity });

  const failures = judgeInSlices(root, trips);
  const refused = changes.filter((change) => failures.get(change) === 'refused');
  const convertible = changes.filter((change) => failures.get(change) !== 'refused');

  // A failure in a slice counts if the entry shows an edit too, or if the value shows in the whole object as well.
  const returned = readRoundTrip(withChanges(root, convertible), trip);
  const isConfirmed = (change: Change): boolean =>
    failures.has(change) && (change.edit !== undefined || (returned !== undefined && differsAt(change.node, returned)));
  const confirmed = new Set(convertible.filter(isConfirmed));

  const open = convertible.filter((change) => !confirmed.has(change));
  const maxTries = maxTriesFor(root, changes);
  const { kept, contradicted, undecided } = search(open, judge, { maxTries, doubtful: new Set(failures.keys()) });
  return { kept, contradicted: [...confirmed, ...contradicted], undecided: [...refused, ...undecided] };
}
