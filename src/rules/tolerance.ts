// Which violations of the target's schema a `tolerate` rule accepts.
import { covers, type PathPattern } from '../json/path.js';
import { isList, type Json } from '../json/value.js';
import { oneLine, parseFieldPath } from '../schema/cel/rules.js';
import type { ValidationRule } from '../schema/crd.js';
import { childShapes, shapeAt } from '../schema/places.js';
import type { Shape } from '../schema/shape.js';
import type { Violation } from '../schema/violation.js';
import { didYouMean, mistake, readName, readOptions } from './arguments.js';

/** `duplicate` is a repeated item of a set or a list-map. */
export const KEYWORDS = ['required', 'enum', 'pattern', 'format', 'minLength', 'maxLength', 'minimum', 'maximum', 'multipleOf', 'minItems', 'maxItems', 'duplicate', 'minProperties', 'maxProperties', 'anyOf', 'oneOf', 'not'] as const; // prettier-ignore

export type Keyword = (typeof KEYWORDS)[number];

export interface Tolerance {
  /** Kinds of constraint, as the schema spells them. `duplicate` is a repeated item of a set or a list-map. */
  readonly keywords?: readonly Keyword[];
  /** One rule of `x-kubernetes-validations`, by its `rule` or its `message`. */
  readonly rule?: string;
}

export function readTolerance(options: unknown): Tolerance {
  const { keywords = [], rule } = readOptions(options, ['keywords', 'rule']);
  if (!isList(keywords)) mistake('keywords must be a list', 'as in { keywords: [maxLength] }');
  if (!keywords.length && rule === undefined) mistake('the options tolerate nothing', 'give keywords or a rule');
  const read = { keywords: keywords.map(readKeyword) };
  return rule === undefined ? read : { ...read, rule: oneLine(readName(rule, 'rule')) };
}

function readKeyword(given: unknown): Keyword {
  const name = readName(given, 'keyword');
  return KEYWORDS.find((each) => each === name) ?? mistake(`${name} cannot be tolerated`, didYouMean(name, KEYWORDS));
}

export function describeTolerance(only: Tolerance | undefined): string {
  if (!only) return 'may break constraints';
  const kinds = [...(only.keywords ?? []), ...(only.rule ? [`the CEL rule ${JSON.stringify(only.rule)}`] : [])];
  return `may break ${kinds.join(', ')}, at any depth`;
}

/** The kind of constraint that is broken, as `tolerate` names it. */
export function keywordOf({ keyword }: Violation): Keyword | undefined {
  // In a CRD, these two are flags on their bounds.
  const name = keyword === 'exclusiveMinimum' ? 'minimum' : keyword === 'exclusiveMaximum' ? 'maximum' : keyword;
  return KEYWORDS.find((each) => each === name);
}

/** Whether a `tolerate` at this path, with these options, accepts the violation. Only `object` tells which item is selected. */
export function excuses(path: PathPattern, only: Tolerance | undefined, violation: Violation, object?: Json): boolean {
  if (!covers(path, violation.path, object)) return false;
  if (!only) return path.length === violation.path.length;
  if (violation.rule) return namesOf(violation.rule).some((name) => name === only.rule);
  return only.keywords?.some((keyword) => keyword === keywordOf(violation)) ?? false;
}

/** What `tolerate` may call a CEL rule: its message, if it has one, and its text. */
export function namesOf({ rule, message }: ValidationRule): string[] {
  return (message ? [message, rule] : [rule]).map(oneLine);
}

/** Whether rules with different texts have this name. */
export function isSharedName(name: string, rules: readonly ValidationRule[]): boolean {
  return new Set(rules.filter((rule) => namesOf(rule).includes(name)).map(({ rule }) => oneLine(rule))).size > 1;
}

/** A name that means only this rule, among the rules of each version: its message if that will do, or else its text. */
export function ownNameOf(rule: ValidationRule, ...versions: (readonly ValidationRule[])[]): string {
  const name = namesOf(rule)[0]!;
  return versions.some((rules) => isSharedName(name, rules)) ? oneLine(rule.rule) : name;
}

/** The rules that can be broken at or below a path. A parent's rule can, through its `fieldPath`. */
export function celRulesAt(root: Shape, path: PathPattern): ValidationRule[] {
  const own = (shape: Shape | undefined): readonly ValidationRule[] =>
    shape?.keywords['x-kubernetes-validations'] ?? [];
  const below = (shape: Shape | undefined): ValidationRule[] =>
    shape ? [...own(shape), ...childShapes(shape).flatMap(([, child]) => below(child))] : [];
  const above = path.flatMap((_, depth) =>
    own(shapeAt(root, path.slice(0, depth))).filter(({ fieldPath }) =>
      covers(path.slice(depth), parseFieldPath(fieldPath)),
    ),
  );
  return [...above, ...below(shapeAt(root, path))];
}
