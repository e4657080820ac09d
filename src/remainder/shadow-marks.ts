import { withDefaults, type Runner } from '../steps/runner.js';
import type { FieldPath } from '../json/field.js';
import type { JsonObject } from '../json/value.js';
import { hashText, hashValue, type Entry, type EntryPath } from './entry.js';

const DIGITS = 6;

/**
 * The `shadowed` marks for the object that has the entries. A mark is a hash of that object and a hash of the steps.
 * If the value would show later, those tell whether a client's edit or a corrected config is the reason.
 */
export class ShadowMarks {
  readonly #object: JsonObject;
  readonly #runner: Runner;
  readonly #marks = new Map<'status' | 'rest', string>();

  /** `runner` converts to the object's version. */
  constructor(object: JsonObject, runner: Runner) {
    this.#object = object;
    this.#runner = runner;
  }

  /** The status has a hash of its own, so that a controller's writes do not count as edits of the spec. */
  markFor(path: FieldPath | EntryPath): string {
    const part = path[0] === 'status' ? 'status' : 'rest';
    let mark = this.#marks.get(part);
    if (mark === undefined) {
      const { metadata: _metadata, status = null, ...rest } = withDefaults(this.#object, this.#runner);
      mark = hashValue(part === 'status' ? status : rest, DIGITS) + hashText(this.#runner.stepsText, DIGITS);
      this.#marks.set(part, mark);
    }
    return mark;
  }

  /** Whether the object is as it was when the mark was made. */
  isUnedited(mark: Entry['shadowed'], path: FieldPath | EntryPath): boolean {
    return typeof mark === 'string' && mark.slice(0, DIGITS) === this.markFor(path).slice(0, DIGITS);
  }

  /** Why a value that the steps can map would show now. With no mark, they could not map it when it was saved. */
  reasonFor(mark: Entry['shadowed'], path: FieldPath): 'edit' | 'config' | 'either' {
    if (mark === undefined) return 'config';
    if (typeof mark !== 'string' || mark.slice(DIGITS) === this.markFor(path).slice(DIGITS)) return 'edit';
    return this.isUnedited(mark, path) ? 'config' : 'either';
  }
}
