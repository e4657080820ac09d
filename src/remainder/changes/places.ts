// Finds the node that one segment of an entry's path leads to, and makes it on first use.
import { conform } from '../../schema/conform.js';
import { ANY, itemShape, memberShape } from '../../schema/shape.js';
import type { FieldPath } from '../../json/field.js';
import { canonicalJson } from '../../json/text.js';
import { equal, get, isList, isObject, type Json } from '../../json/value.js';
import type { Segment } from '../entry.js';
import { isKeyed, keyedLike, seedOf, segmentOf } from '../../schema/keyed-list.js';
import { fieldOf, itemsOf, nodeAt, type RestoreNode } from './node.js';

/** Whether the converted object may show this field, which its schema lacks. */
export type UnknownFieldTest = (field: FieldPath) => boolean;

/** `undefined` if the parent is of a type that has no such child. */
export function childNode(
  parent: RestoreNode,
  segment: Segment,
  allowsUnknown: UnknownFieldTest,
): RestoreNode | undefined {
  return typeof segment === 'string' ? memberNode(parent, segment, allowsUnknown) : keyedItemNode(parent, segment);
}

function memberNode(parent: RestoreNode, key: string, allowsUnknown: UnknownFieldTest): RestoreNode | undefined {
  const { shape, current, children } = parent;
  if ((shape.type !== 'object' && shape.type !== 'any') || isList(current) || parent.byPosition) return undefined;
  const existing = children.get(key);
  if (existing) return existing;

  const known = memberShape(shape, key);
  const isUnknown = parent.isUnknown || !known;
  return nodeAt(parent, {
    id: key,
    segment: key,
    shape: known ?? ANY,
    current: get(current, key),
    isElement: !isUnknown && !shape.fields.has(key),
    isUnknown,
    isAllowed: parent.isAllowed && (known !== undefined || allowsUnknown([...fieldOf(parent), key])),
  });
}

function keyedItemNode(parent: RestoreNode, segment: Segment): RestoreNode | undefined {
  if ((parent.shape.type !== 'array' && parent.shape.type !== 'any') || parent.byPosition) return undefined;
  if (parent.current != null && !isList(parent.current)) return undefined;
  if (!isKeyed(parent.shape)) parent.shape = keyedLike(segment, parent.shape);
  const id = canonicalJson(segment);
  const existing = parent.children.get(id);
  if (existing) return existing;

  const seed = conform(seedOf(segment), itemShape(parent.shape));
  if (seed === undefined || !equal(segmentOf(seed, parent.shape), segment)) return undefined;
  const items = itemsOf(parent);
  return items && itemNode(parent, id, items.get(id), segment);
}

export function itemNode(list: RestoreNode, id: string, current: Json | undefined, segment?: Segment): RestoreNode {
  const { isUnknown, isAllowed } = list;
  return nodeAt(list, { id, segment, shape: itemShape(list.shape), current, isElement: true, isUnknown, isAllowed });
}

/** No entry may turn a keyed item into another. That could repeat a key, which breaks field management. */
export function keepsKeys({ parent, segment }: RestoreNode, value: Json | undefined): boolean {
  if (typeof segment === 'string') {
    const key = get(parent?.segment, segment);
    return key === undefined || equal(value, key);
  }
  if (value === undefined || segment === undefined) return true;
  if (!isObject(segment)) return equal(value, segment[0]);
  return Object.entries(segment).every(([name, key]) => equal(get(value, name) ?? key, key));
}
