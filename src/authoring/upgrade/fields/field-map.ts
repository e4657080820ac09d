import { valueAt, type FieldPath } from '../../../json/field.js';
import { equal, type Json, type JsonObject } from '../../../json/value.js';
import { applyDefaults } from '../../../schema/defaults.js';
import { differences } from '../../../schema/differences.js';
import { shapeAt } from '../../../schema/places.js';
import type { Shape } from '../../../schema/shape.js';
import { tryConvert, type InstrumentedConversion, type VersionSchema } from '../../instrumented.js';
import { differingLeaves, distinctPaths, startsWith, withField } from './paths.js';
import { scalarPaths, scalarSamples } from './samples.js';

/** A default that an object relies on, and that the target version would not give it. */
export interface ChangedDefault {
  /** In the target version. */
  readonly path: FieldPath;
  readonly value: Json;
  /** What the steps put there when no default is filled in. */
  readonly stated: Json | undefined;
  readonly newDefault: Json | undefined;
}

/** How many scalars of a list or object are tried before it counts as dropped. */
const MAX_TRIED_SCALARS = 50;

/**
 * Where the fields of one version go in another. It changes a field, converts the object and sees what changed, so it
 * holds for hand-written steps as it does for rules.
 */
export class FieldMap {
  readonly from: VersionSchema;
  readonly to: VersionSchema;
  readonly #instrumented: InstrumentedConversion;

  constructor(instrumented: InstrumentedConversion, from: VersionSchema, to: VersionSchema) {
    this.#instrumented = instrumented;
    this.from = from;
    this.to = to;
  }

  /** The result of the steps alone, or `undefined` if they refuse the object. */
  convert(object: JsonObject): JsonObject | undefined {
    return tryConvert(this.#instrumented.stepsOnly, object, this.from, this.to);
  }

  /** The fields that hold this one in the target version. The object need not have it. */
  destinationsOf(object: JsonObject, path: FieldPath): FieldPath[] {
    if (isOutsideBody(path)) return [path];
    const shape = shapeAt(this.from.shape, path);
    if (!shape) return [];
    if (shape.fields.size) return this.#objectDestinations(object, path, shape);
    if (shape.type !== 'array' && shape.type !== 'object') return this.#scalarDestinations(object, path);
    // A list or a map ends where the path of one of its scalars enters it.
    const depth = collectionSteps(path, this.from.shape).length;
    const places = this.#firstScalar(object, path, shape)?.places ?? [];
    return distinctPaths(places.map((place) => place.slice(0, collectionSteps(place, this.to.shape)[depth])));
  }

  /** Whether any value of the field arrives unchanged at `destination`. */
  keepsValue(object: JsonObject, path: FieldPath, destination: FieldPath): boolean {
    if (isOutsideBody(path)) return path[0] !== 'apiVersion';
    return this.#samplesAt(object, path).every((sample) =>
      equal(valueAt(this.convert(withField(object, path, sample)), destination), sample),
    );
  }

  /** The object with a value in this field that the steps accept, if one is found. */
  withSample(object: JsonObject, path: FieldPath): JsonObject | undefined {
    const objects = this.#samplesAt(object, path).map((sample) => withField(object, path, sample));
    return objects.find((each) => this.convert(each));
  }

  changedDefaults(object: JsonObject): ChangedDefault[] {
    const fill = (each: JsonObject, { shape }: VersionSchema): JsonObject => applyDefaults(each, shape) as JsonObject;
    const meant = this.convert(fill(object, this.from));
    const literal = this.convert(object);
    if (!meant || !literal) return [];
    return differences(fill(meant, this.to), fill(literal, this.to), this.to.shape).flatMap(({ path, after }) => {
      const value = valueAt(meant, path);
      // A manifest does not set the status.
      if (value === undefined || (path[0] === 'status' && !object.status)) return [];
      return { path, value, stated: valueAt(literal, path), newDefault: after };
    });
  }

  #samplesAt(object: JsonObject, path: FieldPath): Json[] {
    const shape = shapeAt(this.from.shape, path);
    const current = valueAt(object, path);
    const own = current == null ? [] : [current];
    if (!shape) return own;
    const [inner = []] = scalarPaths(shape);
    const leaf = shapeAt(shape, inner);
    if (!leaf || (inner.length && own.length)) return own;
    const rules = this.#instrumented.routes.flatMap(({ direct }) => direct?.rules ?? []);
    const words = rules.flatMap(({ rule }) => rule.table?.flat() ?? []).filter((word) => typeof word === 'string');
    return [...own, ...scalarSamples(leaf, [...new Set(words)]).map((sample) => withField<Json>(null, inner, sample))];
  }

  #scalarDestinations(object: JsonObject, path: FieldPath): FieldPath[] {
    let first: JsonObject | undefined;
    for (const sample of [...this.#samplesAt(object, path), undefined]) {
      const result = this.convert(withField(object, path, sample));
      if (first && result && !equal(first, result)) return differingLeaves(first, result);
      first ??= result;
    }
    return [];
  }

  /** The first scalar below the path that the target version holds. */
  #firstScalar(
    object: JsonObject,
    path: FieldPath,
    shape: Shape,
  ): { inner: FieldPath; places: FieldPath[] } | undefined {
    let tried = 0;
    for (const inner of scalarPaths(shape)) {
      const places = this.#scalarDestinations(object, [...path, ...inner]);
      if (places.length) return { inner, places };
      if (++tried === MAX_TRIED_SCALARS) break;
    }
    return undefined;
  }

  /** One destination if the object's members stay together and nothing joins them, and otherwise those of each. */
  #objectDestinations(object: JsonObject, path: FieldPath, shape: Shape): FieldPath[] {
    const { inner = [], places: [place, ...more] = [] } = this.#firstScalar(object, path, shape) ?? {};
    const moved = place?.slice(0, -inner.length);
    if (moved && !more.length && shapeAt(this.to.shape, moved) === shape) return [moved];

    const places = distinctPaths(
      [...shape.fields.keys()].flatMap((key) => this.destinationsOf(object, [...path, key])),
    );
    const parents = [path, ...places.map((each) => each.slice(0, -1))];
    const parent = parents.find((each) => each.length && places.every((other) => startsWith(other, each)));
    return places.length && parent && this.#comesOnlyFrom(object, path, parent, places) ? [parent] : places;
  }

  #comesOnlyFrom(object: JsonObject, path: FieldPath, parent: FieldPath, places: readonly FieldPath[]): boolean {
    const back = new FieldMap(this.#instrumented, this.to, this.from);
    const converted = this.convert(object) ?? this.to.blank;
    const shape = shapeAt(this.to.shape, parent);
    const others = [...scalarPaths(shape, parent)].filter((each) => !places.some((place) => startsWith(each, place)));
    const origins = others.slice(0, MAX_TRIED_SCALARS).flatMap((each) => back.#scalarDestinations(converted, each));
    return !shape?.values && origins.every((origin) => startsWith(origin, path));
  }
}

/** Steps cannot change these. */
function isOutsideBody([first, second]: FieldPath): boolean {
  if (first === 'metadata') return second !== 'labels' && second !== 'annotations';
  return first === undefined || first === 'apiVersion' || first === 'kind';
}

/** The positions at which a path enters a list or a map. */
function collectionSteps(path: FieldPath, root: Shape): number[] {
  return [...path.keys()].filter((at) => !shapeAt(root, path.slice(0, at))?.fields.has(path[at] as string));
}
