// Compares the old and the new schema of one version, keyword by keyword. What it finds may break something: proof.ts
// then looks for the object that shows it.
import { applyDefaults } from '../../schema/defaults.js';
import { holdsType } from '../../schema/differences.js';
import { ANY, BARE, fits, itemShape, memberShape, shapeOf, type Shape, type ShapePool } from '../../schema/shape.js';
import type { JSONSchemaProps, ValidationRule } from '../../schema/crd.js';
import { EACH_ITEM, EACH_VALUE, type PathPattern } from '../../json/path.js';
import { equal, type Json } from '../../json/value.js';
import { show } from '../values.js';
import type { DiffCode } from './finding.js';
import { findRefusedDefault, findTighterKeywords } from './keywords.js';

export interface SchemaChange {
  readonly code: DiffCode;
  /** The node whose schema has changed. */
  readonly path: PathPattern;
  /** For `required` and `refused`: the member of that node. */
  readonly member?: string;
  readonly before: Shape;
  readonly after: Shape;
  readonly message: string;
  /** `alters` is an error as it stands. `rejects` is one with a proof. `disturbs` is a warning. */
  readonly effect: 'alters' | 'rejects' | 'disturbs';
  /** For `rejects`: whether this change alone refuses the node's value. `old` is the value that an update replaces. */
  readonly refuses?: (value: Json, old?: Json) => boolean;
  /** The new value of the keyword, if the message may have cut it short. */
  readonly detail?: Json;
  /** For `rule`: the new rule. */
  readonly rule?: ValidationRule;
}

const RESOURCE_FIELDS = ['apiVersion', 'kind', 'metadata'];
const TYPE_NAMES: Partial<Record<Shape['type'], string>> = { any: 'free-form' };

export function findSchemaChanges(oldSchema: JSONSchemaProps, newSchema: JSONSchemaProps): SchemaChange[] {
  const pool: ShapePool = new Map();
  return compare(shapeOf(withResourceFields(oldSchema), pool), shapeOf(withResourceFields(newSchema), pool), []);
}

/** Every object has these fields, whether or not its schema says so. Of the metadata, only the names can be limited. */
function withResourceFields(schema: JSONSchemaProps): JSONSchemaProps {
  const { properties = {} } = schema;
  const text = { type: 'string' };
  const { name = text, generateName = text } = properties.metadata?.properties ?? {};
  const metadata = { type: 'object', properties: { name, generateName } };
  const required = schema.required?.filter((key) => !RESOURCE_FIELDS.includes(key));
  return { ...schema, required, properties: { ...properties, apiVersion: text, kind: text, metadata } };
}

function compare(before: Shape, after: Shape, path: PathPattern): SchemaChange[] {
  if (before === after) return [];
  const place = { path, before, after };
  const changes: SchemaChange[] = [];
  if (before !== ANY && hasOtherDefault(before, after)) {
    const [was, is] = [before, after].map((shape) => (shape.default === undefined ? 'unset' : show(shape.default)));
    const message = `the default was ${was}, and is ${is} now`;
    changes.push({ ...place, code: 'default', effect: 'alters', message, detail: after.default });
  }
  if (!holdsType(after, before)) {
    const [was, is] = [before, after].map(({ type }) => TYPE_NAMES[type] ?? type);
    const refuses = (value: Json): boolean => value !== null && !fits(value, after);
    changes.push({ ...place, code: 'type', effect: 'rejects', message: `was ${was}, and is ${is} now`, refuses });
    // Only a narrower type leaves values that the other keywords could refuse.
    if (!holdsType(before, after)) return changes;
  }
  changes.push(...findTighterKeywords(before, after).map((change) => ({ ...place, ...change })));
  if (before.type === 'array')
    return [...changes, ...compare(itemShape(before), itemShape(after), [...path, EACH_ITEM])];
  if (!holdsMembers(before) || !holdsMembers(after)) return changes;
  // What was free-form and is an object now would have a finding for each of its new fields.
  const wasFreeForm = before.type !== after.type && before.type === 'any' && before.fields.size === 0;
  const fields = wasFreeForm ? [] : compareFields(before, after, path);
  return [...changes, ...fields, ...compareOtherKeys(before, after, path)];
}

function holdsMembers({ type }: Shape): boolean {
  return type === 'object' || type === 'any';
}

/** `{}` and `{a: 1}` are the same default if `a` defaults to 1. */
function hasOtherDefault(before: Shape, after: Shape): boolean {
  const filled = (shape: Shape): Json | undefined => shape.default && applyDefaults(shape.default, shape);
  return !equal(before.default, after.default) && !equal(filled(before), filled(after));
}

function removal(before: Shape, path: PathPattern): SchemaChange {
  const message = 'is removed, so the apiserver drops it from every object';
  return { code: 'field-removed', path, before, after: ANY, effect: 'alters', message };
}

function compareFields(before: Shape, after: Shape, path: PathPattern): SchemaChange[] {
  const keys = new Set([...before.fields.keys(), ...after.fields.keys(), ...(before.embedded ? RESOURCE_FIELDS : [])]);
  return [...keys].flatMap((key) => {
    const was = memberShape(before, key);
    const is = memberShape(after, key);
    if (!was) return findRefusedDefault(key, after).map((change) => ({ path, before, after, ...change }));
    return is ? compare(was, is, [...path, key]) : removal(was, [...path, key]);
  });
}

/** The members that neither schema declares by name. */
function compareOtherKeys(before: Shape, after: Shape, path: PathPattern): SchemaChange[] {
  const [was, is] = [before, after].map(shapeOfOtherKeys);
  if (!was) return [];
  const otherKeys = [...path, EACH_VALUE];
  if (before.values) return is ? compare(was, is, otherKeys) : [removal(was, otherKeys)];
  if (after.values) return compare(was, after.values, otherKeys);
  if (is === ANY || is === was) return [];
  const message = 'no longer preserves unknown fields, so the apiserver drops them from every object';
  return [{ code: 'pruning', path, before, after, effect: 'alters', message }];
}

/** `undefined` if the apiserver drops them. */
function shapeOfOtherKeys({ values, open, keywords }: Shape): Shape | undefined {
  if (values) return values;
  if (open) return ANY;
  return keywords.additionalProperties === true ? BARE : undefined;
}
