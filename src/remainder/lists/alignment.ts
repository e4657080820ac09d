import type { Json } from '../../json/value.js';
import { leavesOf, nameHashOf, type Leaf, type Naming } from './item-hashes.js';
import { Pairing } from './pairing.js';

/** For saving: the index of the base's item that each real item turned into. Steps may have filtered and sorted them. */
export function alignWithBase(list: readonly Json[], base: readonly Json[], naming: Naming): (number | undefined)[] {
  const pairing = new Pairing(list.length, base.length);
  pairing.byLabel(
    (index) => nameHashOf(list[index]!, naming),
    (index) => nameHashOf(base[index]!, naming),
  );
  if (pairing.freeLeft.length === 0) return pairing.partners;

  // First the items that are equal wherever the base has fields.
  const leaves = list.map((item) => leavesOf(item));
  const baseLeaves = base.map((item) => leavesOf(item));
  const basePaths = new Set(baseLeaves.flat().map((leaf) => leaf.path));
  pairing.byLabel(
    (index) => textOf(leaves[index]!.filter((leaf) => basePaths.has(leaf.path))),
    (index) => textOf(baseLeaves[index]!),
  );

  // Then those that are equal in the values that both lists have.
  const texts = new Set(leaves.flat().map((leaf) => leaf.text));
  const baseTexts = new Set(baseLeaves.flat().map((leaf) => leaf.text));
  pairing.byLabel(
    (index) => textOf(leaves[index]!.filter((leaf) => baseTexts.has(leaf.text))) || undefined,
    (index) => textOf(baseLeaves[index]!.filter((leaf) => texts.has(leaf.text))) || undefined,
  );

  if (list.length !== base.length) return pairing.partners;
  for (const [lefts, rights] of pairing.gaps()) {
    if (lefts.length === rights.length) pairing.linkInOrder(lefts, rights);
  }
  return pairing.partners;
}

function textOf(leaves: readonly Leaf[]): string {
  return leaves.map((leaf) => leaf.text).join();
}
