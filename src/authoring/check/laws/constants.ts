// Finds the fields of which every value comes back as the same one. Each trial alone looks like a respelling.
import { canonicalJson } from '../../../json/text.js';
import type { Json } from '../../../json/value.js';

/** Fewer could be two spellings of one value. */
const LEAST_VALUES = 3;

export class ConstantFinder {
  /** By field, the first few values that were sent, and that came back. */
  readonly #fields = new Map<string, { sent: Set<string>; returned: Set<string> }>();

  note(field: string, before: Json, after: Json): void {
    const seen = this.#fields.get(field) ?? { sent: new Set(), returned: new Set() };
    this.#fields.set(field, seen);
    if (seen.returned.size > 1) return;
    if (seen.sent.size < LEAST_VALUES) seen.sent.add(canonicalJson(before));
    seen.returned.add(canonicalJson(after));
  }

  isConstant(field: string): boolean {
    const seen = this.#fields.get(field);
    return seen?.sent.size === LEAST_VALUES && seen.returned.size === 1;
  }
}
