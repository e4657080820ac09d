import type { Json } from '../values/value.js';
import { factsOf, keyMarkOf, leafMarksOf, printOf, readBaseItem, type BaseItem, type Fact } from './list-marks.js';
import { groupBy, Pairing } from './pairing.js';

/** A mark that more items share than this says nothing, and comparing them all would take quadratic time. */
const MAX_MARK_OWNERS = 32;

type Partners = readonly (number | undefined)[];

/** Saving: which item of the base did each real item turn into? Steps may have filtered and sorted them. */
export function alignWithBase(list: readonly Json[], base: readonly Json[], key: string | undefined): Partners {
  const pairing = new Pairing(list.length, base.length);
  if (key) pairing.byLabel(namesIn(list, key), namesIn(base, key));

  const [mine, theirs] = [list.map((item) => factsOf(item)), base.map((item) => factsOf(item))];
  for (const aspect of ['path', 'text'] as const) {
    // First the items that are equal wherever the base has fields, then those that are equal in the values that survive.
    const [inMine, inTheirs] = [mine, theirs].map((facts) => new Set(facts.flat().map((fact) => fact[aspect])));
    const label = (facts: readonly Fact[], shared: ReadonlySet<string> | undefined): string | undefined => {
      const texts = facts.filter((fact) => !shared || shared.has(fact[aspect])).map((fact) => fact.text);
      return texts.length || aspect === 'path' ? texts.join() : undefined;
    };
    pairing.byLabel(
      (index) => label(mine[index]!, inTheirs),
      (index) => label(theirs[index]!, aspect === 'text' ? inMine : undefined),
    );
  }

  const gaps = list.length === base.length ? pairing.evenGaps() : [];
  for (const [lefts, rights] of gaps) lefts.forEach((left, place) => pairing.link(left, rights[place]!));
  return pairing.partners;
}

/** Restoring: where in the list is each item of the base now? Clients may have done anything to it. */
export function findBaseItems(described: readonly string[], list: readonly Json[], key: string | undefined): Partners {
  const base = described.map(readBaseItem);
  const prints = list.map(printOf);
  const untouched = base.length === list.length && base.every((item, index) => item.prints.includes(prints[index]!));
  if (untouched) return [...base.keys()];

  const pairing = new Pairing(base.length, list.length);
  const defaulted = new Map(base.flatMap((item) => item.prints.map((print) => [print, item.prints.at(-1)])));
  pairing.byLabel(
    (index) => base[index]!.prints.at(-1),
    (index) => defaulted.get(prints[index]!),
  );
  // With a key, a new name is a new item, however much it looks like an old one.
  if (key) pairing.byLabel((index) => base[index]!.marks[0], namesIn(list, key));
  else pairEdited(pairing, base, list);
  return pairing.partners;
}

function namesIn(list: readonly Json[], key: string): (index: number) => string | undefined {
  return (index) => keyMarkOf(list[index]!, key);
}

/** Pairs items that are each other's single best match and share over half of the marks (half, if they have not moved). */
function pairEdited(pairing: Pairing, base: readonly BaseItem[], list: readonly Json[]): void {
  const owners = groupBy(pairing.freeLeft, (left) => base[left]!.marks);
  const matches = pairing.freeRight.flatMap((right) => {
    const marks = new Set(leafMarksOf(list[right]!));
    const telling = [...marks].map((mark) => owners.get(mark) ?? []).filter((lefts) => lefts.length <= MAX_MARK_OWNERS);
    const shared = (left: number): number => base[left]!.marks.filter((mark) => marks.has(mark)).length;
    return [...new Set(telling.flat())].map((left) => ({ left, right, score: shared(left) }));
  });
  const singleBest = (side: 'left' | 'right'): typeof matches =>
    [...groupBy(matches, (match) => [match[side]]).values()].flatMap((rivals) => {
      const [best, second] = rivals.sort((a, b) => b.score - a.score);
      return best!.score === second?.score ? [] : [best!];
    });

  const gaps = pairing.evenGaps();
  const inPlace = new Map(gaps.flatMap(([lefts, rights]) => lefts.map((left, place) => [left, rights[place]])));
  const bestForLeft = new Set(singleBest('left'));
  for (const { left, right, score } of singleBest('right').filter((match) => bestForLeft.has(match))) {
    if (score * 2 + Number(inPlace.get(left) === right) > base[left]!.marks.length) pairing.link(left, right);
  }
  // An item with one leaf has nothing left to be recognised by once that changes, so it has to be alone in its gap.
  for (const [lefts, rights] of gaps) {
    if (lefts.length === 1 && base[lefts[0]!]!.marks.length < 2) pairing.link(lefts[0]!, rights[0]!);
  }
}
