import fc from 'fast-check';

/** Seeded choices. The same seed gives the same objects on every machine. */
export class SeededRandom {
  readonly #stream: Iterator<number>;

  constructor(seed: number) {
    const numbers = fc.infiniteStream(fc.noBias(fc.noShrink(fc.nat())), { noHistory: true });
    this.#stream = fc.sample(numbers, { seed, numRuns: 1 })[0]!;
  }

  below(limit: number): number {
    return (this.#stream.next().value as number) % limit;
  }

  chance(probability: number): boolean {
    return this.below(1000) < probability * 1000;
  }

  /** `undefined` if there is nothing to pick. */
  pick<T>(choices: readonly T[]): T | undefined {
    return choices[this.below(choices.length || 1)];
  }

  sample<T>(arbitrary: fc.Arbitrary<T>, numRuns: number): T[] {
    return fc.sample(arbitrary, { seed: this.below(2 ** 31), numRuns });
  }
}
