import { adoptStash, type TryConvert } from '../convert/adopt.js';
import type { CompiledConversion, Outcome } from '../convert/compiled.js';
import { ConversionError, versionNameOf } from '../convert/error.js';
import { applyDefaults } from '../schema/defaults.js';
import type { JsonObject } from '../json/value.js';
import type { Write } from './write.js';

/** Throws a ConversionError. */
export type Convert = (object: JsonObject, version: string) => Outcome;

/** What the guard knows of one CRD. */
export class GuardedKind {
  readonly compiled: CompiledConversion;
  readonly storage: string;
  readonly served: readonly string[];
  readonly #convert: Convert;

  constructor(compiled: CompiledConversion, convert: Convert) {
    const { versions } = compiled.crd.spec;
    this.compiled = compiled;
    this.storage = (versions.find(({ storage }) => storage) ?? versions[0]!).name;
    this.served = versions.filter(({ served }) => served).map(({ name }) => name);
    this.#convert = convert;
  }

  /** Whether the version has the `/status` subresource. */
  hasStatus(version: string): boolean {
    return this.compiled.crd.spec.versions.some(({ name, subresources }) => name === version && subresources?.status);
  }

  convert(object: JsonObject, version: string): Outcome | ConversionError {
    try {
      return this.#convert(object, version);
    } catch (error) {
      if (error instanceof ConversionError) return error;
      throw error;
    }
  }

  readonly tryConvert: TryConvert = (object, version) => {
    const outcome = this.convert(object, version);
    return outcome instanceof ConversionError ? undefined : outcome.object;
  };

  /** The write with entries in place of each stash, so that a stash is kept and judged as entries are. */
  withStashesAdopted(write: Write): Write {
    if (!this.compiled.conversion.options.adopt) return write;
    const adopt = (object: JsonObject): JsonObject => adoptStash(this.compiled, object, this.tryConvert);
    return { ...write, object: adopt(write.object), oldObject: write.oldObject && adopt(write.oldObject) };
  }

  withDefaults(object: JsonObject): JsonObject {
    const shape = this.compiled.shapes.get(versionNameOf(object));
    return shape ? (applyDefaults(object, shape) as JsonObject) : object;
  }
}
