// Tells whether a `compute` that reads a field had a result for it.
import type { FieldPath } from '../json/field.js';
import { isSameSegment, type PathPattern } from '../json/path.js';
import { stringifyJson } from '../json/text.js';
import type { EdgeRule } from './outline.js';
import type { Direction } from './step.js';

/** A field that a `compute` reads. */
export interface Reading {
  readonly step: string;
  /** In the version that the direction starts from. */
  readonly path: PathPattern;
  /** How many lists and maps hold both this field and the computed one, in the same item. */
  readonly sharedItems: number;
  /** The names in the computed field's path. Its other steps are indexes and keys. */
  readonly names: ReadonlySet<unknown>;
}

export function readingsOf(rules: readonly EdgeRule[], direction: Direction): Reading[] {
  const [start, end] = direction === 'forward' ? (['from', 'to'] as const) : (['to', 'from'] as const);
  return rules.flatMap((rule) => {
    if (rule.effect !== 'compute' || !rule.directions.includes(direction)) return [];
    const computed = rule[end]!;
    const names = new Set([...rule[start]!, ...computed]);
    return rule.mentions.map((mention) => {
      const parting = computed.findIndex((segment, index) => !isSameSegment(segment, mention[end][index]));
      const shared = parting < 0 ? computed : computed.slice(0, parting);
      const sharedItems = shared.filter((segment) => typeof segment !== 'string').length;
      return { step: rule.step, path: mention[start], sharedItems, names };
    });
  });
}

/** In an expression's path, `[]` stands for the values of a map too. */
export function isReadBy({ path }: Reading, field: FieldPath): boolean {
  return (
    path.length <= field.length &&
    path.every((segment, index) => typeof segment !== 'string' || segment === field[index])
  );
}

/** The items of one object in which each `compute` had a result. */
export class ComputedFields {
  readonly #readings: readonly Reading[];
  readonly #items = new Set<string>();

  constructor(readings: readonly Reading[]) {
    this.#readings = readings;
  }

  add(step: string, field: FieldPath): void {
    for (const { names, sharedItems } of this.#readings.filter((each) => each.step === step)) {
      const items = field.filter((each) => !names.has(each));
      this.#items.add(stringifyJson([step, ...items.slice(0, sharedItems)]));
    }
  }

  restates({ step, path, sharedItems }: Reading, field: FieldPath): boolean {
    const items = field.filter((_, index) => typeof path[index] === 'object');
    return this.#items.has(stringifyJson([step, ...items.slice(0, sharedItems)]));
  }
}
