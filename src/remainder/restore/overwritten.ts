// A deprecated field may show under another name, as with oneWay(move('name', 'ref.name')). Once a client overwrites
// what it showed as, the old field no longer shows at all. It contradicts nothing then, but it is out of date.
import type { RoundTrip } from '../../steps/runner.js';
import { equal, isList, isObject, mapItems, mapMembers, type Json } from '../../json/value.js';
import type { Change, RestoreNode } from '../changes/node.js';
import { withChanges } from '../changes/rebuild.js';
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

  /** Sorts the candidates by whether the source would look the same without them, given all these changes. */
  const byEffect = (candidates: readonly Change[], all: readonly Change[]): SearchResult => {
    const sourceWithout = (left: readonly Change[]): Json | undefined => {
      const converted = trip.toSource.convert(withChanges(root, without(all, left)));
      return converted && (leavesOnly(converted) ?? {});
    };
    const source = sourceWithout([]);
    const hasNoEffect = (group: readonly Change[]): Verdict => {
      const other = sourceWithout(group);
      if (source === undefined || other === undefined) return 'refused';
      return equal(other, source) ? 'passes' : 'contradicts';
    };
    return search(candidates, hasNoEffect, { maxTries: maxTriesFor(root, kept) });
  };
  const showedWhenSaved = byEffect(suspects, [...kept, ...removals]).contradicted;
  const hiddenNow = byEffect(showedWhenSaved, kept).kept;
  return { ...decided, kept: without(kept, hiddenNow) };
}

/** A hidden value can make its parent show as empty rather than missing or `null`. That is not showing the value. */
function leavesOnly(value: Json | undefined): Json | undefined {
  if (!isList(value) && !isObject(value)) return value ?? undefined;
  const rest = isList(value) ? mapItems(value, leavesOnly) : mapMembers(value, leavesOnly);
  return Object.keys(rest).length > 0 ? rest : undefined;
}

/** The list item or map value that the node lies in, or else the root. */
function elementAround({ parent }: RestoreNode): RestoreNode | undefined {
  return parent?.parent && !parent.isElement ? elementAround(parent) : parent;
}

function without(changes: readonly Change[], left: readonly Change[]): Change[] {
  const leftOut = new Set(left);
  return changes.filter((change) => !leftOut.has(change));
}
