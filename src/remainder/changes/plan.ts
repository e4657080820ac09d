import { conform } from '../../schema/conform.js';
import { memberShape, METADATA, type Shape } from '../../schema/shape.js';
import type { FieldPath } from '../../json/field.js';
import { canonicalJson } from '../../json/text.js';
import { equal, isList, isObject, type Json } from '../../json/value.js';
import { overOf, wasHidden, type Entry, type SavedItem } from '../entry.js';
import { isKeyed, keyedLike, segmentOf } from '../../schema/keyed-list.js';
import { findBaseItems } from '../lists/matching.js';
import { fieldOf, rootNode, type Change, type RestoreNode } from './node.js';
import { childNode, itemNode, keepsKeys } from './places.js';
import type { StepProbe } from './probe.js';

export interface PlanOptions {
  /** Whether the converted object may show a field of this entry that its schema lacks. By default it may not. */
  readonly allowsUnknown?: (entry: Entry, field: FieldPath) => boolean;
  /** Without one, every difference from what an entry expects counts as a client's edit. */
  readonly probe?: Pick<StepProbe, 'valueWithoutDefaults'> & Partial<StepProbe>;
}

/** What an entry, or one of its nested `edits`, takes over from the places above it. */
interface EntryScope {
  /** The annotation's entry. */
  readonly entry: Entry;
  /** The `create` above: a hidden subtree comes back whole or not at all. */
  readonly create?: Change | undefined;
  readonly isParentMissing?: boolean;
  /** A client has written the value that this is a part of. */
  readonly isInsideEdit?: boolean | undefined;
}

/** An item of an atomic list that is taken for deleted, though one of the list's new items may be it, edited. */
export interface DoubtfulItem {
  readonly list: RestoreNode;
  /** What was saved for it. */
  readonly edits: readonly Entry[];
}

/** Entries laid over an object as changes, each of which can be made or left out. */
export class Plan {
  readonly root: RestoreNode;
  readonly changes: Change[] = [];
  /** Entries that have no place in the object, though no client deleted it: the schema or the steps have changed. */
  readonly unplaced = new Set<Entry>();
  readonly doubtfulItems: DoubtfulItem[] = [];
  /** Whether some change has a field or a type that the converted object may not show. */
  hasValuesWithNoPlace = false;
  readonly #options: PlanOptions;
  /** What the probe has said of each missing element. */
  readonly #searched = new Map<RestoreNode, RestoreNode | 'deleted' | 'unplaced'>();

  /** `entries` come parents first. */
  constructor(object: Json, shape: Shape, entries: readonly Entry[], options: PlanOptions = {}) {
    this.root = rootNode(shape, object);
    this.#options = options;
    for (const entry of entries) {
      if (!isProtected(entry)) this.#add(this.root, entry, { entry });
    }
  }

  /** `part` is the annotation's entry, or one nested in it. */
  #add(start: RestoreNode, part: Entry, outer: EntryScope): void {
    const { entry } = outer;
    const allowsUnknown = (field: FieldPath): boolean => this.#allowsUnknown(entry, field);
    let node = start;
    let { create } = outer;
    let isParentMissing = false;
    for (let depth = 0; depth < part.path.length; depth++) {
      if (node.set) return;
      if (node.current === undefined && !node.create) isParentMissing = true;
      let child = childNode(node, part.path[depth]!, allowsUnknown);
      if (!child) this.unplaced.add(entry);
      const mustExist = depth < part.path.length - 1 || part.items !== undefined || part.edits !== undefined;
      if (child?.isElement && mustExist && child.current === undefined && !child.create) {
        child = this.#findMissing(node, child, entry);
      }
      if (!child) return;
      node = child;
      this.hasValuesWithNoPlace ||= !node.isAllowed;
      create ??= node.create;
    }

    // Skip a second entry for the same field: each costs a hash, so forged duplicates could burn CPU.
    const setsValue = part.absent === true || part.value !== undefined;
    if ((setsValue || part.items) && (node.set || node.byPosition || node.children.size > 0)) return;

    const scope = { entry, create, isParentMissing, isInsideEdit: outer.isInsideEdit };
    if (setsValue) this.#addValue(node, part, scope);
    else if (part.items) this.#addAtomicList(node, part, scope);
    else if (part.edits) for (const inner of part.edits) this.#add(node, inner, scope);
    else this.#addContainer(node, part, scope);
  }

  /** The element under its new name, if the steps have renamed it. One that a client deleted stays deleted. */
  #findMissing(collection: RestoreNode, element: RestoreNode, entry: Entry): RestoreNode | undefined {
    const found = this.#searched.get(element) ?? this.#askAbout(collection, element, entry);
    this.#searched.set(element, found);
    if (found === 'unplaced') this.unplaced.add(entry);
    return typeof found === 'string' ? undefined : found;
  }

  #askAbout(collection: RestoreNode, element: RestoreNode, entry: Entry): RestoreNode | 'deleted' | 'unplaced' {
    const { probe } = this.#options;
    if (collection.current === undefined) return this.#isUnmapped(collection) ? 'unplaced' : 'deleted';
    const segments = probe?.newSegmentsOf?.(collection, element.segment!, entry) ?? [];
    const candidates = segments.map((segment) => childNode(collection, segment, () => false));
    const renamed = candidates.find((candidate) => candidate?.current !== undefined);
    return renamed ?? (this.#isUnmapped(element) ? 'unplaced' : 'deleted');
  }

  /** Whether a node is missing for another reason than a deletion. Without the source, that is left for later. */
  #isUnmapped(node: RestoreNode): boolean {
    return node.isUnknown || (this.#options.probe?.isStillInSource?.(node) ?? true);
  }

  #addValue(node: RestoreNode, origin: Partial<Entry>, scope: EntryScope): void {
    const { absent, over } = origin;
    const saved = absent === true ? undefined : origin.value;
    if (!keepsKeys(node, saved)) return;
    const isEdited = over !== overOf(node.current) && over !== overOf(this.#valueWithoutDefaults(node));
    // The comparison with the source takes `null` for an empty parent, so it would not notice this edit.
    if (isEdited && saved === null && node.current !== null && typeof node.current === 'object') return;

    const hidesAllItems = this.#options.probe !== undefined && equal(node.current, []);
    if ((isEdited || hidesAllItems) && this.#addContents(node, origin, { ...scope, isInsideEdit: isEdited })) return;

    const keepUnknown = (path: FieldPath): boolean => this.#allowsUnknown(scope.entry, [...fieldOf(node), ...path]);
    const fitting = saved === undefined ? undefined : conform(saved, node.shape, { keepUnknown });
    this.hasValuesWithNoPlace ||= fitting !== saved;
    const value = saved !== undefined && fitting === undefined ? node.current : fitting;
    const change = this.#propose(saved === undefined ? 'remove' : 'set', node, origin, scope, isEdited);
    node.set = { change, saved, value };
  }

  /**
   * Inside atomic values and under `null`, an object or list that was wholly hidden is saved as one value. A client
   * may since have put something there, so its members and items have to be able to come back one by one.
   */
  #addContents(node: RestoreNode, { value, over, shadowed }: Partial<Entry>, scope: EntryScope): boolean {
    const contents = contentsOf(value, node);
    if (!contents || !wasHidden(over)) return false;
    node.shadowed = shadowed ?? node.shadowed;
    for (const part of contents) this.#add(node, part, scope);
    return true;
  }

  #addContainer(node: RestoreNode, entry: Entry, scope: EntryScope): void {
    const { create, order } = entry;
    if (create === true && node.children.size === 0 && !node.create) {
      node.shadowed = entry.shadowed ?? node.shadowed;
      if (node.current != null && !node.isElement && this.#valueWithoutDefaults(node) === undefined) {
        node.defaultValue = node.current;
        node.current = undefined;
      }
      if (node.current === undefined) node.create = this.#propose('create', node, entry, scope);
    }
    if (!order) return;
    node.order = order.map(canonicalJson);
    if (order[0] && !isKeyed(node.shape)) node.shape = keyedLike(order[0], node.shape);
    node.sort = this.#propose('sort', node, entry, { ...scope, create: scope.create ?? node.create });
  }

  #addAtomicList(node: RestoreNode, entry: Entry, scope: EntryScope): void {
    const list = node.current ?? [];
    const hasPlace = node.shape.type === 'array' || node.shape.type === 'any';
    if (!hasPlace || !isList(list) || (node.current === undefined && this.#isUnmapped(node))) {
      this.unplaced.add(scope.entry);
      return;
    }
    const { items = [] } = entry;
    const { places, isUntouched, hasUnknownItems } = findBaseItems(entry, list, {
      identifiedBy: node.shape.identifiedBy,
      formerNameOf: (path, name) => this.#options.probe?.formerNameOf?.(node, path, name, scope.entry) ?? name,
    });
    node.nameFields = entry.keys ?? (entry.key === undefined ? [] : [[entry.key]]);
    node.byPosition = true;
    node.hasEditedItems = !isUntouched;

    node.order = items.map((item, index) => {
      if (typeof item !== 'number' && !('from' in item)) {
        this.#addValue(itemNode(node, `hidden ${index}`, undefined), item, scope);
        return `hidden ${index}`;
      }
      const place = places[baseIndexOf(item)!];
      if (place === undefined) {
        if (hasUnknownItems && typeof item !== 'number') this.doubtfulItems.push({ list: node, edits: item.edits });
        return `deleted ${index}`;
      }
      if (typeof item !== 'number' && !node.children.has(String(place))) {
        const child = itemNode(node, String(place), list[place]);
        child.baseIndex = item.from;
        for (const part of item.edits) this.#add(child, part, scope);
      }
      return String(place);
    });

    // The steps invented the base's items that the entry does not mention.
    const indexes = items.flatMap((item) => baseIndexOf(item) ?? []);
    const mentioned = new Set(indexes);
    for (const [index, place] of places.entries()) {
      if (place === undefined || mentioned.has(index)) continue;
      const child = itemNode(node, String(place), list[place]);
      child.set = { change: this.#propose('remove', child, entry, scope), saved: undefined, value: undefined };
    }
    const isReordered = indexes.some((index, position) => index < (indexes[position - 1] ?? 0));
    if (isReordered) node.sort = this.#propose('sort', node, entry, scope);
  }

  #propose(
    kind: Change['kind'],
    node: RestoreNode,
    origin: Change['origin'],
    scope: EntryScope,
    isEdited = false,
  ): Change {
    if (scope.create) {
      scope.create.entries.add(scope.entry);
      return scope.create;
    }
    const valueEdit = isEdited || scope.isInsideEdit ? 'value-differs' : undefined;
    const edit = scope.isParentMissing ? 'parent-missing' : valueEdit;
    const { shadowed = node.shadowed } = origin;
    const change: Change = { kind, node, edit, origin, shadowed, entries: new Set<Entry>().add(scope.entry) };
    this.changes.push(change);
    return change;
  }

  #valueWithoutDefaults(node: RestoreNode): Json | undefined {
    const { probe } = this.#options;
    return probe && node.current !== undefined ? probe.valueWithoutDefaults(node) : node.current;
  }

  #allowsUnknown(entry: Entry, field: FieldPath): boolean {
    return this.#options.allowsUnknown?.(entry, field) ?? false;
  }
}

/** Only a forged entry names a field that conversion may not change. */
function isProtected({ path: [first, second] }: Entry): boolean {
  if (first === 'metadata') return typeof second !== 'string' || !memberShape(METADATA, second);
  return typeof first !== 'string' || first === 'apiVersion' || first === 'kind';
}

/** Relative entries for the members or items of a value, if the node holds the same kind of value. */
function contentsOf(value: Json | undefined, { current, shape }: RestoreNode): Entry[] | undefined {
  if (isObject(value) && isObject(current))
    return Object.keys(value).map((key) => ({ path: [key], value: value[key] }));
  if (!isList(value) || !isList(current)) return undefined;
  if (isKeyed(shape)) return value.map((item) => ({ path: [segmentOf(item, shape)], value: item }));
  return [{ path: [], base: [], items: value.map((item) => ({ value: item })) }];
}

function baseIndexOf(item: SavedItem): number | undefined {
  if (typeof item === 'number') return item;
  return 'from' in item ? item.from : undefined;
}
