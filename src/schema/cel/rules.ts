import type { FieldPath } from '../../json/field.js';
import { canonicalJson } from '../../json/text.js';
import { equal, get, isList, isObject, type Json } from '../../json/value.js';
import type { ValidationRule } from '../crd.js';
import { byKey, segmentOf } from '../keyed-list.js';
import type { Shape } from '../shape.js';
import { formatKeyedField, type Violation } from '../violation.js';
import { bind } from './bind.js';
import { compileProgram, type Program } from './program.js';
import { MAX_COST_OF_OBJECT, Unsupported, type CostBudget } from './cost.js';
import { Failure, optional, type Value } from './values.js';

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

export interface RuleOptions {
  /** The apiserver would run no rules, so they are only listed. */
  readonly blocked?: boolean;
  /** The object that this one replaces. Rules get its values as `oldSelf`, and do not run on what is unchanged. */
  readonly old?: Json | undefined;
  /** What all the rules together may cost. By default, as much as the apiserver allows. */
  readonly maxCost?: number;
}

const KEYWORD = 'x-kubernetes-validations';

type Variables = Record<'self' | 'oldSelf', Value>;

/** Runs the rules that apply to an object. */
export function runRules(object: Json, root: Shape, options: RuleOptions = {}): RuleResults {
  const results: RuleResults = { violations: [], unchecked: [] };
  const budget: CostBudget = { left: options.maxCost ?? MAX_COST_OF_OBJECT };
  const place = (path: FieldPath): { field: string; path: FieldPath } => ({
    field: formatKeyedField(path, root),
    path,
  });

  const run = (rule: ValidationRule, self: Value, oldSelf: Value | undefined, path: FieldPath): void => {
    if (options.blocked) throw new Unsupported('the apiserver runs no rules until the other violations are fixed');
    const program = programFor(rule);
    if (program.names.has('oldSelf') && !rule.optionalOldSelf && oldSelf === undefined) {
      if (options.old === undefined) throw new Unsupported('it needs oldSelf, which only an update has');
      return;
    }
    const variables = { self, oldSelf: rule.optionalOldSelf ? optional(oldSelf) : (oldSelf ?? null) };
    if (program.run(variables, budget) === true) return;
    const message = messageFor(rule, variables, budget);
    results.violations.push({
      ...place([...path, ...parseFieldPath(rule.fieldPath)]),
      message,
      keyword: KEYWORD,
      rule,
    });
  };

  const runAll = (value: Json, old: Json | undefined, shape: Shape, path: FieldPath): void => {
    const rules = shape.keywords[KEYWORD];
    if (!rules) return;
    const self = bind(value, shape);
    const oldSelf = old === undefined || old === null ? undefined : bind(old, shape);
    for (const rule of rules) {
      try {
        run(rule, self, oldSelf, path);
      } catch (error) {
        if (error instanceof Unsupported) {
          results.unchecked.push({ ...place(path), rule: rule.rule, reason: error.message });
        } else if (error instanceof Failure) {
          const message = `${error.message} evaluating rule: ${oneLine(rule.message || rule.rule)}`;
          results.violations.push({ ...place(path), message, keyword: KEYWORD, rule });
        } else {
          throw error;
        }
      }
    }
  };

  const visit = (value: Json | undefined, old: Json | undefined, shape: Shape | undefined, path: FieldPath): void => {
    if (value === null || value === undefined || !shape?.hasRules || equal(value, old)) return;
    runAll(value, old, shape, path);
    if (isList(value)) {
      // As in the apiserver, only the items of a list-map have an old self.
      const oldItems = shape.listKeys && isList(old) ? byKey(old, shape) : undefined;
      for (const [index, item] of value.entries()) {
        visit(item, oldItems?.get(canonicalJson(segmentOf(item, shape))), shape.items, [...path, index]);
      }
    } else if (isObject(value)) {
      for (const key in value) visit(value[key], get(old, key), shape.fields.get(key) ?? shape.values, [...path, key]);
    }
  };

  visit(object, options.old, root, []);
  return results;
}

const VARIABLES = ['self', 'oldSelf'];
const programs = new WeakMap<ValidationRule, Program>();

function programFor(rule: ValidationRule): Program {
  if (!programs.has(rule)) programs.set(rule, compileProgram(rule.rule, VARIABLES));
  return programs.get(rule)!;
}

export const oneLine = (text: string): string => text.trim().replace(/\s*\n\s*/g, ' ');

function messageFor(
  { rule, message, messageExpression }: ValidationRule,
  variables: Variables,
  budget: CostBudget,
): string {
  try {
    const computed = messageExpression && compileProgram(messageExpression, VARIABLES).run(variables, budget);
    if (typeof computed === 'string' && computed.trim() && !computed.trim().includes('\n')) return computed.trim();
  } catch (error) {
    if (!(error instanceof Failure || error instanceof Unsupported)) throw error;
  }
  return oneLine(message || `failed rule: ${rule}`);
}

/** A rule's `fieldPath`, as in `.limits['a.b']`. */
export function parseFieldPath(text: string = ''): FieldPath {
  const steps = text.matchAll(/\.([^.[]+)|\['((?:[^'\\]|\\.)*)'\]/g);
  return Array.from(steps, ([, name, quoted]) => name ?? quoted!.replace(/\\(.)/g, '$1'));
}
