/** Unpaired items of the two lists that lie between the same paired neighbours. */
export type Gap = readonly [left: readonly number[], right: readonly number[]];

type Label = (index: number) => string | undefined;

/** Pairs the items of two lists by index, in rounds. Each round pairs only what is unambiguous. */
export class Pairing {
  /** For each item on the left, its partner on the right. */
  readonly partners: (number | undefined)[];
  readonly #reverse: (number | undefined)[];

  constructor(left: number, right: number) {
    this.partners = Array.from({ length: left });
    this.#reverse = Array.from({ length: right });
  }

  get freeLeft(): number[] {
    return unpaired(this.partners);
  }

  get freeRight(): number[] {
    return unpaired(this.#reverse);
  }

  isFreeLeft(left: number): boolean {
    return this.partners[left] === undefined;
  }

  /** Does nothing if either has a partner. */
  link(left: number, right: number): void {
    if (this.partners[left] !== undefined || this.#reverse[right] !== undefined) return;
    this.partners[left] = right;
    this.#reverse[right] = left;
  }

  /** Pairs items with the same label. A repeated label pairs in order, and only if both sides have it as often. */
  byLabel(leftLabel: Label, rightLabel: Label): void {
    for (const [lefts, rights] of this.#withSameLabel(leftLabel, rightLabel)) {
      if (lefts.length === rights.length) this.linkInOrder(lefts, rights);
    }
  }

  /** Like `byLabel`, but it also pairs the first few of a label that one side has more often. */
  byLabelInOrder(leftLabel: Label, rightLabel: Label): void {
    for (const [lefts, rights] of this.#withSameLabel(leftLabel, rightLabel)) this.linkInOrder(lefts, rights);
  }

  linkInOrder(lefts: readonly number[], rights: readonly number[]): void {
    for (const [place, left] of lefts.slice(0, rights.length).entries()) this.link(left, rights[place]!);
  }

  #withSameLabel(leftLabel: Label, rightLabel: Label): Gap[] {
    const rights = groupBy(this.freeRight, (index) => [rightLabel(index)]);
    return [...groupBy(this.freeLeft, (index) => [leftLabel(index)])].flatMap(([label, lefts]): Gap[] => {
      const partners = label === undefined ? undefined : rights.get(label);
      return partners ? [[lefts, partners]] : [];
    });
  }

  gaps(): Gap[] {
    const rights = runsOf(this.#reverse, (right) => this.#reverse[right]!);
    return [...runsOf(this.partners, (left) => left)].flatMap(([neighbours, lefts]): Gap[] => {
      const run = rights.get(neighbours);
      return run ? [[lefts, run]] : [];
    });
  }
}

export function groupBy<T, K>(members: readonly T[], labelsOf: (member: T) => Iterable<K>): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const member of members) {
    for (const label of labelsOf(member)) {
      if (!groups.has(label)) groups.set(label, []);
      groups.get(label)!.push(member);
    }
  }
  return groups;
}

function unpaired(partners: readonly (number | undefined)[]): number[] {
  return [...partners.keys()].filter((index) => partners[index] === undefined);
}

/** Runs of unpaired indexes, by the names of the paired items before and after them. */
function runsOf(
  partners: readonly (number | undefined)[],
  nameHashOf: (index: number) => number,
): Map<string, number[]> {
  const runs = new Map<string, number[]>();
  let before: number | 'start' = 'start';
  let run: number[] = [];
  for (const [index, partner] of partners.entries()) {
    if (partner === undefined) {
      run.push(index);
      continue;
    }
    if (run.length) runs.set(`${before} ${nameHashOf(index)}`, run);
    before = nameHashOf(index);
    run = [];
  }
  return run.length ? runs.set(`${before} end`, run) : runs;
}
