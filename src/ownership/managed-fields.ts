import { byKey, fieldShape } from '../schema/keyed-list.js';
import { itemShape, type Shape } from '../schema/shape.js';
import type { FieldPath } from '../json/field.js';
import { canonicalJson, parseJson } from '../json/text.js';
import { get, isList, isObject, mapMembers, type Json, type JsonObject } from '../json/value.js';

/** One record of an object's `metadata.managedFields`. */
export type ManagedFields = {
  readonly manager?: string;
  readonly operation?: string;
  readonly subresource?: string;
  readonly apiVersion?: string;
  readonly time?: string;
  readonly fieldsV1?: JsonObject;
};

// A manager's `fieldsV1` is a tree of `f:name` for a field, `k:{…}` for a list-map item and `v:…` for a set's item.
// It owns each node that has no children, and each that has the child `.`.

/** The keys from the root of a `fieldsV1` down to one node. */
export type SetPath = readonly string[];

/** Something in an object that a manager can own. */
export interface OwnableNode {
  readonly path: SetPath;
  /** The same place, by list indexes. */
  readonly field: FieldPath;
  readonly value: Json;
  readonly leaf: boolean;
  /** A non-empty struct or list that the schema declares. An apply owns its contents, but not the node itself. */
  readonly implied: boolean;
}

export function isListKey(path: SetPath): boolean {
  const [item = '', field = ''] = path.slice(-2);
  return item.startsWith('k:') && get(parseJson(item.slice(2)), field.slice(2)) !== undefined;
}

export function pathsOf(fields: JsonObject, path: SetPath = []): SetPath[] {
  const children = Object.keys(fields);
  if (children.length === 0) return path.length > 0 ? [path] : [];
  return children.flatMap((key) => (key === '.' ? [path] : pathsOf(fields[key] as JsonObject, [...path, key])));
}

export function toFieldsV1(paths: readonly SetPath[]): JsonObject {
  type Tree = { [key: string]: Tree };
  const root: Tree = {};
  for (const path of paths) {
    let node = root;
    for (const key of [...path, '.']) node = node[key] ??= {};
  }
  // A node without children is owned anyway, so it has no `.`.
  const tidy = (node: JsonObject): JsonObject =>
    Object.keys(node).length === 1 && '.' in node ? {} : mapMembers(node, (child) => tidy(child as JsonObject));
  return tidy(root);
}

/** Every node of an object as field management sees it, by an id that does not depend on the order of list items. */
export function nodesOf(root: Json, rootShape: Shape): Map<string, OwnableNode> {
  const nodes = new Map<string, OwnableNode>();
  const walk = (value: Json, shape: Shape, path: SetPath, field: FieldPath, declared: boolean): void => {
    const members = isObject(value) && !shape.atomic ? Object.keys(value) : undefined;
    const items = isList(value) ? byKey(value, shape) : undefined;
    const leaf = !members && !items;
    const implied = declared && Boolean(members?.length || items?.size);
    if (path.length > 0) nodes.set(JSON.stringify(path), { path, field, value, leaf, implied });

    for (const key of members ?? []) {
      walk(get(value, key)!, fieldShape(shape, key), [...path, `f:${key}`], [...field, key], shape.fields.has(key));
    }
    // A set's item is owned as a whole.
    const shapeOfItem = shape.listKeys ? itemShape(shape) : { ...itemShape(shape), atomic: true };
    for (const [index, [id, item]] of [...(items ?? [])].entries()) {
      const key = shape.listKeys ? `k:${id}` : `v:${canonicalJson(item)}`;
      walk(item, shapeOfItem, [...path, key], [...field, index], false);
    }
  };
  walk(root, rootShape, [], [], true);
  return nodes;
}
