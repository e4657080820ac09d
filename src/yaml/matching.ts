// Which old slot each value of the new document comes from.
import { childrenOf, fieldsOf, valueAt, type FieldPath } from '../json/field.js';
import { canonicalJson } from '../json/text.js';
import { equal, isList, isObject, type Json } from '../json/value.js';
import { descendants, MERGE, type Slot } from './slots.js';

/** Where a field of the new value was in the old one, if the caller knows that it moved. */
export type Origins = (path: FieldPath) => FieldPath | undefined;

/** A value of the new document, with the slot whose text it can reuse. */
export interface Match {
  readonly key: string | number;
  readonly value: Json;
  slot: Slot | undefined;
  children: readonly Match[];
}

export function matchSlots(root: Slot, value: Json, origins: Origins = () => undefined): Match {
  const slots = descendants(root);
  const byPath = new Map(slots.map((slot) => [canonicalJson(slot.path), slot]));
  const taken = new Set<Slot>();
  const take = (slot: Slot | undefined): Slot | undefined => {
    if (!slot || taken.has(slot)) return undefined;
    taken.add(slot);
    return slot;
  };
  const moved = new Map<string, Slot | undefined>();
  /** Items whose data has left their list. A new item must not inherit their comments. */
  const vacated = new Set<Slot | undefined>();
  for (const [path] of fieldsOf(value)) {
    const origin = origins(path);
    if (!origin) continue;
    moved.set(canonicalJson(path), take(byPath.get(canonicalJson(origin))));
    const item = origin.slice(0, origin.findLastIndex(isIndex) + 1);
    if (origin.filter(isIndex).length > path.filter(isIndex).length) vacated.add(byPath.get(canonicalJson(item)));
  }

  const unmatched: [Match, FieldPath][] = [];
  function childMatches(slot: Slot | undefined, parent: Json, path: FieldPath): Match[] {
    const old = slot?.children ?? [];
    const items =
      isList(parent) && isList(slot?.value)
        ? pairItems(
            parent,
            old.filter((item) => !vacated.has(item)),
          )
        : [];
    const members = new Map(isObject(parent) ? old.map((child) => [child.key, child]) : []);
    return childrenOf(parent).map(([key, child]) => {
      const field = [...path, key];
      const own = moved.get(canonicalJson(field)) ?? take(typeof key === 'number' ? items[key] : members.get(key));
      const match: Match = { key, value: child, slot: own, children: [] };
      if (!own) unmatched.push([match, field]);
      match.children = childMatches(own, child, field);
      return match;
    });
  }
  const children = childMatches(root, value, []);

  // A field that a function moved has no known origin. Match it to the nearest removed field with the same value.
  const gone = slots.filter(
    (slot) => !taken.has(slot) && slot.key !== MERGE && valueAt(value, slot.path) === undefined,
  );
  for (const [match, path] of gone.length ? unmatched : []) {
    const nearness = (slot: Slot): number =>
      slot.path.findIndex((step, index) => step !== path[index]) + (slot.key === match.key ? 0.5 : 0);
    const alike = gone.filter(
      (slot) => !taken.has(slot) && typeof slot.key === typeof match.key && equal(slot.value, match.value),
    );
    match.slot = take(alike.sort((a, b) => nearness(b) - nearness(a))[0]);
    if (match.slot) match.children = childMatches(match.slot, match.value, path);
  }
  return { key: 0, value, slot: root, children };
}

function isIndex(step: string | number): boolean {
  return typeof step === 'number';
}

/** The old slot for each new item. Equal items are paired first, and the rest in their order. */
function pairItems(items: readonly Json[], slots: readonly Slot[]): (Slot | undefined)[] {
  const left = new Map<string, Slot[]>();
  for (const slot of slots) {
    const text = canonicalJson(slot.value);
    left.set(text, [...(left.get(text) ?? []), slot]);
  }
  const same = items.map((item) => left.get(canonicalJson(item))?.shift());
  const used = new Set(same);
  const others = slots.filter((slot) => !used.has(slot));
  return same.map((slot) => slot ?? others.shift());
}

/** An object's members in the order of the text. A new member goes where its contents were, or else last. */
export function inTextOrder({ slot, value, children }: Match): readonly Match[] {
  if (!isObject(value)) return children;
  const isNear = (each: Slot): boolean => !slot || (each.start >= slot.start && each.end <= slot.end);
  const place = (match: Match): number =>
    match.slot && isNear(match.slot)
      ? match.slot.start
      : match.children.reduce((least, child) => Math.min(least, place(child)), Number.MAX_SAFE_INTEGER);
  return children.toSorted((a, b) => place(a) - place(b));
}
