// The fields of a schema, down to the next list or map.
import type { JSONSchemaProps } from '../../schema/crd.js';

export interface Field {
  /** From the enclosing list item, map value or object. */
  readonly path: readonly string[];
  readonly schema: JSONSchemaProps;
}

/** A field that both versions have. */
export interface Kept extends Field {
  readonly before: JSONSchemaProps;
}

export interface Move {
  readonly from: Field;
  readonly to: Field;
  readonly why: string;
}

export function isStruct(schema: JSONSchemaProps | undefined): boolean {
  for (const _name in schema?.properties) return true;
  return false;
}

export function isFreeForm(schema: JSONSchemaProps): boolean {
  return schema['x-kubernetes-preserve-unknown-fields'] === true;
}

/** An object with declared fields, or one that has none yet. */
export function isRecord(schema: JSONSchemaProps): boolean {
  return isStruct(schema) || (schema.type === 'object' && !schema.additionalProperties && !isFreeForm(schema));
}

export function valuesOf({ additionalProperties }: JSONSchemaProps): JSONSchemaProps | undefined {
  return typeof additionalProperties === 'object' ? additionalProperties : undefined;
}

export function typeOfSchema(schema: JSONSchemaProps): string {
  return schema['x-kubernetes-int-or-string'] ? 'int-or-string' : (schema.type ?? 'any');
}

function subfieldsOf({ path, schema }: Field): Field[] {
  return Object.entries(schema.properties ?? {}).map(([key, child]) => ({ path: [...path, key], schema: child }));
}

export function withDescendants(field: Field): Field[] {
  return [field, ...subfieldsOf(field).flatMap(withDescendants)];
}

export function pathKeyOf(path: readonly string[]): string {
  return JSON.stringify(path);
}

/** From the empty path to the path itself. */
export function prefixesOf(path: readonly string[]): (readonly string[])[] {
  return [[], ...path.map((_, index) => path.slice(0, index + 1))];
}

/** The fields that rules have taken, each with its contents. */
export class TakenFields {
  readonly #fields = new Set<string>();
  readonly #parents = new Set<string>();

  add({ path }: Field): void {
    this.#fields.add(pathKeyOf(path));
    for (const prefix of prefixesOf(path)) this.#parents.add(pathKeyOf(prefix));
  }

  /** Whether the field is taken, itself or with a parent. */
  has({ path }: Field): boolean {
    return prefixesOf(path).some((prefix) => this.#fields.has(pathKeyOf(prefix)));
  }

  /** Whether the field, or any part of it, is taken. */
  overlaps(field: Field): boolean {
    return this.#parents.has(pathKeyOf(field.path)) || this.has(field);
  }

  /** The outermost parts of these fields that are left. */
  restOf(fields: readonly Field[]): Field[] {
    return fields.flatMap((field) => {
      if (this.has(field)) return [];
      return this.overlaps(field) ? this.restOf(subfieldsOf(field)) : field;
    });
  }
}
