import { conform } from '../schema/conform.js';
import { ANY, itemShape, memberShape, type Shape } from '../schema/shape.js';
import { canonicalJson } from '../values/json.js';
import { equal, get, isList, type Json } from '../values/value.js';
import { overOf, type Entry, type SavedItem, type Segment } from './entry.js';
import { byKey, isKeyed, keyedLike, seedOf, segmentOf, type KeyedItems } from './keyed-list.js';
import { findBaseItems } from './list-matching.js';

/** Something that restoring can do or leave undone, as a whole. */
export interface Change {
  /** An edit has probably been here. Such changes are tried last. */
  readonly suspect: boolean;
  readonly entries: Set<Entry>;
}

/** A place in the converted object, with the changes that entries propose there. */
export interface Site {
  shape: Shape;
  /** What is there before any change. */
  readonly current: Json | undefined;
  readonly segment?: Segment;
  /** A list's item or a map's value. Unlike a struct, it is not implied by what lies under it. */
  readonly isElement: boolean;
  /** The only value that it may take, if it is a key of a list-map's item. */
  readonly identity?: Json | undefined;
  /** By member name, by a keyed item's id, or by an atomic list's index. */
  readonly children: Map<string, Site>;
  set?: { readonly change: Change; readonly value: Json | undefined };
  create?: Change;
  /** All under it was saved, visible or not, because the way back had refused the object. */
  savedWhole?: boolean;
  /** The ids of a list's items as they were saved, and the change that puts the visible ones in that order. */
  order?: readonly string[];
  sort?: Change;
  byPosition?: boolean;
  /** `null` if their keys repeat. */
  items?: KeyedItems | null;
}

/** Where an entry is being applied. */
interface Scope {
  /** The annotation's entry, to which nested edits belong. */
  readonly entry: Entry;
  /** Fields that the schema lacks are restored too. */
  readonly open: boolean;
  /** The `create` above: a hidden subtree comes back whole or not at all. */
  readonly unit?: Change | undefined;
  readonly suspect?: boolean;
}

/** Entries laid over a converted object as changes, each of which can be switched off. What does not fit is left out. */
export class Plan {
  readonly root: Site;
  readonly changes: Change[] = [];

  /** `entries` come parents first. A schema that is not `live` may be out of date. */
  constructor(converted: Json, shape: Shape, entries: readonly Entry[], live: boolean) {
    this.root = siteOf(shape, converted, false);
    for (const entry of entries) this.#add(this.root, entry, { entry, open: entry.unknown === true && !live });
  }

  #add(start: Site, entry: Entry, outer: Scope): void {
    let site: Site | undefined = start;
    let { unit } = outer;
    let suspect = false;
    for (const segment of entry.path) {
      if (site.set) return;
      if (site.current === undefined && !site.create) {
        // An item that was deleted stays deleted.
        if (site.isElement) return;
        suspect = true;
      }
      site = typeof segment === 'string' ? memberSite(site, segment, outer.open) : itemSite(site, segment);
      if (!site) return;
      unit ??= site.create;
    }

    // These hash what is there, so no place is claimed twice. Only forged entries would.
    const setsLeaf = entry.absent === true || entry.value !== undefined;
    if ((setsLeaf || entry.items) && (site.set || site.byPosition || site.children.size > 0)) return;

    const scope = { ...outer, unit, suspect };
    if (setsLeaf) this.#set(site, entry, scope);
    else if (entry.items) this.#relist(site, entry, scope);
    else if (!entry.edits) this.#shape(site, entry, scope);
    else if (site.current !== undefined) for (const edit of entry.edits) this.#add(site, edit, scope);
  }

  #set(site: Site, { absent, value: saved, over }: Pick<Entry, 'absent' | 'value' | 'over'>, scope: Scope): void {
    const value = absent === true ? undefined : conform(saved!, site.shape, { keepUnknown: () => scope.open });
    if ((absent !== true && value === undefined) || !keepsIdentity(site, value)) return;
    site.set = { value, change: this.#propose(scope, over !== overOf(site.current)) };
  }

  #shape(site: Site, { path, create, order }: Entry, scope: Scope): void {
    if (create === true && path.length === 1) site.savedWhole = true;
    if (create === true && site.current === undefined) site.create ??= this.#propose(scope, false);
    if (!order) return;
    site.order = order.map(canonicalJson);
    if (order[0] && !isKeyed(site.shape)) site.shape = keyedLike(order[0], site.shape);
    site.sort = this.#propose({ ...scope, unit: scope.unit ?? site.create }, true);
  }

  #relist(site: Site, { items = [], base = [], key }: Entry, scope: Scope): void {
    const list = site.current === undefined && !site.isElement && site.shape.type === 'array' ? [] : site.current;
    if (!isList(list)) return;
    const places = findBaseItems(base, list, key);
    const childAt = (id: number | string): Site => {
      const child = siteOf(itemShape(site.shape), list[id as number], true);
      site.children.set(String(id), child);
      return child;
    };

    site.byPosition = true;
    site.order = items.map((item, index) => {
      if (typeof item !== 'number' && !('from' in item)) {
        this.#set(childAt(`hidden ${index}`), item, scope);
        return `hidden ${index}`;
      }
      const place = places[originOf(item)!];
      if (place !== undefined && typeof item !== 'number' && !site.children.has(String(place))) {
        const child = childAt(place);
        for (const edit of item.edits) this.#add(child, edit, scope);
      }
      return String(place ?? `gone ${index}`);
    });

    const origins = items.flatMap((item) => originOf(item) ?? []);
    const mentioned = new Set(origins);
    for (const [origin, place] of places.entries()) {
      if (place === undefined || mentioned.has(origin)) continue;
      childAt(place).set = { value: undefined, change: this.#propose(scope, false) };
    }
    if (origins.some((origin, index) => origin < (origins[index - 1] ?? 0))) site.sort = this.#propose(scope, true);
  }

  #propose({ entry, unit, suspect = false }: Scope, doubtful: boolean): Change {
    const change = unit ?? { suspect: suspect || doubtful, entries: new Set<Entry>() };
    if (!unit) this.changes.push(change);
    change.entries.add(entry);
    return change;
  }
}

function siteOf(shape: Shape, current: Json | undefined, isElement: boolean, segment?: Segment): Site {
  return { shape, current, isElement, segment, children: new Map() };
}

function memberSite(parent: Site, key: string, open: boolean): Site | undefined {
  const { shape: object, current, children } = parent;
  const shape = memberShape(object, key) ?? (open ? ANY : undefined);
  if (!shape || (object.type !== 'object' && object.type !== 'any') || isList(current)) return undefined;
  if (!children.has(key)) {
    const site = siteOf(shape, get(current, key), !object.fields.has(key), key);
    children.set(key, { ...site, identity: get(parent.segment, key) });
  }
  return children.get(key);
}

function itemSite(parent: Site, segment: Segment): Site | undefined {
  if ((parent.shape.type !== 'array' && parent.shape.type !== 'any') || parent.byPosition) return undefined;
  if (!isKeyed(parent.shape)) parent.shape = keyedLike(segment, parent.shape);
  const { shape: list, current = [], children } = parent;
  const id = canonicalJson(segment);
  if (children.has(id)) return children.get(id);

  const seed = conform(seedOf(segment), itemShape(list));
  if (seed === undefined || !isList(current) || !equal(segmentOf(seed, list), segment)) return undefined;
  if (parent.items === undefined) parent.items = byKey(current, list) ?? null;
  if (parent.items) children.set(id, siteOf(itemShape(list), parent.items.get(id), true, segment));
  return children.get(id);
}

/** No entry turns a keyed item into another, which could repeat a key and so break field management. */
function keepsIdentity({ segment, identity }: Site, value: Json | undefined): boolean {
  if (identity !== undefined) return equal(value, identity);
  if (value === undefined || segment === undefined || typeof segment === 'string') return true;
  if (isList(segment)) return equal(value, segment[0]);
  return Object.entries(segment).every(([key, name]) => equal(get(value, key) ?? name, name));
}

function originOf(item: SavedItem): number | undefined {
  return typeof item === 'number' ? item : 'from' in item ? item.from : undefined;
}
