// A deprecated field may show under another name, as with oneWay(move('name', 'ref.name')). Once a client overwrites
// what it showed as, the old field no longer shows at all. It contradicts nothing then, but it is out of date.
import type { RoundTrip } from '../../steps/runner.js';
import { equal, type JsonObject } from '../../json/value.js';
import type { Change, RestoreNode } from '../changes/node.js';
import { withChanges } from '../changes/rebuild.js';
import { judgeCandidate } from './correspond.js';
import { maxTriesFor } from './decide.js';
import { search, type SearchResult, type Verdict } from './search.js';

/** The result, without the kept values that showed when they were saved and that an edit now hides. */
export function withoutOverwritten(root: RestoreNode, decided: SearchResult, trip: RoundTrip): SearchResult {
  const { kept, contradicted } = decided;
  const removals = contradicted.filter(({ kind }) => kind === 'remove');
  const editedElements = new Set(removals.map(({ node }) => elementAround(node)));
  const suspects = kept.filter(
    ({ kind, origin, node }) => kind === 'set' && origin.over === undefined && editedElements.has(elementAround(node)),
  );
  if (suspects.length === 0) return decided;

  const limit = { maxTries: maxTriesFor(root, kept) };
  const asSavedWithout = (left: readonly Change[]): JsonObject | undefined =>
    trip.toSource.convert(withChanges(root, without([...kept, ...removals], left)));
  const asSaved = asSavedWithout([]);
  if (!asSaved) return decided;
  const neverShowed = (group: readonly Change[]): Verdict =>
    equal(asSavedWithout(group), asSaved) ? 'passes' : 'contradicts';
  const showed = search(suspects, neverShowed, limit).contradicted;

  const isHiddenNow = (group: readonly Change[]): Verdict =>
    judgeCandidate(withChanges(root, without(kept, group)), [trip]);
  return { ...decided, kept: without(kept, search(showed, isHiddenNow, limit).kept) };
}

/** The list item or map value that the node lies in, or else the root. */
function elementAround({ parent }: RestoreNode): RestoreNode | undefined {
  return parent?.parent && !parent.isElement ? elementAround(parent) : parent;
}

function without(changes: readonly Change[], left: readonly Change[]): Change[] {
  const leftOut = new Set(left);
  return changes.filter((change) => !leftOut.has(change));
}
