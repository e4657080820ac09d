import { childrenOf, valueAt, type FieldPath } from '../../../json/field.js';
import { equal, isList, isObject, mapItems, mapMembers, withMember, type Json } from '../../../json/value.js';

/** A copy with one value set. Unlike `withValueAt`, it creates the parents that are missing. */
export function withField<T extends Json>(root: T, path: FieldPath, value: Json | undefined): T {
  return setField(root, path, value) as T;
}

function setField(parent: Json | undefined, [step, ...rest]: FieldPath, value: Json | undefined): Json | undefined {
  if (step === undefined) return value;
  const child = setField(valueAt(parent, [step]), rest, value);
  if (typeof step === 'string') return withMember(isObject(parent) ? parent : {}, step, child);
  return (isList(parent) ? parent : []).toSpliced(step, 1, ...(child === undefined ? [] : [child]));
}

/** How many lists the path goes through. */
export function countIndexes(path: FieldPath): number {
  return path.filter((step) => typeof step === 'number').length;
}

export function distinctPaths(paths: readonly FieldPath[]): FieldPath[] {
  return [...new Map(paths.map((path) => [JSON.stringify(path), path])).values()];
}

/** The innermost fields in which two values differ. List items are compared by index. */
export function differingLeaves(a: Json | undefined, b: Json | undefined, path: FieldPath = []): FieldPath[] {
  if (equal(a, b)) return [];
  const steps = new Set([...childrenOf(a), ...childrenOf(b)].map(([step]) => step));
  if (steps.size === 0) return [path];
  return [...steps].flatMap((step) => differingLeaves(valueAt(a, [step]), valueAt(b, [step]), [...path, step]));
}

/** kustomize keeps or drops a `null` member by how it is spelled, so built objects are compared without them. */
export function withoutNulls(value: Json): Json {
  if (isList(value)) return mapItems(value, withoutNulls);
  return isObject(value) ? mapMembers(value, (member) => (member === null ? undefined : withoutNulls(member))) : value;
}

export function equalApartFromNulls(a: Json | undefined, b: Json | undefined): boolean {
  return equal(a && withoutNulls(a), b && withoutNulls(b));
}
