import { get, isList, isObject, mapItems, withMember, type Json } from './value.js';

/** Where a value lies in an object: member names and list indexes. */
export type FieldPath = readonly (string | number)[];

/** A path as the apiserver prints it: `spec.ports[0].name`. */
export function formatField(path: FieldPath): string {
  const text = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`)).join('');
  return text.replace(/^\./, '');
}

export function startsWith(path: FieldPath, start: FieldPath): boolean {
  return start.every((step, index) => step === path[index]);
}

export function valueAt(root: Json | undefined, path: FieldPath): Json | undefined {
  return path.reduce((value, step) => (isList(value) ? value[step as number] : get(value, step as string)), root);
}

/** A copy with one value set, or deleted for `undefined`. The same root if the value's parent is missing. */
export function withValueAt<T extends Json>(root: T, [step, ...rest]: FieldPath, value: Json | undefined): T {
  const next = (child: Json | undefined): Json | undefined =>
    rest.length === 0 ? value : child && withValueAt(child, rest, value);
  if (isList(root)) return mapItems(root, (item, index) => (index === step ? next(item) : item)) as T;
  return isObject(root) && typeof step === 'string' ? (withMember(root, step, next(get(root, step))) as T) : root;
}

/** The members or items of a value. */
export function childrenOf(value: Json | undefined): [step: string | number, child: Json][] {
  if (isList(value)) return [...value.entries()];
  return isObject(value) ? (Object.entries(value).filter(([, child]) => child !== undefined) as [string, Json][]) : [];
}

/** Every value below the root, parents first. */
export function fieldsOf(root: Json, path: FieldPath = []): [path: FieldPath, value: Json][] {
  return childrenOf(root).flatMap(([step, child]) => [[[...path, step], child], ...fieldsOf(child, [...path, step])]);
}
