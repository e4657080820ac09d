import { parseJson } from '../../json/text.js';
import { equal, get, type Json } from '../../json/value.js';
import { byKey, type KeyedItems, type Segment } from '../../schema/keyed-list.js';
import type { Shape } from '../../schema/shape.js';

/** What a keyed list and each of its bases have under one key. */
export interface Match {
  readonly id: string;
  readonly item: Json | undefined;
  readonly inBases: readonly (Json | undefined)[];
}

export interface MatchedItems {
  readonly matches: readonly Match[];
  /** The order of the list's items, unless every base has them all in that order. */
  readonly order: Segment[] | undefined;
}

/** `undefined` if the list or a base has to be treated as atomic. */
export function matchItems(
  list: readonly Json[],
  bases: readonly (readonly Json[])[],
  shape: Shape,
): MatchedItems | undefined {
  const items = byKey(list, shape);
  if (!items) return undefined;
  const ids = [...items.keys()];

  // Steps seldom add, drop or reorder items, and keying the bases would double the cost.
  if (bases.every((base) => hasSameKeys(list, base, shape))) {
    const matches = ids.map((id, index) => ({ id, item: list[index], inBases: bases.map((base) => base[index]) }));
    return { matches, order: undefined };
  }

  const keyedBases = bases.map((base) => byKey(base, shape));
  if (!keyedBases.every((base) => base !== undefined)) return undefined;
  const allIds = new Set([...ids, ...keyedBases.flatMap((base) => [...base.keys()])]);
  const sharedIds = (base: KeyedItems): string[] => [...base.keys()].filter((id) => items.has(id));
  const keepsOrder = ids.length < 2 || keyedBases.every((base) => equal(ids, sharedIds(base)));
  return {
    matches: [...allIds].map((id) => ({ id, item: items.get(id), inBases: keyedBases.map((base) => base.get(id)) })),
    order: keepsOrder ? undefined : ids.map((id) => parseJson(id) as Segment),
  };
}

function hasSameKeys(list: readonly Json[], base: readonly Json[], { listKeys }: Shape): boolean {
  const isSame = (a: Json, b: Json): boolean => listKeys?.every((key) => get(a, key) === get(b, key)) ?? a === b;
  return list.length === base.length && list.every((item, index) => isSame(item, base[index]!));
}
