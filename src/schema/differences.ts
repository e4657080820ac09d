import type { FieldPath } from '../json/field.js';
import { EACH_ITEM, EACH_VALUE, formatPath, type PathPattern } from '../json/path.js';
import { canonicalJson } from '../json/text.js';
import { equal, get, isList, isObject, keysOf, type Json } from '../json/value.js';
import { byKey } from './keyed-list.js';
import { childShape } from './places.js';
import { itemShape, memberShape, type Shape } from './shape.js';

export interface Difference {
  readonly path: FieldPath;
  readonly before: Json | undefined;
  readonly after: Json | undefined;
}

/** For each item of a list, the item of another list that it is compared with. */
type Twins = readonly (Json | undefined)[];

/** Pairs the items of two unequal lists, and has `compare` find their differences. `undefined` reports the whole list. */
type ListComparison = (
  before: readonly Json[],
  after: readonly Json[],
  shape: Shape | undefined,
  compare: (twins: Twins) => Difference[],
) => Difference[] | undefined;

/** The outermost places where two values differ. A list that grew, or only changed its order, differs as a whole. */
export function differences(before: Json | undefined, after: Json | undefined, shape?: Shape): Difference[] {
  return diff({ path: [], before, after }, shape, byBestMatch);
}

/** The outermost fields that `after` lacks, or has another value for. An empty object or list holds no value. */
export function valuesNotIn(before: Json, after: Json | undefined, shape: Shape): FieldPath[] {
  const found = diff({ path: [], before, after }, shape, byKeyOrIndex);
  return found.filter((each) => holdsValue(each.before)).map(({ path }) => path);
}

/** Whether there is anything but empty objects and lists. */
export function holdsValue(value: Json | undefined): boolean {
  return isObject(value) || isList(value) ? Object.values(value).some(holdsValue) : value !== undefined;
}

function diff(place: Difference, shape: Shape | undefined, compareLists: ListComparison): Difference[] {
  const { path, before, after } = place;
  if (equal(before, after)) return [];
  const below = (step: string | number, child: Json | undefined, twin: Json | undefined): Difference[] =>
    diff({ path: [...path, step], before: child, after: twin }, childShape(shape, step), compareLists);
  if (isObject(before) && isObject(after)) {
    return keysOf([before, after]).flatMap((key) => below(key, get(before, key), get(after, key)));
  }
  if (!isList(before) || !isList(after)) return [place];
  const compare = (twins: Twins): Difference[] => before.flatMap((item, index) => below(index, item, twins[index]));
  return compareLists(before, after, shape, compare) ?? [place];
}

/** Strict, for finding data loss: an item must keep its keys or, in an atomic list, its index. */
const byKeyOrIndex: ListComparison = (before, after, shape, compare) => {
  const items = shape && byKey(before, shape);
  const twins = shape && byKey(after, shape);
  return compare(items && twins ? [...items.keys()].map((id) => twins.get(id)) : after);
};

/** Lenient, for explaining a change: steps may filter and sort, so this takes the pairing with the fewest changes. */
const byBestMatch: ListComparison = (before, after, shape, compare) => {
  if (after.length > before.length) return undefined;
  const changes = (found: readonly Difference[]): number => found.filter((each) => each.after !== undefined).length;
  const aligned = compare(align(before, after, shape));
  const inPlace = after.length === before.length ? compare(after) : aligned;
  const best = changes(aligned) < changes(inPlace) ? aligned : inPlace;
  return best.length > 0 ? best : undefined;
};

/** Pairs each item with the one that has its keys, or an equal one, or else the next that is left. */
function align(before: readonly Json[], after: readonly Json[], shape: Shape | undefined): Twins {
  const idsOf = (list: readonly Json[]): string[] => [
    ...((shape && byKey(list, shape))?.keys() ?? list.map(canonicalJson)),
  ];
  const left = idsOf(after).map((id, index) => ({ id, item: after[index] }));
  const matches = idsOf(before).map((id) => {
    const index = left.findIndex((twin) => twin.id === id);
    return index < 0 ? undefined : left.splice(index, 1)[0];
  });
  return matches.map((match) => (match ?? left.shift())?.item);
}

/** The fields of one schema that another would prune, or gives another type. Constraints do not count. */
export function fieldsNotIn(shape: Shape, other: Shape | undefined, path: PathPattern = []): string[] {
  if (shape === other || (other?.type === 'any' && other.open && other.fields.size === 0)) return [];
  if (!other || !holdsType(other, shape) || (shape.open && !other.open)) return [formatPath(path) || 'any field'];
  const isCommon = (key: string): boolean => path.length === 0 && ['apiVersion', 'kind', 'metadata'].includes(key);
  const fields = [...shape.fields].filter(([key]) => !isCommon(key));
  return [
    ...fields.flatMap(([key, field]) => fieldsNotIn(field, memberShape(other, key), [...path, key])),
    ...(shape.values && !other.open ? fieldsNotIn(shape.values, other.values, [...path, EACH_VALUE]) : []),
    ...(shape.items ? fieldsNotIn(shape.items, itemShape(other), [...path, EACH_ITEM]) : []),
  ];
}

export function holdsType({ type: wide }: Shape, { type }: Shape): boolean {
  if (wide === 'int-or-string' && (type === 'string' || type === 'integer')) return true;
  return wide === type || wide === 'any' || (wide === 'number' && type === 'integer');
}
