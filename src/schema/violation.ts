import type { FieldPath } from '../json/field.js';
import type { ValidationRule } from './crd.js';
import type { Shape } from './shape.js';

export interface Violation {
  /** The field as the apiserver prints it, as in `spec.ports[0].name`. Empty for the object itself. */
  readonly field: string;
  /** What the field must be. It never holds the field's value. */
  readonly message: string;
  readonly path: FieldPath;
  /** The schema's keyword that is broken, such as `maxLength`. It is `duplicate` for a repeated item. */
  readonly keyword: string;
  /** The CEL rule that is broken, if the keyword is `x-kubernetes-validations`. */
  readonly rule?: ValidationRule;
}

/** Outside its OpenAPI checks, the apiserver prints a map's key in brackets: `spec.limits[cpu]`. */
export function formatKeyedField(path: FieldPath, root: Shape): string {
  let field = '';
  let shape: Shape | undefined = root;
  for (const step of path) {
    if (typeof step === 'number' || shape?.values) field += `[${step}]`;
    else field += field ? `.${step}` : step;
    shape = typeof step === 'number' ? shape?.items : (shape?.fields.get(step) ?? shape?.values);
  }
  return field;
}
