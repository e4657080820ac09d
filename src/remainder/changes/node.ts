import type { Shape } from '../../schema/shape.js';
import type { FieldPath } from '../../json/field.js';
import { get, isList, isObject, type Json, type JsonObject } from '../../json/value.js';
import type { Entry, Segment } from '../entry.js';
import { byKey, isKeyed } from '../../schema/keyed-list.js';

/** Something that restoring can do or leave undone, as a whole. */
export interface Change {
  /** `create` stands for a hidden object or list with all that is in it, and `sort` puts a list in its saved order. */
  readonly kind: 'set' | 'remove' | 'create' | 'sort';
  readonly node: RestoreNode;
  /** A sign that a client has written here since the entry was saved. It is no proof, so the change is still tried. */
  readonly edit: 'value-differs' | 'parent-missing' | undefined;
  /** The entry, nested edit or hidden item that proposes it. */
  readonly origin: Partial<Entry>;
  /** The `shadowed` mark of its origin, or of a `create` above it. */
  readonly shadowed: Entry['shadowed'];
  /** The annotations' entries that it is made of. */
  readonly entries: Set<Entry>;
}

/** A place in the converted object, with the changes that entries propose there. */
export interface RestoreNode {
  readonly parent: RestoreNode | undefined;
  /** Its key in the parent's `children`: a member's name, a keyed item's segment as text, or an index. */
  readonly id: string;
  /** Not set for the root, or for an item of an atomic list. */
  readonly segment: Segment | undefined;
  /** A list's item or a map's value. Unlike a struct, it is not implied by what lies under it. */
  readonly isElement: boolean;
  /** The schema lacks it, or one of its parents. */
  readonly isUnknown: boolean;
  /** Whether the converted object may show it. If not, what is restored here is carried on. */
  readonly isAllowed: boolean;
  readonly children: Map<string, RestoreNode>;
  shape: Shape;
  /** What is there before any change. */
  current: Json | undefined;
  /** A default that stays only if the saved object or list does not come back. `current` is then `undefined`. */
  defaultValue?: Json;
  /** `value` is the part of `saved` that the converted object may show. */
  set?: { readonly change: Change; readonly saved: Json | undefined; readonly value: Json | undefined } | undefined;
  create?: Change | undefined;
  sort?: Change;
  shadowed?: Entry['shadowed'];
  /** The ids of a list's items as they were saved. */
  order?: readonly string[];
  /** It is an atomic list, whose children go by index. */
  byPosition?: boolean;
  /** For an item of an atomic list: its index in the entry's `base`. */
  baseIndex?: number;
  /** The paths of the fields that name the atomic list's items. */
  nameFields?: readonly (readonly string[])[];
  /** An item that the atomic list showed when it was saved has been edited or removed. */
  hasEditedItems?: boolean;
  /** The cache of `itemsOf`. */
  items?: ReadonlyMap<string, Json> | 'repeated keys';
}

type Place = Pick<RestoreNode, 'id' | 'segment' | 'shape' | 'current' | 'isElement' | 'isUnknown' | 'isAllowed'>;

/** Makes a node, and adds it to its parent. The members are listed because V8 is slow to extend a spread copy. */
export function nodeAt(parent: RestoreNode | undefined, place: Place): RestoreNode {
  const { id, segment, shape, current, isElement, isUnknown, isAllowed } = place;
  const children = new Map<string, RestoreNode>();
  const shadowed = parent?.shadowed;
  const node = { parent, id, segment, shape, current, isElement, isUnknown, isAllowed, children, shadowed, set: undefined, create: undefined };
  parent?.children.set(id, node);
  return node;
}

export function rootNode(shape: Shape, current: Json): RestoreNode {
  return nodeAt(undefined, { id: '', segment: undefined, shape, current, isElement: false, isUnknown: false, isAllowed: true });
}

/** Whether the node holds a list, or would if it were not missing. */
export function holdsList({ current, shape, byPosition }: RestoreNode): boolean {
  return isList(current) || byPosition === true || shape.type === 'array' || isKeyed(shape);
}

/** The items that a list has now, by id. `undefined` if their keys repeat. */
export function itemsOf(node: RestoreNode): ReadonlyMap<string, Json> | undefined {
  node.items ??= indexItems(node, node.current) ?? 'repeated keys';
  return node.items === 'repeated keys' ? undefined : node.items;
}

function indexItems(
  { byPosition, shape }: RestoreNode,
  value: Json | undefined,
): ReadonlyMap<string, Json> | undefined {
  const list = isList(value) ? value : [];
  return byPosition ? new Map(list.map((item, index) => [String(index), item])) : byKey(list, shape);
}

/** Whether it is a list item that the other version does not show. */
export function isHiddenItem({ parent, current }: RestoreNode): boolean {
  return parent !== undefined && holdsList(parent) && current === undefined;
}

/** The least object that can stand at the node: for an item of a list-map, its keys. */
export function keysAt({ segment }: RestoreNode): JsonObject {
  return isObject(segment) ? segment : {};
}

/** The node's place as a schema knows it: every list index is 0. */
export function fieldOf({ parent, segment }: RestoreNode): FieldPath {
  return parent ? [...fieldOf(parent), typeof segment === 'string' ? segment : 0] : [];
}

export function changesUnder(node: RestoreNode, found: Set<Change> = new Set()): Set<Change> {
  for (const change of [node.set?.change, node.create, node.sort]) {
    if (change) found.add(change);
  }
  for (const child of node.children.values()) changesUnder(child, found);
  return found;
}

/** Reads another object at the places of the nodes. Each list is indexed once. */
export class NodeReader {
  readonly #object: Json | undefined;
  readonly #lists = new Map<RestoreNode, ReadonlyMap<string, Json> | undefined>();

  constructor(object: Json | undefined) {
    this.#object = object;
  }

  valueAt({ parent, id, segment }: RestoreNode): Json | undefined {
    if (!parent) return this.#object;
    if (typeof segment === 'string') return get(this.valueAt(parent), segment);
    if (!this.#lists.has(parent)) this.#lists.set(parent, indexItems(parent, this.valueAt(parent)));
    return this.#lists.get(parent)?.get(id);
  }
}
