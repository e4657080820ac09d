import { Refusal } from '../../refusal.js';
import { MAX_ANNOTATION_BYTES } from '../../schema/metadata.js';
import { PATH_HASH_DIGITS, plainName } from '../encoding.js';
import type { EntryPath } from '../entry.js';
import { MAX_UNPACKED_VALUES } from '../packing.js';

/** The least that a leaf's entry counts towards the limit on packed values. An item of a list counts one. */
export const LEAF_COST = 3;

/** A hash does not compress, and base64 holds six bits in a byte. So no more names with a hash can ever fit. */
const MAX_HASHED_NAMES = (MAX_ANNOTATION_BYTES * 6) / (PATH_HASH_DIGITS * 4);

/** Counts entries as they are made, and refuses as soon as they cannot fit. Making them all could take many seconds. */
export class Allowance {
  #values = 0;
  #hashedNames = 0;

  /** `field` is for the message. */
  spend(values: number, field: EntryPath): void {
    this.#values += values;
    if (this.#values > MAX_UNPACKED_VALUES) throw tooMany(field);
  }

  countAnnotation(path: EntryPath): void {
    if (plainName(path) === undefined && ++this.#hashedNames > MAX_HASHED_NAMES) throw tooMany(path);
  }
}

function tooMany(field: EntryPath): Refusal {
  const cause = 'too many values would have to be saved; shrink the field, or add it to the other version';
  const names = field.slice(0, 2).filter((segment) => typeof segment === 'string');
  return new Refusal('remainder-too-large', cause, names);
}
