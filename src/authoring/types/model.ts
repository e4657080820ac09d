/** Finds the interfaces that a CRD's versions need, walking all versions side by side. */
import type { Crd, JSONSchemaProps } from '../../schema/crd.js';
import { stringifyJson } from '../../json/text.js';
import { isNumeric, type Json } from '../../json/value.js';
import { literal, singular } from './text.js';

export interface Interface {
  readonly id: number;
  readonly members: readonly Member[];
  /** Undeclared fields are kept. */
  readonly open: boolean;
  readonly crd: Crd;
  /** The fields that lead to its shallowest use, with lists and maps in the singular. */
  path: readonly string[];
  readonly versions: Set<string>;
}

export interface Member {
  readonly name: string;
  readonly required: boolean;
  readonly type: Type;
  readonly description?: string | undefined;
  readonly default?: Json | undefined;
}

/** A type's text, once the interfaces have names. */
export type Type = (nameOf: (target: Interface) => string) => string;

/** The interfaces made so far, by their text. */
export type InterfacePool = Map<string, Interface>;

/** One place in the object, in each version that has it. */
type Place = ReadonlyMap<string, JSONSchemaProps>;

const TEXT: JSONSchemaProps = { type: 'string' };
const TEXT_MAP: JSONSchemaProps = { type: 'object', additionalProperties: TEXT };
const METADATA: JSONSchemaProps = {
  type: 'object',
  properties: { name: TEXT, namespace: TEXT, labels: TEXT_MAP, annotations: TEXT_MAP },
};

/** The interface of each version's whole object. */
export function modelVersions(crd: Crd, pool: InterfacePool): Map<string, Interface> {
  function typesAt(place: Place, path: readonly string[]): Map<string, Type> {
    if (!place.size) return new Map();
    const interfaces = interfacesAt(place, path);
    const one = path.with(-1, singular(path.at(-1)!));
    const items = typesAt(narrow(place, itemsOf), one);
    const values = typesAt(narrow(place, valuesOf), one);
    const bare = (schema: JSONSchemaProps, version: string): Type => {
      const target = interfaces.get(version);
      const item = items.get(version);
      const value = values.get(version);
      if (target) return (nameOf) => nameOf(target);
      if (item) return (nameOf) => listOf(item(nameOf));
      return value ? (nameOf) => `{ [key: string]: ${value(nameOf)} }` : () => leafType(schema);
    };
    return narrow(place, (schema, version): Type => {
      const type = bare(schema, version);
      return schema.nullable && (schema.type || isIntOrString(schema)) ? (nameOf) => `${type(nameOf)} | null` : type;
    });
  }

  function interfacesAt(place: Place, path: readonly string[]): Map<string, Interface> {
    const objects = narrow(place, (schema) => asObject(schema, !path.length));
    const fields = narrow(objects, ({ properties = {} }) => new Map(Object.entries(properties)));
    const names = new Set([...fields.values()].flatMap((own) => [...own.keys()]));
    const child = (name: string): Place => narrow(fields, (own) => own.get(name));
    const types = new Map([...names].map((name) => [name, typesAt(child(name), [...path, name])]));
    const here: InterfacePool = new Map();

    return narrow(fields, (own, version) => {
      const schema = objects.get(version)!;
      const open = isOpen(schema);
      const members = [...own].map(([name, field]): Member => {
        const required = schema.required?.includes(name) ?? false;
        const type = types.get(name)!.get(version)!;
        return { name, required, type, description: field.description, default: field.default };
      });
      if (!open) members.push(...foreignMembers(schema, objects));

      // Versions share an interface whatever their descriptions. Different fields share one only if those match too.
      const code = stringifyJson([open, members.map((m) => [m.name, m.required, m.type(({ id }) => `#${id}`)])]);
      const text = code + stringifyJson(members.map((m) => [m.description ?? null, m.default ?? null]));
      const key = path.length ? text : `${crd.metadata.name} ${text}`;
      const found = here.get(code) ?? pool.get(key);
      const made = found ?? { id: pool.size, members, open, crd, path, versions: new Set() };
      if (!found) pool.set(key, made);
      here.set(code, made);
      if (path.length < made.path.length) made.path = path;
      made.versions.add(version);
      return made;
    });
  }

  return interfacesAt(new Map(crd.spec.versions.map((v) => [v.name, v.schema?.openAPIV3Schema ?? {}])), []);
}

/**
 * A step sees every field as optional, so `(o) => o` would pass for any conversion. So if each version has fields
 * that the other lacks, its type forbids the other's. If one has only gained fields, neither does, so a spread compiles.
 */
function foreignMembers(schema: JSONSchemaProps, place: Place): Member[] {
  const owners = new Map<string, string[]>();
  for (const [version, other] of place) {
    const foreign = Object.keys(other.properties ?? {}).filter((name) => !declares(schema, name));
    if (!foreign.length || !hasMore(schema, other)) continue;
    for (const name of foreign) owners.set(name, [...(owners.get(name) ?? []), version]);
  }
  return [...owners].map(([name, versions]) => ({
    name,
    required: false,
    type: () => 'never',
    description: `Not in this version. It belongs to ${versions.join(', ')}.`,
  }));
}

function declares(schema: JSONSchemaProps, name: string): boolean {
  return Object.hasOwn(schema.properties ?? {}, name);
}

/** Whether `a` declares a field, at any depth, that `b` does not. */
function hasMore(a: JSONSchemaProps, b: JSONSchemaProps): boolean {
  const fields = Object.entries(a.properties ?? {});
  return fields.some(([name, field]) => !declares(b, name) || hasMore(field, b.properties![name]!));
}

function narrow<A, B>(map: ReadonlyMap<string, A>, pick: (value: A, key: string) => B | undefined): Map<string, B> {
  const picked = [...map].map(([key, value]) => [key, pick(value, key)] as const);
  return new Map(picked.filter((entry): entry is readonly [string, B] => entry[1] !== undefined));
}

/** The apiserver keeps `apiVersion`, `kind` and `metadata` whatever a resource's schema says of them. */
function asObject(schema: JSONSchemaProps, isRoot: boolean): JSONSchemaProps | undefined {
  const { properties = {}, 'x-kubernetes-embedded-resource': embedded } = schema;
  if (!isRoot && !embedded) return Object.keys(properties).length ? schema : undefined;
  const metadata = { ...METADATA, 'x-kubernetes-preserve-unknown-fields': !isRoot };
  const standard = { apiVersion: TEXT, kind: TEXT, metadata };
  return { ...schema, properties: { ...standard, ...properties, ...standard } };
}

/** A list that preserves unknown fields does so in its items. */
function itemsOf(schema: JSONSchemaProps): JSONSchemaProps | undefined {
  const { items } = schema;
  return items && isOpen(schema) ? { ...items, 'x-kubernetes-preserve-unknown-fields': true } : items;
}

function valuesOf({ additionalProperties }: JSONSchemaProps): JSONSchemaProps | undefined {
  return typeof additionalProperties === 'object' ? additionalProperties : undefined;
}

function isOpen(schema: JSONSchemaProps): boolean {
  return schema['x-kubernetes-preserve-unknown-fields'] === true || schema.additionalProperties === true;
}

function isIntOrString(schema: JSONSchemaProps): boolean {
  return schema['x-kubernetes-int-or-string'] === true;
}

function listOf(item: string): string {
  return item.includes(' | ') ? `(${item})[]` : `${item}[]`;
}

function leafType(schema: JSONSchemaProps): string {
  const { type, format, minimum = -Infinity, maximum = Infinity } = schema;
  if (type === 'object') return isOpen(schema) ? '{ [field: string]: unknown }' : 'object';
  if (!type && !isIntOrString(schema)) return 'unknown';
  const listed = schema.enum?.filter((v) => typeof v === 'string' || typeof v === 'boolean' || isNumeric(v));
  if (listed?.length) return [...new Set(listed.map(literal))].join(' | ');
  if (type === 'string' || type === 'boolean') return type;
  const isSmall = format === 'int32' || (minimum >= Number.MIN_SAFE_INTEGER && maximum <= Number.MAX_SAFE_INTEGER);
  return `${isIntOrString(schema) ? 'string | ' : ''}${isSmall ? 'number' : 'number | bigint'}`;
}
