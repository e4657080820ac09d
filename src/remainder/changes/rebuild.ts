import { fits } from '../../schema/shape.js';
import { get, isObject, put, type Json, type JsonObject, type Members } from '../../json/value.js';
import { groupBy } from '../lists/pairing.js';
import { holdsList, itemsOf, keysAt, type Change, type RestoreNode } from './node.js';

/** The changes to make. */
export interface Selection {
  readonly changes: ReadonlySet<Change | undefined>;
  /** Also put back what the schema has no place for. */
  readonly ignoresSchema?: boolean;
}

/** The object once these changes are made, as far as its schema has a place for them. */
export function withChanges(root: RestoreNode, changes: Iterable<Change>): JsonObject {
  return rebuild(root, { changes: new Set(changes) }) as JsonObject;
}

/** The object once these changes are made, with unknown fields and wrong types too. */
export function withChangesAsSaved(root: RestoreNode, changes: Iterable<Change>): JsonObject {
  return rebuild(root, { changes: new Set(changes), ignoresSchema: true }) as JsonObject;
}

/** The value at a node once the selected changes are made. */
export function rebuild(node: RestoreNode, selection: Selection): Json | undefined {
  const { current, shape, set } = node;
  const unchanged = current === undefined ? node.defaultValue : current;
  if (!node.isAllowed && !selection.ignoresSchema) return unchanged;
  if (set && selection.changes.has(set.change)) return selection.ignoresSchema ? set.saved : set.value;

  // A missing struct is implied by what comes back under it. Anything else needs its own `create`.
  const isImplied = current === undefined && !selection.changes.has(node.create);
  if (isImplied && (node.isElement || node.create)) return unchanged;
  if (current != null && typeof current !== 'object') return current;

  const value = holdsList(node) && !isObject(current) ? rebuildList(node, selection) : rebuildObject(node, selection);
  if (!value || !fits(value, shape)) return unchanged;
  // Apply leaves `null` where it empties a nullable parent, so hidden fields come back under one.
  if (current === null) return Object.keys(value).length > 0 ? value : null;
  if (!isImplied) return value;
  const hasRequiredFields = (shape.keywords.required ?? []).every((key) => get(value, key) !== undefined);
  // A value that has to be carried implies its parent too, so that deleting the parent contradicts it.
  const isEmpty =
    Object.keys(value).length === 0 &&
    (selection.ignoresSchema || !rebuild(node, { ...selection, ignoresSchema: true }));
  return !isEmpty && hasRequiredFields ? value : unchanged;
}

function rebuildObject(node: RestoreNode, selection: Selection): JsonObject {
  const members: Members = { ...(isObject(node.current) ? node.current : keysAt(node)) };
  for (const [key, child] of node.children) {
    if (typeof child.segment !== 'string') continue;
    const value = rebuild(child, selection);
    if (value !== child.current) put(members, key, value);
  }
  return members;
}

function rebuildList(node: RestoreNode, selection: Selection): Json[] | undefined {
  const shown = itemsOf(node);
  if (!shown) return undefined;
  const items = new Map(shown);
  for (const [id, child] of node.children) {
    if (typeof child.segment === 'string') continue;
    const item = rebuild(child, selection);
    if (item === undefined) items.delete(id);
    else items.set(id, item);
  }

  const isAsShown = items.size === shown.size && [...shown.keys()].every((id) => items.has(id));
  if (isAsShown && !selection.changes.has(node.sort)) return [...items.values()];

  const order = [...new Set(node.order)];
  const visible = [...shown.keys()].filter((id) => items.has(id));
  const hidden = new Set([...items.keys()].filter((id) => !shown.has(id)));
  const sorted = selection.changes.has(node.sort) ? sortLike(visible, order) : visible;
  return placeHidden(sorted, hidden, order).map((id) => items.get(id)!);
}

/** Items that the saved order knows trade places to follow it. New ones stay where they are. */
function sortLike(ids: readonly string[], order: readonly string[]): string[] {
  const present = new Set(ids);
  const known = new Set(order);
  const queue = order.filter((id) => present.has(id)).reverse();
  return ids.map((id) => (known.has(id) ? queue.pop()! : id));
}

/** A hidden item returns first if it was first, else after its predecessor, else before its nearest successor, else last. */
function placeHidden(visible: readonly string[], hidden: ReadonlySet<string>, order: readonly string[]): string[] {
  const present = new Set(visible);
  const anchors = new Map<string, string>();
  let anchor = 'last';
  for (const id of order.toReversed()) {
    if (present.has(id)) anchor = `before ${id}`;
    else anchors.set(id, anchor);
  }
  let follows: string | undefined = 'first';
  for (const id of order) {
    if (!hidden.has(id)) follows = present.has(id) ? `after ${id}` : undefined;
    else if (follows) anchors.set(id, follows);
  }

  const returning = [...new Set([...order.filter((id) => hidden.has(id)), ...hidden])];
  const groups = groupBy(returning, (id) => [anchors.get(id) ?? 'last']);
  const at = (place: string): string[] => groups.get(place) ?? [];
  return [...at('first'), ...visible.flatMap((id) => [...at(`before ${id}`), id, ...at(`after ${id}`)]), ...at('last')];
}
