/** Where a value lies in an object: member names and list indexes. */
export type FieldPath = readonly (string | number)[];

/** A path as the apiserver prints it: `spec.ports[0].name`. */
export function formatField(path: FieldPath): string {
  return path.map((step, index) => (typeof step === 'number' ? `[${step}]` : index ? `.${step}` : step)).join('');
}
