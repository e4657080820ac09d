import { stringifyJson } from '../json/text.js';
import { isList, isObject, type Json } from '../json/value.js';
import type { Crd, JSONSchemaProps } from './crd.js';

const TYPES = ['object', 'array', 'string', 'integer', 'number', 'boolean'] as const;
export type ShapeType = (typeof TYPES)[number] | 'int-or-string' | 'any';

/**
 * A schema node in the form that walks over objects need. Nodes that differ only in their descriptions are one
 * Shape, so `===` tells that two versions agree on a whole subtree.
 */
export interface Shape {
  readonly type: ShapeType;
  readonly nullable: boolean;
  /** The declared members. */
  readonly fields: ReadonlyMap<string, Shape>;
  /** Every member of a map. */
  readonly values: Shape | undefined;
  readonly items: Shape | undefined;
  /** Undeclared members are kept. */
  readonly open: boolean;
  readonly embedded: boolean;
  readonly default: Json | undefined;
  /** Whether a default lies anywhere below this node. */
  readonly hasDefaults: boolean;
  /** Whether this node, or one below it, has CEL rules. */
  readonly hasRules: boolean;
  /** Field management owns this object or list as one leaf. */
  readonly atomic: boolean;
  /** The keys of a list-map. A list that has none and is not atomic is a set. */
  readonly listKeys: readonly string[] | undefined;
  /** The fields by which an `identify` rule tells the items of this atomic list apart. */
  readonly identifiedBy?: readonly (readonly string[])[];
  /** The node's own keywords, without its children and its prose. */
  readonly keywords: JSONSchemaProps;
}

/** The shapes made so far. Those that are to be compared come from one pool. */
export type ShapePool = Map<string, { readonly id: number; readonly shape: Shape }>;

const ANY_SCHEMA: JSONSchemaProps = { nullable: true, 'x-kubernetes-preserve-unknown-fields': true };

/** The shape of what no schema describes. */
export const ANY: Shape = intern(ANY_SCHEMA, new Map()).shape;

/** What `additionalProperties: true` holds: any value, but the apiserver empties each object in it. */
export const BARE: Shape = intern({ nullable: true }, new Map()).shape;

const TEXT_MAP = { type: 'object', additionalProperties: { type: 'string' } };

/** The part of an object's metadata that a conversion may change. */
export const METADATA: Shape = shapeOf({ type: 'object', properties: { labels: TEXT_MAP, annotations: TEXT_MAP } });

export function shapeOf(schema: JSONSchemaProps, pool: ShapePool = new Map()): Shape {
  return intern(schema, pool).shape;
}

/** The root shape of each version. */
export function shapesOf(crd: Crd): Map<string, Shape> {
  const pool: ShapePool = new Map();
  return new Map(crd.spec.versions.map((v) => [v.name, shapeOf(v.schema?.openAPIV3Schema ?? ANY_SCHEMA, pool)]));
}

function intern(schema: JSONSchemaProps, pool: ShapePool): { id: number; shape: Shape } {
  const { properties = {}, items, additionalProperties, ...own } = schema;
  const { description: _d, title: _t, example: _e, externalDocs: _x, ...rest } = own;
  const keywords = typeof additionalProperties === 'boolean' ? { ...rest, additionalProperties } : rest;
  const fields = Object.entries(properties).map(([name, field]) => [name, intern(field, pool)] as const);
  const open = schema['x-kubernetes-preserve-unknown-fields'] === true;
  // A list that preserves unknown fields does so in its items.
  const item = items && intern(open ? { ...items, 'x-kubernetes-preserve-unknown-fields': true } : items, pool);
  const value = typeof additionalProperties === 'object' ? intern(additionalProperties, pool) : undefined;

  const key = stringifyJson([keywords, fields.map(([name, { id }]) => [name, id]), item?.id, value?.id]);
  const known = pool.get(key);
  if (known) return known;

  const children = [item, value, ...fields.map(([, field]) => field)];
  const listType = schema['x-kubernetes-list-type'] ?? 'atomic';
  const shape: Shape = {
    // Our own copy of the word, which V8 compares by address.
    type: schema['x-kubernetes-int-or-string']
      ? 'int-or-string'
      : (TYPES.find((type) => type === schema.type) ?? 'any'),
    nullable: schema.nullable === true,
    fields: new Map(fields.map(([name, field]) => [name, field.shape])),
    values: value?.shape,
    items: item?.shape,
    open,
    embedded: schema['x-kubernetes-embedded-resource'] === true,
    default: schema.default ?? undefined,
    hasDefaults: children.some((child) => child && (child.shape.hasDefaults || child.shape.default !== undefined)),
    hasRules: schema['x-kubernetes-validations'] !== undefined || children.some((child) => child?.shape.hasRules),
    atomic: schema.type === 'array' ? listType === 'atomic' : schema['x-kubernetes-map-type'] === 'atomic',
    listKeys: listType === 'map' ? schema['x-kubernetes-list-map-keys'] : undefined,
    keywords,
  };
  const made = { id: pool.size, shape };
  pool.set(key, made);
  return made;
}

/** The shape of an object's member, or `undefined` if the apiserver would prune it. */
export function memberShape(shape: Shape, key: string): Shape | undefined {
  if (shape.embedded && key === 'metadata') return ANY;
  const declared = shape.fields.get(key) ?? shape.values;
  if (declared) return declared;
  if (shape.keywords.additionalProperties === true) return BARE;
  return shape.open || (shape.embedded && (key === 'apiVersion' || key === 'kind')) ? ANY : undefined;
}

export function itemShape(shape: Shape): Shape {
  return shape.items ?? (shape.open ? ANY : BARE);
}

/** Whether the value itself, whatever it holds, has the shape's type. */
export function fits(value: Json, shape: Shape): boolean {
  if (value === null) return shape.nullable;
  switch (shape.type) {
    case 'object':
      return isObject(value);
    case 'array':
      return isList(value);
    case 'string':
      return typeof value === 'string';
    case 'boolean':
      return typeof value === 'boolean';
    case 'number':
      return typeof value === 'number' || typeof value === 'bigint';
    case 'integer':
      return typeof value === 'bigint' || Number.isInteger(value);
    case 'int-or-string':
      return typeof value === 'string' || typeof value === 'bigint' || Number.isInteger(value);
    case 'any':
      return true;
  }
}
