import { formatField, valueAt, type FieldPath } from '../json/field.js';
import { canonicalJson } from '../json/text.js';
import { get, isList, isObject, typeOf, type Json, type JsonObject } from '../json/value.js';
import type { Conforming } from './conform.js';
import { findBreaches, type Strictness } from './constraints.js';
import type { JSONSchemaProps } from './crd.js';
import { enforcedFormat } from './formats/formats.js';
import { embeddedFaults, metadataFaults } from './metadata.js';
import { isInteger } from './numbers.js';
import { fits, shapeOf, type Shape } from './shape.js';
import { formatKeyedField, type Violation } from './violation.js';

export type { Violation };

/** After one of these, the apiserver runs no CEL rules. */
const BLOCKS_RULES = new Set(['type', 'format', 'required', 'enum', 'maxLength', 'maxItems', 'maxProperties']);

const TYPE_WORDS: Partial<Record<Shape['type'], string>> = { 'int-or-string': 'integer or string', any: 'string' };

/**
 * Why the apiserver would refuse a pruned and defaulted object, apart from CEL rules. Subtrees that it shares with
 * `accepted`, under the same shape, are not looked at.
 */
export function findViolations(
  object: Json,
  shape: Shape,
  accepted?: Conforming,
): { violations: Violation[]; blocksRules: boolean } {
  const walk = new Walk(shape, 'whole', []);
  for (const [path, message] of metadataFaults(get(object, 'metadata'), false)) walk.report('metadata', message, path);
  walk.visit(object, shape, accepted?.value, accepted?.shape);
  return { violations: walk.violations, blocksRules: walk.blocksRules };
}

/**
 * The constraints that `value` breaks, of those that even a fragment of an object must keep. Whatever is still the
 * very same as in `before`, under the same shape, is not looked at. Types are not checked.
 */
export function findNewViolations(
  value: Json,
  shape: Shape,
  before: Json | undefined,
  beforeShape: Shape | undefined,
): Violation[] {
  const walk = new Walk(shape, 'fragment', []);
  walk.visit(value, shape, before, beforeShape);
  return walk.violations;
}

class Walk {
  readonly violations: Violation[] = [];
  blocksRules = false;
  /** About how many checks the apiserver would have run. Of branches that all fail, it reports the one with most. */
  checks = 0;

  constructor(
    private readonly root: Shape,
    private readonly strictness: Strictness,
    private readonly path: (string | number)[],
  ) {}

  visit(value: Json, shape: Shape, before?: Json, beforeShape?: Shape): void {
    if (value === before && shape === beforeShape) return;
    const whole = this.strictness === 'whole';
    if (!whole && !fits(value, shape)) return;
    if (whole) this.checks += countChecks(value, shape);
    if (whole && !hasType(value, shape)) {
      const expected = TYPE_WORDS[shape.type] ?? shape.type;
      const found =
        typeOf(value) === 'integer' && expected.startsWith('integer') ? 'a number past int64' : typeOf(value);
      this.report('type', `must be of type ${expected}, not ${found}`);
    }
    const breaches = findBreaches(value, shape, this.strictness);
    if (breaches)
      for (const { keyword, message, member } of breaches)
        this.report(keyword, message, member === undefined ? [] : [member]);
    if (value === null) return;
    if (whole || typeof value !== 'object') this.visitJunctors(value, shape.keywords);
    if (isList(value)) this.visitItems(value, shape, before, beforeShape);
    else if (isObject(value)) this.visitMembers(value, shape, before, beforeShape);
  }

  report(keyword: string, message: string, below: FieldPath = []): void {
    const path = [...this.path, ...below];
    const field =
      keyword === 'duplicate' || keyword === 'embedded' ? formatKeyedField(path, this.root) : formatField(path);
    this.violations.push({ field, message, path, keyword });
    this.blocksRules ||= BLOCKS_RULES.has(keyword);
  }

  private visitItems(list: readonly Json[], shape: Shape, before?: Json, beforeShape?: Shape): void {
    if (shape.type === 'array' && !shape.atomic && list.length > 1) this.findDuplicates(list, shape.listKeys);
    if (!shape.items) return;
    for (let index = 0; index < list.length; index++) {
      this.path.push(index);
      this.visit(list[index]!, shape.items, isList(before) ? before[index] : undefined, beforeShape?.items);
      this.path.pop();
    }
  }

  private visitMembers(object: JsonObject, shape: Shape, before?: Json, beforeShape?: Shape): void {
    const whole = this.strictness === 'whole';
    if (whole && shape.embedded && this.path.length) {
      for (const [path, message] of embeddedFaults(object)) {
        this.report('embedded', message, path);
        this.blocksRules ||= valueAt(object, path) === undefined;
      }
    }
    for (const key in object) {
      const member = object[key];
      if (member === undefined) continue;
      const field = shape.fields.get(key) ?? shape.values;
      if (field) {
        this.path.push(key);
        this.visit(member, field, get(before, key), beforeShape?.fields.get(key) ?? beforeShape?.values);
        this.path.pop();
      } else if (whole && shape.keywords.additionalProperties === false) {
        this.report('additionalProperties', `must not have the field ${key}`);
      }
    }
  }

  /** Each repeated item is reported once, where it first repeats. */
  private findDuplicates(list: readonly Json[], keys: readonly string[] | undefined): void {
    const counts = new Map<string, number>();
    for (const [index, item] of list.entries()) {
      if (keys && this.strictness === 'fragment' && keys.some((key) => get(item, key) === undefined)) continue;
      const identity = keys ? keys.map((key) => textOfKey(get(item, key))).join() : canonicalJson(item);
      const count = (counts.get(identity) ?? 0) + 1;
      counts.set(identity, count);
      if (count === 2)
        this.report('duplicate', `must not repeat ${keys ? `the ${keys.join(' and ')} of ` : ''}an earlier item`, [
          index,
        ]);
    }
  }

  private visitJunctors(value: Json, { allOf, anyOf, oneOf, not }: JSONSchemaProps): void {
    if (!allOf && !anyOf && !oneOf && !not) return;
    const attempt = (branch: JSONSchemaProps): Walk => {
      const walk = new Walk(this.root, 'whole', this.path);
      walk.visit(value, branchShape(branch));
      return walk;
    };
    const adopt = (walk: Walk): void => {
      this.violations.push(...walk.violations);
      this.blocksRules ||= walk.blocksRules;
      this.checks += walk.checks;
    };
    allOf?.map(attempt).forEach(adopt);
    for (const [keyword, branches] of [
      ['anyOf', anyOf],
      ['oneOf', oneOf],
    ] as const) {
      if (!branches?.length) continue;
      const attempts = branches.map(attempt);
      const matching = attempts.filter((walk) => !walk.violations.length);
      if (matching.length === 1 || (matching.length && keyword === 'anyOf')) {
        adopt(matching[0]!);
        continue;
      }
      const count = keyword === 'anyOf' ? 'at least' : 'exactly';
      this.report(keyword, `must match ${count} one schema of ${keyword}, and matches ${matching.length || 'none'}`);
      if (!matching.length) adopt(attempts.sort((a, b) => b.checks - a.checks)[0]!);
    }
    if (not && !attempt(not).violations.length) this.report('not', 'must not match the schema of not');
  }
}

function countChecks(value: Json, { keywords }: Shape): number {
  if (value === null) return 1;
  if (typeof value === 'string') return enforcedFormat(keywords.format) ? 8 : 5;
  return typeof value === 'boolean' ? 4 : isObject(value) ? 5 : 6;
}

const branchShapes = new WeakMap<JSONSchemaProps, Shape>();

function branchShape(branch: JSONSchemaProps): Shape {
  if (!branchShapes.has(branch)) branchShapes.set(branch, shapeOf(branch));
  return branchShapes.get(branch)!;
}

/** The apiserver's type check. A format changes it: text and lists pass for any type but a number's, and nothing else passes for no type. */
function hasType(value: Json, shape: Shape): boolean {
  const { type } = shape;
  if (value === null) return shape.nullable || type === 'any';
  if (type === 'integer' || type === 'int-or-string')
    return isInteger(value) || (type !== 'integer' && typeof value === 'string');
  if (type === 'number' || !enforcedFormat(shape.keywords.format)) return fits(value, shape);
  return typeof value === 'string' || isList(value) || (type !== 'any' && fits(value, shape));
}

function textOfKey(value: Json | undefined): string {
  return value === undefined ? '' : canonicalJson(value);
}
