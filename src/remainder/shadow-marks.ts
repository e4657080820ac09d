import { applyDefaults } from '../schema/defaults.js';
import type { Shape } from '../schema/shape.js';
import type { FieldPath } from '../values/field.js';
import type { JsonObject } from '../values/value.js';
import { fieldOf, type Change } from './changes/node.js';
import { hashValue, type EntryPath } from './entry.js';

/**
 * The `shadowed` marks for the object that carries the entries. A mark is a hash of that object, which tells later
 * whether a client has edited it at all. If none has, a corrected config is the only reason why the value shows.
 */
export class ShadowMarks {
  readonly #object: JsonObject;
  readonly #shape: Shape;
  readonly #hashes = new Map<'status' | 'rest', string>();

  constructor(object: JsonObject, shape: Shape) {
    this.#object = object;
    this.#shape = shape;
  }

  /** The status has a hash of its own, so that a controller's writes do not count as edits of the spec. */
  markFor(path: FieldPath | EntryPath): string {
    const part = path[0] === 'status' ? 'status' : 'rest';
    let hash = this.#hashes.get(part);
    if (hash === undefined) {
      const { metadata: _metadata, status = null, ...rest } = applyDefaults(this.#object, this.#shape) as JsonObject;
      hash = hashValue(part === 'status' ? status : rest, 6);
      this.#hashes.set(part, hash);
    }
    return hash;
  }

  /** Whether other fields hid the change's value when it was saved, and a client may have changed those since. */
  mayBeDeletion(change: Change): boolean {
    return change.shadowed !== undefined && change.shadowed !== this.markFor(fieldOf(change.node));
  }
}
