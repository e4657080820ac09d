import { byKey, fieldShape, isKeyed, segmentOf } from '../../schema/keyed-list.js';
import { itemShape, type Shape } from '../../schema/shape.js';
import type { FieldPath } from '../../json/field.js';
import { canonicalJson, parseJson } from '../../json/text.js';
import { get, isList, isObject, keysOf, mapItems, mapMembers, type Json, type JsonObject } from '../../json/value.js';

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
  /** A declared struct or list with something in it. An apply owns the contents and not the thing itself. */
  readonly implied: boolean;
}

/** What to make of each part of an object. `undefined` leaves it out. */
export interface Treatment {
  readonly owned: (leaf: Json) => Json | undefined;
  /** An owned key of a list item. A key that is not owned stays, to tell which item it is. */
  readonly key?: (key: Json) => Json;
  /** Keeps what the manager does not own. */
  readonly keepOthers?: boolean;
  /** Leaves out the objects, lists and items that it owns as such. */
  readonly dropContainers?: boolean;
}

export function isListKey(path: SetPath): boolean {
  const [item, field = ''] = path.slice(-2);
  return Boolean(item?.startsWith('k:')) && get(parseJson(item!.slice(2)), field.slice(2)) !== undefined;
}

export function pathsOf(fields: JsonObject, path: SetPath = []): SetPath[] {
  const children = Object.keys(fields);
  if (children.length === 0) return path.length > 0 ? [path] : [];
  return children.flatMap((key) => (key === '.' ? [path] : pathsOf(fields[key] as JsonObject, [...path, key])));
}

export function toFieldsV1(paths: readonly SetPath[]): JsonObject {
  type Tree = { [key: string]: Tree };
  const root: Tree = {};
  for (const path of paths) path.reduce((node, key) => (node[key] ??= {}), root)['.'] = {};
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
    for (const [index, [id, item]] of [...(items ?? [])].entries()) {
      if (shape.listKeys) walk(item, itemShape(shape), [...path, `k:${id}`], [...field, index], false);
      else
        walk(
          item,
          { ...itemShape(shape), atomic: true },
          [...path, `v:${canonicalJson(item)}`],
          [...field, index],
          false,
        );
    }
  };
  walk(root, rootShape, [], [], true);
  return nodes;
}

/** The object, with what a manager owns of it treated in one way, and the rest in another. */
export function treat(root: JsonObject, rootFields: JsonObject, rootShape: Shape, how: Treatment): JsonObject {
  const other = (value: Json): Json | undefined => (how.keepOthers ? value : undefined);

  function walk(value: Json, fields: Json | undefined, shape: Shape, keys: readonly string[] = []): Json | undefined {
    if (!isObject(fields)) return other(value);
    const children = Object.keys(fields).filter((key) => key !== '.');
    const granular = isList(value) ? isKeyed(shape) || children.length > 0 : isObject(value) && !shape.atomic;
    if (!granular) return how.owned(value);
    if (how.dropContainers && value !== root && (children.length === 0 || '.' in fields)) return undefined;
    if (isList(value)) return walkList(value, fields, children, shape);
    return mapMembers(value as JsonObject, (member, key) => {
      const below = get(fields, `f:${key}`);
      if (!keys.includes(key)) return walk(member, below, fieldShape(shape, key));
      return below && how.key ? how.key(member) : member;
    });
  }

  // The set says how items are told apart, which matters when the CRD no longer has its version's schema.
  function walkList(list: readonly Json[], fields: JsonObject, children: readonly string[], shape: Shape): Json {
    const ids = children.map((child) => parseJson(child.slice(2)));
    const owned = new Map(ids.map((id, index) => [canonicalJson(id), fields[children[index]!]]));
    if (!children[0]?.startsWith('k:')) {
      return mapItems(list, (item) => (owned.has(canonicalJson(item)) ? how.owned(item) : other(item)));
    }
    const keys = keysOf(ids);
    return mapItems(list, (item) => {
      const id = canonicalJson(segmentOf(item, { ...shape, listKeys: keys }));
      return walk(item, owned.get(id), itemShape(shape), keys);
    });
  }

  return walk(root, rootFields, rootShape) as JsonObject;
}
