import type { FieldPath } from '../../json/field.js';
import { isList, isObject, type Json } from '../../json/value.js';
import type { ValidationRule } from '../crd.js';
import type { Shape } from '../shape.js';
import { formatKeyedField, type Violation } from '../violation.js';
import { bind } from './bind.js';
import { compileProgram, type Program } from './program.js';
import { Failure, Unsupported, type Value } from './values.js';

/** A rule of `x-kubernetes-validations` that applies to a field, and has neither passed nor failed. */
export interface UncheckedRule {
  readonly field: string;
  readonly path: FieldPath;
  readonly rule: string;
  readonly reason: string;
}

export interface RuleResults {
  readonly violations: Violation[];
  readonly unchecked: UncheckedRule[];
}

/** Runs the rules that apply to an object, as on a create. If `blocked`, they are only listed. */
export function runRules(object: Json, root: Shape, blocked: boolean): RuleResults {
  const results: RuleResults = { violations: [], unchecked: [] };
  const place = (path: FieldPath): { field: string; path: FieldPath } => ({
    field: formatKeyedField(path, root),
    path,
  });

  const visit = (value: Json | undefined, shape: Shape | undefined, path: FieldPath): void => {
    if (value === null || value === undefined || !shape) return;
    let self: Value | undefined;
    for (const rule of shape.keywords['x-kubernetes-validations'] ?? []) {
      try {
        if (blocked) throw new Unsupported('the apiserver runs no rules until the other violations are fixed');
        const program = programFor(rule);
        if (program.usesOldSelf && !rule.optionalOldSelf)
          throw new Unsupported('it needs oldSelf, which only an update has');
        if (program.run((self ??= bind(value, shape))) === true) continue;
        results.violations.push({
          ...place([...path, ...parseFieldPath(rule.fieldPath)]),
          message: messageFor(rule, self),
        });
      } catch (error) {
        if (error instanceof Unsupported)
          results.unchecked.push({ ...place(path), rule: rule.rule, reason: error.message });
        else if (error instanceof Failure)
          results.violations.push({
            ...place(path),
            message: `${error.message} evaluating rule: ${oneLine(rule.message || rule.rule)}`,
          });
        else throw error;
      }
    }
    if (isList(value)) value.forEach((item, index) => visit(item, shape.items, [...path, index]));
    else if (isObject(value))
      for (const key in value) visit(value[key], shape.fields.get(key) ?? shape.values, [...path, key]);
  };

  visit(object, root, []);
  return results;
}

const programs = new WeakMap<ValidationRule, Program>();

function programFor(rule: ValidationRule): Program {
  if (!programs.has(rule)) programs.set(rule, compileProgram(rule.rule));
  return programs.get(rule)!;
}

const oneLine = (text: string): string => text.trim().replace(/\s*\n\s*/g, ' ');

function messageFor({ rule, message, messageExpression }: ValidationRule, self: Value): string {
  try {
    const computed = messageExpression && compileProgram(messageExpression).run(self);
    if (typeof computed === 'string' && computed.trim() && !computed.trim().includes('\n')) return computed.trim();
  } catch (error) {
    if (!(error instanceof Failure || error instanceof Unsupported)) throw error;
  }
  return oneLine(message || `failed rule: ${rule}`);
}

/** A rule's `fieldPath`, as in `.limits['a.b']`. */
function parseFieldPath(text = ''): FieldPath {
  const steps = text.matchAll(/\.([^.[]+)|\['((?:[^'\\]|\\.)*)'\]/g);
  return Array.from(steps, ([, name, quoted]) => name ?? quoted!.replace(/\\(.)/g, '$1'));
}
