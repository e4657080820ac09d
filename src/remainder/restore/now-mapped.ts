// A saved value contradicts the source if the source's version would show it now, and does not. That happens when a
// client deleted it, but also when it was saved before the config mapped its field. Only the second kind comes back.
import { withoutDefaults } from '../../schema/defaults.js';
import { findBadLabel } from '../../steps/labels.js';
import type { RoundTrip } from '../../steps/runner.js';
import {
  equal,
  get,
  isList,
  isObject,
  keysOf,
  put,
  type Json,
  type JsonObject,
  type Members,
} from '../../json/value.js';
import { findMappedBySteps } from '../changes/mapped.js';
import { fieldOf, isHiddenItem, type Change, type RestoreNode } from '../changes/node.js';
import { withChanges } from '../changes/rebuild.js';
import { groupBy } from '../lists/pairing.js';
import { ShadowMarks } from '../shadow-marks.js';
import { judgeCandidate } from './correspond.js';
import { maxTriesFor } from './decide.js';
import { search, type SearchResult, type Verdict } from './search.js';

export interface NowMapped {
  /** These come back, and the source's version gains their fields. */
  readonly restored: readonly Change[];
  /** These would change a value that the source has, or cannot be judged. */
  readonly undecided: readonly Change[];
  /** A client has written their field, or one that hid it, either before or after the config was corrected. */
  readonly overruled: readonly Change[];
}

/** Picks, from the contradicted changes, those that no client can have deleted. */
export function findNowMapped(root: RestoreNode, { kept, contradicted }: SearchResult, trip: RoundTrip): NowMapped {
  const marks = new ShadowMarks(trip.source, trip.toSource);
  const byReason = groupBy(contradicted, ({ shadowed, node }) => [marks.reasonFor(shadowed, fieldOf(node))]);
  const byConfig = byReason.get('config') ?? [];
  const unedited = byConfig.filter(isUnedited);
  const inDoubt = [...byConfig.filter(isOccupied), ...(byReason.get('either') ?? []).filter(isUnedited)];
  if (unedited.length === 0 && inDoubt.length === 0) return { restored: [], undecided: [], overruled: [] };

  // The kept changes take part, so that the steps see the same values as they did when saving.
  const mapped = findMappedBySteps(root, [...kept, ...contradicted], trip);
  if (!mapped) return { restored: [], undecided: unedited, overruled: [] };

  const written = withoutDefaults(trip.source, trip.toSource.shape);
  const before = trip.toSource.convert(withChanges(root, kept));
  const judge = (chosen: readonly Change[]): Verdict => {
    const candidate = withChanges(root, [...kept, ...chosen]);
    const after = findBadLabel(candidate, trip.source) ? undefined : trip.toSource.convert(candidate);
    const source = after && (merge(trip.source, before, after) as JsonObject);
    // The source may gain the values, but all that a client wrote in it has to stay.
    return source && onlyAdds(written, source) ? judgeCandidate(candidate, [{ ...trip, source }]) : 'contradicts';
  };
  const candidates = unedited.filter((change) => mapped.has(change) || change.origin.omitted === true);
  const result = search(candidates, judge, { maxTries: maxTriesFor(root, kept) });
  return {
    restored: result.kept,
    undecided: [...result.contradicted, ...result.undecided],
    overruled: inDoubt.filter((change) => mapped.has(change)),
  };
}

/** Whether the change brings a value to a place that is as it was when the value was saved. */
function isUnedited({ kind, edit, node }: Change): boolean {
  if (edit || (kind !== 'set' && kind !== 'create')) return false;
  return !isHiddenItem(node) || !hasLostItems(node.parent!);
}

/** Whether the change would replace a value at a place that was empty when it was saved. */
function isOccupied({ kind, edit, origin, node }: Change): boolean {
  // Nobody has to have written a default.
  if (equal(origin.value, node.shape.default)) return false;
  return kind === 'set' && edit === 'value-differs' && origin.over === undefined;
}

/** An item may have been hidden behind another, and must not take the place of one that a client removed. */
function hasLostItems(list: RestoreNode): boolean {
  return list.current == null || list.hasEditedItems === true;
}

/** The source, with whatever changed between `before` and `after`. */
function merge(source: Json | undefined, before: Json | undefined, after: Json | undefined): Json | undefined {
  if (equal(before, after)) return source;
  if (isObject(source) && isObject(before) && isObject(after)) {
    const members: Members = { ...source };
    for (const key of keysOf([before, after]))
      put(members, key, merge(get(source, key), get(before, key), get(after, key)));
    return members;
  }
  if (
    isList(source) &&
    isList(before) &&
    isList(after) &&
    source.length === before.length &&
    source.length === after.length
  ) {
    return source.map((item, index) => merge(item, before[index], after[index]) ?? item);
  }
  return after;
}

/** Whether `more` is `less` with members and items added, and nothing else changed. */
function onlyAdds(less: Json | undefined, more: Json | undefined): boolean {
  if (less === more) return true;
  if (less === null) return typeof more === 'object';
  if (isObject(less)) return isObject(more) && Object.keys(less).every((key) => onlyAdds(less[key], get(more, key)));
  if (!isList(less) || !isList(more)) return equal(less, more);
  let matched = 0;
  for (const item of more) {
    if (matched < less.length && onlyAdds(less[matched], item)) matched++;
  }
  return matched === less.length;
}
