import { valueAt, type FieldPath } from '../json/field.js';
import { isList, isObject, mapItems, mapMembers, type Json, type JsonObject } from '../json/value.js';
import { shapeAt } from '../schema/places.js';
import { viewOf, type ObjectIdentity } from '../steps/body.js';
import type { Hop } from '../steps/hop.js';

/** A hop, and the object before and after it if there is one. */
export interface Leg {
  readonly hop: Hop;
  readonly identity?: ObjectIdentity;
  readonly source?: JsonObject;
  readonly target?: JsonObject;
}

/** The steps are run once for each view, so a leg keeps its own. */
const views = new WeakMap<Leg, JsonObject>();

/** The value of a field without its obsolete parts, or `undefined` if it has no others. */
export function withoutObsolete(value: Json, field: FieldPath, route: readonly Leg[]): Json | undefined {
  // The fields of one parent may go different ways, so each is followed by itself.
  if ((!isList(value) && !isObject(value)) || isEmpty(value)) return isObsolete(field, route) ? undefined : value;
  const visit = (child: Json, step: string | number): Json | undefined =>
    withoutObsolete(child, [...field, step], route);
  const rest = isList(value) ? mapItems(value, visit) : mapMembers(value, visit);
  return isEmpty(rest) ? undefined : rest;
}

function isEmpty(value: object): boolean {
  return Object.keys(value).length === 0;
}

/** Whether a field of a route's first version gets as far as a hop that drops it as obsolete. */
function isObsolete(field: FieldPath, [first, ...rest]: readonly Leg[]): boolean {
  if (!first) return false;
  const { hop, source, target } = first;
  if (hop.toTarget.isObsolete(field, sourceAsStepsSeeIt(first))) return true;
  const moved = rest.length > 0 && hop.toTarget.successorOf(field, source, target);
  if (!moved) return false;
  // Once a list has gained or lost an item, an index no longer tells which item is meant.
  if (target && equalLengths(listsAbove(field, source), listsAbove(moved, target))) {
    return valueAt(target, moved) !== undefined && isObsolete(moved, rest);
  }
  const hopsAlone = rest.map((leg) => ({ hop: leg.hop }));
  return shapeAt(hop.to.shape, moved) !== undefined && isObsolete(moved, hopsAlone);
}

function sourceAsStepsSeeIt(leg: Leg): JsonObject | undefined {
  const { hop, source, identity } = leg;
  if (source && identity && !views.has(leg)) views.set(leg, viewOf(source, hop.from.apiVersion, identity));
  return views.get(leg);
}

function listsAbove(field: FieldPath, object: JsonObject | undefined): (Json | undefined)[] {
  return field.flatMap((step, index) => (typeof step === 'number' ? [valueAt(object, field.slice(0, index))] : []));
}

function equalLengths(before: readonly (Json | undefined)[], after: readonly (Json | undefined)[]): boolean {
  const lengthOf = (list: Json | undefined): number => (isList(list) ? list.length : 0);
  return after.every((list, index) => lengthOf(list) === lengthOf(before[index]));
}
