import { get, isList, type Json } from './value.js';

/** Where a value lies in an object: member names and list indexes. */
export type FieldPath = readonly (string | number)[];

/** A path as the apiserver prints it: `spec.ports[0].name`. */
export function formatField(path: FieldPath): string {
  return path.map((step, index) => (typeof step === 'number' ? `[${step}]` : index ? `.${step}` : step)).join('');
}

export function valueAt(root: Json | undefined, path: FieldPath): Json | undefined {
  return path.reduce((value, step) => (isList(value) ? value[step as number] : get(value, step as string)), root);
}
