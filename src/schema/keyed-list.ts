import { ANY, itemShape, memberShape, type Shape } from './shape.js';
import { canonicalJson } from '../json/text.js';
import { get, isList, put, type Json, type JsonObject, type Members } from '../json/value.js';

/** A field's name, a list-map item's keys, or a set's item in a list of one. */
export type Segment = string | JsonObject | readonly [Json];

/** A list's items in order, each under the canonical text of its segment. */
export type KeyedItems = ReadonlyMap<string, Json>;

/** Whether field management tells the list's items apart: a list-map or a set. */
export function isKeyed(shape: Shape): boolean {
  return shape.listKeys !== undefined || shape.keywords['x-kubernetes-list-type'] === 'set';
}

export function segmentOf(item: Json, list: Shape): Segment {
  if (!list.listKeys) return [item];
  const keys: Members = {};
  for (const key of list.listKeys) put(keys, key, get(item, key) ?? memberShape(itemShape(list), key)?.default);
  return keys;
}

/** The smallest item that has this segment. */
export function seedOf(segment: Segment): Json {
  return isList(segment) ? segment[0] : segment;
}

/** `undefined` if the list is atomic, or has to be treated so because its keys repeat. */
export function byKey(list: readonly Json[], shape: Shape): KeyedItems | undefined {
  if (!isKeyed(shape)) return undefined;
  const items = new Map<string, Json>();
  for (const item of list) items.set(canonicalJson(segmentOf(item, shape)), item);
  return items.size === list.length ? items : undefined;
}

/** The shape of a list that was keyed when an entry was saved, and that the schema no longer describes so. */
export function keyedLike(segment: Segment, list: Shape): Shape {
  if (isList(segment)) return { ...list, keywords: { ...list.keywords, 'x-kubernetes-list-type': 'set' } };
  return { ...list, listKeys: Object.keys(segment) };
}

/** The shape of a member, known to the schema or not. */
export function fieldShape(shape: Shape, key: string): Shape {
  return memberShape(shape, key) ?? ANY;
}
