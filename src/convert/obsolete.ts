import { valueAt, type FieldPath } from '../json/field.js';
import { isList, isObject, mapItems, mapMembers, type Json } from '../json/value.js';
import type { HopResult } from './hop.js';

/** Whether a field of a route's first version gets as far as a hop that drops it as obsolete. */
export function isObsoleteOnRoute(field: FieldPath, [first, ...rest]: readonly HopResult[]): boolean {
  if (!first) return false;
  const steps = first.hop.toTarget;
  if (steps.isObsolete(field, first.source)) return true;
  const moved = steps.destinationOf(field);
  return rest.length > 0 && valueAt(first.target, moved) !== undefined && isObsoleteOnRoute(moved, rest);
}

/** The value of a field without its obsolete parts, or `undefined` if it has no others. */
export function withoutObsolete(value: Json, field: FieldPath, route: readonly HopResult[]): Json | undefined {
  if (isObsoleteOnRoute(field, route)) return undefined;
  const visit = (child: Json, step: string | number): Json | undefined =>
    withoutObsolete(child, [...field, step], route);
  if (!isList(value) && !isObject(value)) return value;
  const rest = isList(value) ? mapItems(value, visit) : mapMembers(value, visit);
  return rest !== value && Object.keys(rest).length === 0 ? undefined : rest;
}
