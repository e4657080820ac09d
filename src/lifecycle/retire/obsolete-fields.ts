import { CompiledConversion } from '../../convert/compiled.js';
import type { Conversion } from '../../convert/define.js';
import { withoutObsolete } from '../../convert/obsolete.js';
import { valueAt, type FieldPath } from '../../json/field.js';
import type { Json, JsonObject } from '../../json/value.js';
import { Refusal } from '../../refusal.js';
import type { Crd } from '../../schema/crd.js';
import { holdsValue } from '../../schema/differences.js';
import type { SavedField } from '../job/saved.js';

/** The fields that an `obsolete` rule drops on the way to a surviving version. Losing them is no loss. */
export class ObsoleteFields {
  readonly #compiled: CompiledConversion;
  readonly #survivors: readonly string[];

  constructor(conversion: Conversion, crd: Crd, survivors: readonly string[]) {
    this.#compiled = new CompiledConversion({ ...conversion, options: { remainder: false } }, crd, { live: true });
    this.#survivors = survivors;
  }

  /** Those of an object's fields that hold something which is not obsolete. */
  leaveOut(fields: readonly FieldPath[], object: JsonObject, version: string): FieldPath[] {
    if (fields.length === 0) return [];
    const routes = this.#survivors.map((survivor) => {
      try {
        return this.#compiled.convert(object, version, survivor).hopResults;
      } catch (error) {
        if (error instanceof Refusal) return [];
        throw error;
      }
    });
    return fields.filter((field) => {
      const value: Json = valueAt(object, field) ?? null;
      return routes.every((route) => holdsValue(withoutObsolete(value, field, route)));
    });
  }

  /** For a value that is in no version's view. With no object to test, a rule inside `when` does not count. */
  includes({ path, value = null, version }: SavedField): boolean {
    const field = path.map((segment) => (typeof segment === 'string' ? segment : 0));
    return this.#survivors.some((survivor) => {
      const route = (this.#compiled.routeOf(version, survivor) ?? []).map((hop) => ({ hop }));
      return !holdsValue(withoutObsolete(value, field, route));
    });
  }
}
