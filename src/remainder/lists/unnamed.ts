// An unnamed item that is edited in place stays the same item, as a struct would. It counts as moved only if it shares
// a distinctive leaf with another old item, and none with the one in its own place.
import { groupBy, type Pairing } from './pairing.js';

export interface UnnamedItem {
  /** Equal for an old item and an unedited copy of it. */
  readonly content: string | undefined;
  readonly leafHashes: readonly string[];
}

/** An old item, a new one, and how many distinctive leaves they share. */
interface Match {
  readonly left: number;
  readonly right: number;
  readonly score: number;
}

/** Pairs what is left once the unedited items are paired. Old items are on the left. */
export function pairUnnamed(
  pairing: Pairing,
  oldItems: readonly UnnamedItem[],
  newItems: readonly UnnamedItem[],
): void {
  const isEquallyLong = oldItems.length === newItems.length;
  for (const [right, left] of findOwnPlaces(pairing, isEquallyLong)) {
    if (oldItems[left]!.content === newItems[right]!.content) pairing.link(left, right);
  }

  const matches = findMatches(pairing, oldItems, newItems);
  // The second round is for the items whose own place the first has given to another.
  for (let round = 0; round < 2; round++) pairByLeaves(pairing, matches, findOwnPlaces(pairing, isEquallyLong));

  pairing.byLabelInOrder(
    (left) => oldItems[left]!.content,
    (right) => newItems[right]!.content,
  );
  for (const [right, left] of findOwnPlaces(pairing, isEquallyLong)) pairing.link(left, right);
}

/** For each unpaired new item, the unpaired old item that stood in its place. */
function findOwnPlaces(pairing: Pairing, isEquallyLong: boolean): Map<number, number> {
  const places = new Map<number, number>();
  for (const [lefts, rights] of pairing.gaps()) {
    // Where a run of items has grown, the new ones are taken to be at its end. Where it has shrunk, there is no telling.
    if (rights.length < lefts.length) continue;
    for (const [offset, left] of lefts.entries()) places.set(rights[offset]!, left);
  }
  if (!isEquallyLong) return places;

  const taken = new Set(places.values());
  for (const right of pairing.freeRight) {
    if (!places.has(right) && !taken.has(right) && pairing.isFreeLeft(right)) places.set(right, right);
  }
  return places;
}

/** A leaf is distinctive if only one of the unpaired old items has it. */
function findMatches(pairing: Pairing, oldItems: readonly UnnamedItem[], newItems: readonly UnnamedItem[]): Match[] {
  const owners = groupBy(pairing.freeLeft, (left) => oldItems[left]!.leafHashes);
  return pairing.freeRight.flatMap((right) => {
    const soleOwners = newItems[right]!.leafHashes.flatMap((hash) => {
      const lefts = owners.get(hash);
      return lefts?.length === 1 ? lefts : [];
    });
    return [...groupBy(soleOwners, (left) => [left])].map(([left, shared]) => ({ left, right, score: shared.length }));
  });
}

function pairByLeaves(pairing: Pairing, matches: readonly Match[], ownPlaces: ReadonlyMap<number, number>): void {
  const freeRight = new Set(pairing.freeRight);
  const open = matches.filter(({ left, right }) => pairing.isFreeLeft(left) && freeRight.has(right));
  const isInPlace = ({ left, right }: Match): boolean => ownPlaces.get(right) === left;

  // Each new item claims the old one in its place if they share a leaf, and otherwise its single best match.
  const claims = [...groupBy(open, ({ right }) => [right]).values()].flatMap(
    (candidates) => candidates.find(isInPlace) ?? bestOf(candidates).filter((_, __, best) => best.length === 1),
  );
  for (const rivals of groupBy(claims, ({ left }) => [left]).values()) {
    const best = bestOf(rivals);
    const winner = best.find(isInPlace) ?? best[0]!;
    pairing.link(winner.left, winner.right);
  }
}

function bestOf(matches: readonly Match[]): Match[] {
  const top = matches.reduce((highest, { score }) => Math.max(highest, score), 0);
  return matches.filter(({ score }) => score === top);
}
