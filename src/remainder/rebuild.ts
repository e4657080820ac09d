import { fits } from '../schema/shape.js';
import { get, isList, isObject, put, type Json, type JsonObject, type Members } from '../values/value.js';
import { byKey, isKeyed } from './keyed-list.js';
import { groupBy } from './pairing.js';
import type { Change, Site } from './plan.js';

/** The value at a site once the chosen changes are made. */
export function rebuild(site: Site, chosen: ReadonlySet<Change | undefined>): Json | undefined {
  const { current, shape, segment } = site;
  if (site.set && chosen.has(site.set.change)) return site.set.value;

  // A missing struct is implied by what comes back under it. Anything else needs its own `create`.
  const implied = current === undefined && !chosen.has(site.create);
  if (implied && (site.isElement || site.create)) return undefined;
  const empty = isObject(segment) ? segment : shape.type === 'array' || isKeyed(shape) ? [] : {};
  const start = current === undefined ? empty : current;
  const value = isList(start)
    ? rebuildList(start, site, chosen)
    : isObject(start) && rebuildObject(start, site, chosen);
  if (!value || !fits(value, shape)) return current;

  const isWhole = (shape.keywords.required ?? []).every((key) => get(value, key) !== undefined);
  return implied && (Object.keys(value).length === 0 || !isWhole) ? undefined : value;
}

function rebuildObject(object: JsonObject, site: Site, chosen: ReadonlySet<Change | undefined>): JsonObject {
  const members: Members = { ...object };
  for (const [key, child] of site.children) {
    const value = typeof child.segment === 'string' ? rebuild(child, chosen) : undefined;
    if (value !== child.current) put(members, key, value);
  }
  return members;
}

function rebuildList(list: readonly Json[], site: Site, chosen: ReadonlySet<Change | undefined>): Json[] | undefined {
  const shown = site.byPosition ? new Map(list.map((item, index) => [String(index), item])) : byKey(list, site.shape);
  if (!shown) return undefined;
  const items = new Map(shown);
  for (const [id, child] of site.children) {
    const item = typeof child.segment === 'string' ? undefined : rebuild(child, chosen);
    if (item === undefined) items.delete(id);
    else items.set(id, item);
  }

  const order = [...new Set(site.order)];
  const visible = [...shown.keys()].filter((id) => items.has(id));
  const hidden = new Set([...items.keys()].filter((id) => !shown.has(id)));
  const sorted = chosen.has(site.sort) ? sortLike(visible, order) : visible;
  return placeHidden(sorted, hidden, order).map((id) => items.get(id)!);
}

/** Items that the saved order knows trade places to follow it. New ones stay where they are. */
function sortLike(ids: readonly string[], order: readonly string[]): string[] {
  const [present, known] = [new Set(ids), new Set(order)];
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
