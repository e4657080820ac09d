import { ConversionError } from '../convert/error.js';
import type { JsonObject } from '../json/value.js';
import type { GuardedKind } from './kind.js';
import { withCarriedPutBack } from './round-trip.js';

/** An object in each version as readers will get it: through the storage version, and with that version's defaults. */
export class Views {
  readonly object: JsonObject;
  readonly #kind: GuardedKind;
  readonly #views = new Map<string, JsonObject | ConversionError>();

  constructor(kind: GuardedKind, object: JsonObject) {
    this.object = object;
    this.#kind = kind;
  }

  /** The object in this version, or why it does not convert. */
  resultIn(version: string): JsonObject | ConversionError {
    if (!this.#views.has(version)) this.#views.set(version, this.#convert(version));
    return this.#views.get(version)!;
  }

  objectIn(version: string): JsonObject | undefined {
    const result = this.resultIn(version);
    return result instanceof ConversionError ? undefined : result;
  }

  #convert(version: string): JsonObject | ConversionError {
    const kind = this.#kind;
    const source = version === kind.storage ? this.object : this.resultIn(kind.storage);
    const outcome = source instanceof ConversionError ? source : kind.convert(source, version);
    return outcome instanceof ConversionError ? outcome : kind.withDefaults(outcome.object);
  }
}

/** The views that readers get once the object's carried values have been put back. */
export function viewsWithCarried(kind: GuardedKind, object: JsonObject): Views {
  return new Views(kind, withCarriedPutBack(kind, object) ?? object);
}
