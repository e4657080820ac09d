// The formats that Kubernetes enforces from 1.35 and 1.36 on, and that older releases ignore.
import { childrenOf, formatField, type FieldPath } from '../../json/field.js';
import { isNumeric, type Json } from '../../json/value.js';
import { isDnsLabel, isDnsSubdomain } from '../names.js';
import type { Shape } from '../shape.js';
import type { Violation } from '../violation.js';

/** Whether a value suits its node's format. `type: integer` already means int64, and every JSON number is a double. */
export function suitsNewFormat(value: Json, { type, keywords: { format } }: Shape): boolean {
  if (format === undefined) return true;
  if (isNumeric(value) && type === 'integer' && format === 'int32') return value >= -(2 ** 31) && value < 2 ** 31;
  if (isNumeric(value) && type === 'number' && format === 'float') return Number.isFinite(Math.fround(Number(value)));
  if (typeof value !== 'string' || type !== 'string') return true;
  const name = format.replaceAll('-', '');
  if (name === 'k8sshortname') return isDnsLabel(value);
  return name !== 'k8slongname' || isDnsSubdomain(value);
}

export function findNewFormatViolations(object: Json, root: Shape): Violation[] {
  const violations: Violation[] = [];
  const visit = (value: Json, shape: Shape, path: FieldPath): void => {
    if (!suitsNewFormat(value, shape)) {
      const message = `must be in the format ${shape.keywords.format}, which newer Kubernetes releases enforce`;
      violations.push({ field: formatField(path), message, path, keyword: 'format' });
    }
    for (const [step, child] of childrenOf(value)) {
      const below = typeof step === 'number' ? shape.items : (shape.fields.get(step) ?? shape.values);
      if (below) visit(child, below, [...path, step]);
    }
  };
  visit(object, root, []);
  return violations;
}
