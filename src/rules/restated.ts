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
  /** The length of the path to the nearest value that holds both this field and the computed one. */
  readonly sharedDepth: number;
}

export function readingsOf(rules: readonly EdgeRule[], direction: Direction): Reading[] {
  const start = direction === 'forward' ? 'from' : 'to';
  return rules.flatMap((rule) => {
    if (rule.effect !== 'compute' || !rule.directions.includes(direction)) return [];
    const computed = rule[start]!;
    return rule.mentions.map(({ [start]: path }) => {
      const parting = computed.findIndex((segment, index) => !isSameSegment(segment, path[index]));
      return { step: rule.step, path, sharedDepth: parting < 0 ? computed.length : parting };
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

/** The places in one object below which each `compute` had a result. */
export class ComputedFields {
  readonly #places = new Set<string>();

  add(step: string, field: FieldPath): void {
    for (let depth = 0; depth <= field.length; depth++) this.#places.add(keyOf(step, field, depth));
  }

  restates({ step, sharedDepth }: Reading, field: FieldPath): boolean {
    return this.#places.has(keyOf(step, field, sharedDepth));
  }
}

function keyOf(step: string, field: FieldPath, depth: number): string {
  return stringifyJson([step, ...field.slice(0, depth)]);
}
