import type { Json } from '../json/value.js';
import { runRules, type RuleResults, type UncheckedRule } from './cel/rules.js';
import { checkSchema } from './check.js';
import type { JSONSchemaProps } from './crd.js';
import { applyDefaults } from './defaults.js';
import { findNewFormatViolations } from './formats/newest.js';
import { prune } from './prune.js';
import { shapeOf, type Shape } from './shape.js';
import { findViolations } from './validate.js';
import type { Violation } from './violation.js';

export type { UncheckedRule, Violation };

/** One version's schema, interpreted as the apiserver does. No method changes its argument. */
export interface CompiledSchema {
  /** The object without the fields that the apiserver would drop. */
  prune<T = Json>(object: T): T;
  /** The object with the schema's defaults filled in. */
  applyDefaults<T = Json>(object: T): T;
  /** Why the apiserver would refuse to create the object, which it prunes and defaults first. Empty if it would not. */
  validate(object: unknown): Violation[];
  /** The CEL rules that apply to the object and that `validate` could not run. */
  unchecked(object: unknown): UncheckedRule[];
}

export interface SchemaOptions {
  /** `newest` adds the formats that releases after 1.34 enforce, such as the range of `int32`. */
  readonly kubernetes?: 'newest';
}

/** Takes the schema as it is in YAML, or as a `V1JSONSchemaProps` of @kubernetes/client-node. */
export function compileSchema(openAPIV3Schema: JSONSchemaProps | object, options: SchemaOptions = {}): CompiledSchema {
  const shape = shapeOf(checkSchema(openAPIV3Schema));
  const evaluate = (given: unknown): RuleResults =>
    judge(applyDefaults(prune(given as Json, shape), shape), shape, options);
  return {
    prune: <T>(object: T) => prune(object as Json, shape) as T,
    applyDefaults: <T>(object: T) => applyDefaults(object as Json, shape) as T,
    validate: (object) => evaluate(object).violations,
    unchecked: (object) => evaluate(object).unchecked,
  };
}

/** @internal What the apiserver says of a pruned and defaulted object. */
export function judge(object: Json, shape: Shape, { kubernetes }: SchemaOptions): RuleResults {
  const { violations, blocksRules } = findViolations(object, shape);
  const newer = kubernetes === 'newest' ? findNewFormatViolations(object, shape) : [];
  const rules = runRules(object, shape, { blocked: blocksRules });
  return { violations: [...violations, ...newer, ...rules.violations], unchecked: rules.unchecked };
}
