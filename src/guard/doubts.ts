// An unnamed item of an atomic list that has moved and changed looks just like a new one in place of a deleted one.
// Conversion has to guess, and takes it for deleted. The guard refuses the write instead, if a value is at stake.
import type { HopResult } from '../convert/hop.js';
import { fieldOf } from '../remainder/changes/node.js';
import { firstFew } from '../text/wording.js';
import type { FieldPath } from '../json/field.js';
import { canonicalJson } from '../json/text.js';
import type { Edit } from './edit.js';
import { describePath } from './entries.js';
import { valuesIn, type SavedValue } from './saved-values.js';
import type { Denial } from './write.js';

export function findDoubt(edit: Edit): Denial | undefined {
  for (const [version, result] of edit.trip?.hops ?? []) {
    const doubts = doubtsAt(result);
    if (doubts.size === 0) continue;
    // What is in doubt in the old object too is not this write's doing.
    const known = doubtsAt(edit.oldTrip?.hops.get(version));
    const doubt = [...doubts].find(([id]) => !known.has(id))?.[1];
    if (doubt) return denialOf(version, doubt.list, doubt.values);
  }
  return undefined;
}

function doubtsAt(result: HopResult | undefined): Map<string, { list: FieldPath; values: SavedValue[] }> {
  const doubts = new Map<string, { list: FieldPath; values: SavedValue[] }>();
  for (const { list: node, edits } of result?.restored?.doubtfulItems ?? []) {
    const list = fieldOf(node);
    const saved = edits.flatMap((edit) => valuesIn(edit, [...list, 0], node.shape.items));
    const values = saved.filter(({ field }) => !result?.hop.toSource.isObsolete(field));
    if (values.length > 0) doubts.set(canonicalJson([list, edits]), { list, values });
  }
  return doubts;
}

function denialOf(version: string, list: FieldPath, values: readonly SavedValue[]): Denial {
  const field = describePath(list);
  const fields = firstFew([...new Set(values.map((saved) => describePath(saved.field)))], 3);
  const cause = `an item of ${field} in ${version} may have been either edited or replaced, and would lose ${fields}`;
  const waysOut = [
    `write through ${version}`,
    'or make two writes, one that edits items in place and one that adds, removes or moves them',
    `or have the conversion name the items with identify('${field}', FIELD)`,
  ];
  return { code: 'doubtful-item', field, message: `${cause}; ${waysOut.join(', ')}` };
}
