// An unnamed item of an atomic list that has moved and changed looks just like a new one in place of a deleted one.
// Conversion has to guess, and takes it for deleted. The guard refuses the write instead, if a value is at stake.
import type { HopResult } from '../convert/hop.js';
import { fieldOf } from '../remainder/changes/node.js';
import { wasHidden, type Entry, type SavedItem } from '../remainder/entry.js';
import { applyDefaults, withoutDefaults } from '../schema/defaults.js';
import { childShape } from '../schema/places.js';
import { ANY, type Shape } from '../schema/shape.js';
import { firstFew } from '../text/wording.js';
import type { FieldPath } from '../json/field.js';
import { canonicalJson } from '../json/text.js';
import { equal, isObject, type Json } from '../json/value.js';
import type { Edit } from './edit.js';
import { describePath } from './entries.js';
import type { Denial } from './write.js';

/** A saved value, by its place in its own version. Every list index is 0. */
interface SavedValue {
  readonly field: FieldPath;
  readonly value: Json;
}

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

/** The values that only this entry holds. A spelling, a default and an `absent` mark are none. */
function valuesIn(
  { path, value, over, edits = [], items = [] }: Entry,
  start: FieldPath,
  outer: Shape | undefined,
): SavedValue[] {
  const steps = path.map((segment) => (typeof segment === 'string' ? segment : 0));
  const field = [...start, ...steps];
  const shape = steps.reduce(childShape, outer) ?? ANY;
  const inItem = (item: SavedItem): SavedValue[] => {
    if (typeof item === 'number') return [];
    return 'from' in item
      ? item.edits.flatMap((edit) => valuesIn(edit, [...field, 0], shape.items))
      : [{ field, value: item.value }];
  };
  const isHidden = value !== undefined && wasHidden(over);
  return [
    ...(isHidden && !isEmptyOrDefault(value, shape) ? [{ field, value }] : []),
    ...edits.flatMap((edit) => valuesIn(edit, field, shape)),
    ...items.flatMap(inItem),
  ];
}

function isEmptyOrDefault(value: Json, shape: Shape): boolean {
  if (shape.default !== undefined) return equal(applyDefaults(value, shape), applyDefaults(shape.default, shape));
  return value === null || equal(value, []) || (isObject(value) && equal(withoutDefaults(value, shape), {}));
}

function denialOf(version: string, list: FieldPath, values: readonly SavedValue[]): Denial {
  const describe = (path: FieldPath): string =>
    describePath(path.map((step) => (typeof step === 'string' ? step : {})));
  const field = describe(list);
  const fields = firstFew([...new Set(values.map((saved) => describe(saved.field)))], 3);
  const cause = `an item of ${field} in ${version} may have been either edited or replaced, and would lose ${fields}`;
  const waysOut = [
    `write through ${version}`,
    'or make two writes, one that edits items in place and one that adds, removes or moves them',
    `or have the conversion name the items with identify('${field}', FIELD)`,
  ];
  return { code: 'doubtful-item', field, message: `${cause}; ${waysOut.join(', ')}` };
}
