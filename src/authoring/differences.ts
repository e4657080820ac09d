import { byKey } from '../schema/keyed-list.js';
import type { Shape } from '../schema/shape.js';
import type { FieldPath } from '../json/field.js';
import { canonicalJson, stringifyJson } from '../json/text.js';
import { formatPath } from '../json/path.js';
import { equal, get, isList, isObject, keysOf, type Json } from '../json/value.js';
import { childShape, patternOf } from '../schema/places.js';

export interface Difference {
  readonly path: FieldPath;
  readonly before: Json | undefined;
  readonly after: Json | undefined;
}

/** The outermost places where two values differ. A list that only changed its order differs as a whole. */
export function differences(
  before: Json | undefined,
  after: Json | undefined,
  shape?: Shape,
  path: FieldPath = [],
): Difference[] {
  if (equal(before, after)) return [];
  const below = (step: string | number, a: Json | undefined, b: Json | undefined): Difference[] =>
    differences(a, b, childShape(shape, step), [...path, step]);
  if (isObject(before) && isObject(after))
    return keysOf([before, after]).flatMap((key) => below(key, get(before, key), get(after, key)));
  if (!isList(before) || !isList(after) || after.length > before.length) return [{ path, before, after }];

  // Steps may filter and sort, but most leave each item in its place.
  const pairings =
    after.length === before.length ? [after, align(before, after, shape)] : [align(before, after, shape)];
  const changes = (found: readonly Difference[]): number => found.filter((each) => each.after !== undefined).length;
  const [inItems = []] = pairings
    .map((twins) => before.flatMap((item, index) => below(index, item, twins[index])))
    .sort((a, b) => changes(a) - changes(b));
  return inItems.length ? inItems : [{ path, before, after }];
}

/** For each item, what became of it: the one with its keys, an equal one, or else the next that is left. */
function align(before: readonly Json[], after: readonly Json[], shape: Shape | undefined): (Json | undefined)[] {
  const [ids, twinIds] = [before, after].map((list) => [
    ...((shape && byKey(list, shape))?.keys() ?? list.map(canonicalJson)),
  ]);
  const left = new Set(after.keys());
  const take = (test: (index: number) => boolean): Json | undefined => {
    for (const index of left) if (test(index) && left.delete(index)) return after[index];
    return undefined;
  };
  return ids!
    .map((id) => take((index) => twinIds![index] === id))
    .map((twin) => (twin === undefined ? take(() => true) : twin));
}

/** A field as a rule would write it. */
export function fieldNameOf(field: FieldPath, root: Shape): string {
  return formatPath(patternOf(field, root));
}

/** A value in a few words. */
export function show(value: Json | undefined): string {
  const text = value === undefined ? 'nothing' : stringifyJson(value);
  return text.length > 60 ? `${text.slice(0, 59).replace(/[\ud800-\udbff]$/, '')}…` : text;
}

/** What Go's `omitempty`, and a careless `if`, take for missing. */
export function isEmpty(value: Json | undefined): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}
