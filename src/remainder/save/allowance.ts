import { Refusal } from '../../refusal.js';
import type { EntryPath } from '../entry.js';
import { MAX_UNPACKED_VALUES } from '../packing.js';

/** The least that a leaf's entry counts towards the limit on packed values. An item of a list counts one. */
export const LEAF_COST = 3;

/** Counts entries as they are made, and refuses as soon as they cannot fit. Making them all could take many seconds. */
export class Allowance {
  #left = MAX_UNPACKED_VALUES;

  /** `field` is for the message. */
  spend(values: number, field: EntryPath): void {
    this.#left -= values;
    if (this.#left >= 0) return;
    const cause = 'too many values would have to be saved; shrink the field, or add it to the other version';
    const names = field.slice(0, 2).filter((segment) => typeof segment === 'string');
    throw new Refusal('remainder-too-large', cause, names);
  }
}
