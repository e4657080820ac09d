// Works out each manager's next manifest for server-side apply, and what leaving things out of it may delete.
import type { Random } from '../../support/random.js';
import type { Change } from './edits.js';
import { shows, type Ledger, type Written } from './ledger.js';
import { isAtomic, isWithin, memberOf, shapeAt, valueAt, type Shape } from './shapes.js';
import type { View } from './view.js';

export interface Manifest {
  tree: any;
  /** The items, map values and atomic lists in it. */
  held: string[];
  /** The manager's own values that it no longer names. */
  omittedValues: Written[];
  /** The items, map values and atomic lists that it no longer names, and that may therefore go. */
  omittedParents: string[];
}

export class Applies {
  /** For each item, map value and atomic list: who created it or has it in a manifest. */
  readonly #holders = new Map<string, Set<string>>();

  constructor(
    readonly ledger: Ledger,
    readonly random: Random,
  ) {}

  /** `edited` is the tree of `seen` after `changes`. The manifest has those, and most of what the manager had. */
  nextManifest(manager: string, part: string, seen: View, edited: any, changes: Change[]): Manifest {
    const share = this.random.pick([0, 0.15, 0.5]);
    const isAtomicList = (place: string) => isAtomic(shapeAt(seen.shape, place)!);
    const heldBefore = this.#heldBy(manager, part).filter((place) => valueAt(seen.tree, place));
    const givenUp = this.random.some(heldBefore, share).filter((place) => this.#isSafeToOmit(place, manager));
    const own = this.ledger.live.filter(
      ({ writer, place }) => writer === manager && isWithin(place, part) && !atomicListOf(seen.shape, place),
    );
    const kept = this.random
      .some(own, 1 - share)
      .filter((each) => shows(seen, each) && !givenUp.some((parent) => isWithin(each.place, parent)));

    const places = new Set([
      ...changes.map(({ place }) => atomicListOf(seen.shape, place) ?? place),
      ...kept.map(({ place }) => place),
      ...heldBefore.filter((place) => !givenUp.includes(place)),
    ]);
    const tree = { [part]: {} };
    const held = new Set([...places].flatMap((place) => copy(edited, tree, seen.shape, place)));
    return {
      tree,
      held: [...held],
      omittedValues: own.filter((each) => !kept.includes(each)),
      omittedParents: givenUp.filter(
        (place) => !held.has(place) && (isAtomicList(place) || this.#holders.get(place)!.size === 1),
      ),
    };
  }

  noteApply(manager: string, part: string, { held }: Manifest) {
    for (const place of this.#heldBy(manager, part)) this.#holders.get(place)!.delete(manager);
    for (const place of held) this.noteHolder(manager, place);
  }

  noteHolder(manager: string, place: string) {
    this.#holders.set(place, (this.#holders.get(place) ?? new Set<string>()).add(manager));
  }

  #heldBy(manager: string, part: string) {
    return [...this.#holders].flatMap(([place, managers]) =>
      isWithin(place, part) && managers.has(manager) ? [place] : [],
    );
  }

  /**
   * If one other manager holds an omitted item and a third owns a field of it, the apiserver may drop that field, with
   * any webhook or none. So such an item is never omitted.
   */
  #isSafeToOmit(place: string, manager: string) {
    const holders = this.#holders.get(place)!;
    const writers = this.ledger.live.filter((each) => isWithin(each.place, place)).map(({ writer }) => writer);
    return holders.size === 1 || new Set([manager, ...holders, ...writers]).size <= 2;
  }
}

function atomicListOf(root: Shape, place: string) {
  const list = place.split('.', 2).join('.');
  const shape = shapeAt(root, list);
  return shape && isAtomic(shape) ? list : undefined;
}

/** Copies a leaf or an atomic list, or makes an empty item. Returns the items and atomic lists on the way. */
function copy(from: any, to: any, shape: Shape, place: string) {
  const held: string[] = [];
  const keys = place.split('.');
  for (const [depth, key] of keys.entries()) {
    const member = memberOf(shape, key)!;
    if ('item' in shape || isAtomic(member)) held.push(keys.slice(0, depth + 1).join('.'));
    to[key] ??= member.kind === 'leaf' || isAtomic(member) ? from[key] : {};
    [from, to, shape] = [from[key], to[key], member];
  }
  return held;
}
