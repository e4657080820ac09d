import { bodyOf, mapOf } from '../../steps/body.js';
import type { TryConvert } from '../../convert/adopt.js';
import { ConversionError } from '../../convert/error.js';
import type { RemainderAnnotations } from '../../remainder/annotations.js';
import type { Conversion } from '../../convert/define.js';
import { CompiledConversion } from '../../convert/compiled.js';
import { Registry } from '../../convert/registry.js';
import { versionOf } from '../../steps/version.js';
import type { Crd } from '../../schema/crd.js';
import { applyDefaults } from '../../schema/defaults.js';
import { valuesNotIn } from '../../schema/differences.js';
import type { Shape } from '../../schema/shape.js';
import { formatField, type FieldPath } from '../../json/field.js';
import type { Json, JsonObject } from '../../json/value.js';
import { withoutVersion } from '../job/versions.js';

/** Runs the config in this process: as the webhook does now, and as it will once the CRD has lost a version. */
export class Preview {
  readonly #compiled: CompiledConversion;
  readonly #before: Registry;
  readonly #after: Registry;
  readonly #shapes = new Map<string, Shape>();

  constructor(conversion: Conversion, crd: Crd, retiring: string) {
    this.#compiled = new CompiledConversion(conversion, crd, { live: true });
    this.#before = new Registry([this.#compiled], { allowsUnknownTargets: true });
    this.#after = new Registry([new CompiledConversion(conversion, withoutVersion(crd, retiring), { live: true })]);
  }

  /** What a version shows of the object today. */
  before(object: JsonObject, version: string): JsonObject {
    return this.#before.convert(object, version).object;
  }

  /** As `before`. */
  readonly tryConvert: TryConvert = (object, version) => {
    try {
      return this.before(object, version);
    } catch (error) {
      if (error instanceof ConversionError) return undefined;
      throw error;
    }
  };

  get annotations(): RemainderAnnotations {
    return this.#compiled.annotations;
  }

  /** The object with entries in place of a stash that the config adopts. */
  adopted<T extends JsonObject>(object: T): T {
    return this.#compiled.adoptStash(object) as T;
  }

  /** What a version will show of the object after the retirement. */
  after(object: JsonObject, version: string): JsonObject {
    return this.#after.convert(object, version).object;
  }

  /** The shape of a version's body, also if the CRD lacks the version. */
  shapeOf(version: string): Shape {
    const shape =
      this.#shapes.get(version) ?? versionOf(this.#compiled.crd.spec.group, version, this.#compiled.shapes).shape;
    this.#shapes.set(version, shape);
    return shape;
  }

  /** The object with its version's defaults, which the apiserver adds to what it is sent and to what etcd holds. */
  defaulted(object: JsonObject, version: string): JsonObject {
    return applyDefaults(object, this.shapeOf(version)) as JsonObject;
  }

  /** The object's body, with its defaults and without the remainder annotations. */
  contentOf(object: JsonObject, version: string): Json {
    const annotations = this.#compiled.annotations.take(mapOf(this.adopted(object), 'annotations')).own;
    return this.defaulted({ ...bodyOf(object), metadata: { labels: mapOf(object, 'labels'), annotations } }, version);
  }

  /** The fields of `object` whose values `other` lacks, after defaulting both and ignoring the remainder. */
  valuesNotIn(object: JsonObject, other: JsonObject, version: string): FieldPath[] {
    return valuesNotIn(this.contentOf(object, version), this.contentOf(other, version), this.shapeOf(version));
  }

  /** `valuesNotIn`, as field names. */
  missing(object: JsonObject, other: JsonObject, version: string): string[] {
    return this.valuesNotIn(object, other, version).map(formatField);
  }
}
