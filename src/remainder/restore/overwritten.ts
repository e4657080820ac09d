// A deprecated field may show under another name, as with oneWay(move('name', 'ref.name')). Once a client overwrites
// what it showed as, the old field no longer shows at all. It contradicts nothing then, but it is out of date.
import type { RoundTrip } from '../../steps/runner.js';
import { equal, get, isList, isObject, mapItems, mapMembers, type Json } from '../../json/value.js';
import type { Change, RestoreNode } from '../changes/node.js';
import { withChanges } from '../changes/rebuild.js';
import { maxTriesFor } from './decide.js';
import { search, type SearchResult, type Verdict } from './search.js';

/** The result, without the kept values that showed when they were saved and that an edit now hides. */
export function withoutOverwritten(root: RestoreNode, decided: SearchResult, trip: RoundTrip): SearchResult {
  const { kept, contradicted } = decided;
  const removals = contradicted.filter(({ kind }) => kind === 'remove');
  const keptBeside = (edits: readonly Change[]): Change[] => {
    const elements = new Set(edits.map(({ node }) => elementAround(node)));
    return kept.filter(
      ({ kind, origin, node }) => kind === 'set' && origin.over === undefined && elements.has(elementAround(node)),
    );
  };
  if (removals.length === 0 || keptBeside(removals).length === 0) return decided;

  /** Sorts the candidates by whether the source would look the same without them, given all these changes. */
  const byEffect = (candidates: readonly Change[], all: readonly Change[], looksSame = equal): SearchResult => {
    const sourceWithout = (left: readonly Change[]): Json | undefined => {
      const converted = trip.toSource.convert(withChanges(root, without(all, left)));
      return converted && (leavesOnly(converted) ?? {});
    };
    const source = sourceWithout([]);
    const hasNoEffect = (group: readonly Change[]): Verdict => {
      const other = sourceWithout(group);
      if (source === undefined || other === undefined) return 'refused';
      return looksSame(other, source) ? 'passes' : 'contradicts';
    };
    return search(candidates, hasNoEffect, { maxTries: maxTriesFor(root, kept) });
  };
  const asSaved = [...kept, ...removals];
  // An edit that only adds a field beside what showed overwrites nothing.
  const overwrites = byEffect(removals, asSaved, hasAllLeaves).contradicted;
  const showedWhenSaved = byEffect(keptBeside(overwrites), asSaved).contradicted;
  const hiddenNow = byEffect(showedWhenSaved, kept).kept;
  return { ...decided, kept: without(kept, hiddenNow) };
}

function hasAllLeaves(whole: Json | undefined, part: Json | undefined): boolean {
  if (isList(part)) return isList(whole) && part.every((item, index) => hasAllLeaves(whole[index], item));
  if (isObject(part)) return Object.keys(part).every((key) => hasAllLeaves(get(whole, key), part[key]));
  return equal(whole, part);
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
