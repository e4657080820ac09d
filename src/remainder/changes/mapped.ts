// Tells which saved values the steps can map by themselves. Saving marks those as `shadowed`: only other fields kept
// them from showing. So if restoring finds such a value with no mark, the steps or the schemas have changed since.
import { bodyOf } from '../../steps/body.js';
import type { RoundTrip } from '../../steps/runner.js';
import { equal, isList, put, type Json, type JsonObject, type Members } from '../../json/value.js';
import { holdsList, isHiddenItem, itemsOf, keysAt, NodeReader, type Change, type RestoreNode } from './node.js';
import { rebuild } from './rebuild.js';

/** Of the members of a union, each round finds one. */
const MAX_ROUNDS = 16;

/**
 * The changes whose value survives a round trip when no visible field is around it. `undefined` if the steps refuse
 * those values.
 */
export function findMappedBySteps(
  root: RestoreNode,
  changes: readonly Change[],
  trip: RoundTrip,
): Set<Change> | undefined {
  const remaining = new Set(changes.filter(({ kind }) => kind === 'set' || kind === 'create'));
  const mapped = new Set<Change>();
  for (let round = 0; round < MAX_ROUNDS && remaining.size > 0; round++) {
    const alone = bodyOf((onlySavedValues(root, remaining) ?? {}) as JsonObject);
    const returned = readRoundTrip(alone, trip);
    if (!returned) return round === 0 ? undefined : mapped;
    const found = [...remaining].filter((change) => survives(change, returned));
    if (found.length === 0) break;
    for (const change of found) {
      mapped.add(change);
      remaining.delete(change);
    }
  }
  return mapped;
}

/** What becomes of an object of the target version on its way to the source version and back. */
export function readRoundTrip(object: JsonObject, { toSource, toTarget }: RoundTrip): NodeReader | undefined {
  const source = toSource.convert(object);
  const returned = source && toTarget.convert(source);
  return returned && new NodeReader(returned);
}

/** Whether the round trip gave something else at the node than the converted object has. */
export function differsAt(node: RestoreNode, returned: NodeReader): boolean {
  if (!isHiddenItem(node) || !node.parent?.byPosition) return !equal(returned.valueAt(node), node.current);
  // An item of an atomic list has no key to be looked up by.
  const list = returned.valueAt(node.parent);
  return isList(list) && list.length > (itemsOf(node.parent)?.size ?? 0);
}

function survives({ node, origin }: Change, returned: NodeReader): boolean {
  if (isHiddenItem(node)) return differsAt(node, returned);
  if (returned.valueAt(node) === undefined) return false;
  // An entry with `over` may be a mere spelling, which comes back as the value that it replaces.
  return origin.over === undefined || differsAt(node, returned);
}

/** Builds a value with only what these changes bring, and their parents. `undefined` if they bring nothing here. */
function onlySavedValues(node: RestoreNode, changes: ReadonlySet<Change>): Json | undefined {
  if (bringsValue(node, changes)) return rebuild(node, { changes });
  const children = [...node.children.values()];
  // Whether an item is hidden often depends on the items before it, so those stay.
  if (children.some((child) => isHiddenItem(child) && bringsValue(child, changes))) return rebuild(node, { changes });

  const parts = new Map<string, Json>();
  for (const child of children) {
    const part = onlySavedValues(child, changes);
    if (part !== undefined) parts.set(child.id, part);
  }
  if (parts.size === 0) return undefined;
  if (node.byPosition) return [...(itemsOf(node) ?? [])].map(([id, item]) => parts.get(id) ?? placeholderFor(item));
  if (holdsList(node)) return [...parts.values()];
  const members: Members = { ...keysAt(node) };
  for (const [key, part] of parts) put(members, key, part);
  return members;
}

function bringsValue({ set, create }: RestoreNode, changes: ReadonlySet<Change>): boolean {
  const change = set?.change ?? create;
  return change !== undefined && changes.has(change);
}

/** Keeps the other items of an atomic list at their indexes. */
function placeholderFor(item: Json): Json {
  if (item === null || typeof item !== 'object') return item;
  return isList(item) ? [] : {};
}
