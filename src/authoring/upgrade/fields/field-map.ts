import { valueAt, type FieldPath, startsWith } from '../../../json/field.js';
import { isSelector } from '../../../json/path.js';
import { equal, type Json, type JsonObject } from '../../../json/value.js';
import { applyDefaults } from '../../../schema/defaults.js';
import { differences } from '../../../schema/differences.js';
import { shapeAt } from '../../../schema/places.js';
import type { Shape } from '../../../schema/shape.js';
import { tryConvert, type InstrumentedConversion, type OrientedRule, type VersionSchema } from '../../instrumented.js';
import { isEmpty } from '../../values.js';
import { differingLeaves, distinctPaths, withField } from './paths.js';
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
  #words: readonly string[] | undefined;

  constructor(instrumented: InstrumentedConversion, from: VersionSchema, to: VersionSchema) {
    this.#instrumented = instrumented;
    this.from = from;
    this.to = to;
  }

  /** The rules that run, if one edge joins the two versions. */
  get rules(): OrientedRule[] {
    const route = this.#instrumented.routes.find(({ from, to }) => from === this.from && to === this.to);
    return route?.direct?.rules.filter(({ runs }) => runs) ?? [];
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

  /** Its destinations, and the fields that only some of its values affect, as when a condition reads it. */
  dependentsOf(object: JsonObject, path: FieldPath): FieldPath[] {
    const places = this.destinationsOf(object, path);
    if (isOutsideBody(path)) return places;
    const samples = this.#samplesAt(object, path);
    const [first, ...others] = samples.flatMap((sample) => this.convert(withField(object, path, sample)) ?? []);
    const affected = others.flatMap((other) => differingLeaves(first, other));
    return distinctPaths([...places, ...affected.filter((each) => !places.some((place) => startsWith(each, place)))]);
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
    const filled = fill(literal, this.to);
    const changed = differences(fill(meant, this.to), filled, this.to.shape);
    return distinctPaths(changed.map(({ path }) => placeToWrite(path, literal, this.to.shape))).flatMap((path) => {
      const value = valueAt(meant, path);
      // A manifest does not set the status.
      if (value === undefined || (path[0] === 'status' && !object.status)) return [];
      return { path, value, stated: valueAt(literal, path), newDefault: valueAt(filled, path) };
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
    this.#words ??= wordsOf(this.#instrumented);
    return [...own, ...scalarSamples(leaf, this.#words).map((sample) => withField<Json>(null, inner, sample))];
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

/** Writing one member of a missing parent would switch off the parent's own default, so such a parent is written whole. */
function placeToWrite(path: FieldPath, object: JsonObject, root: Shape): FieldPath {
  const parents = path.map((_, depth) => path.slice(0, depth));
  return parents.find((each) => valueAt(object, each) === undefined && !isEmpty(shapeAt(root, each)?.default)) ?? path;
}

/** The texts that the rules treat specially: in tables, in expressions, and in the paths of items. */
function wordsOf({ routes }: InstrumentedConversion): string[] {
  const rules = routes.flatMap(({ direct }) => direct?.rules ?? []);
  const words = rules.flatMap(({ rule, here = [], reads, conditions }) => [
    ...(rule.table?.flat() ?? []),
    ...[...reads, ...conditions.flatMap((each) => each.reads)].flatMap(({ values }) => values),
    ...here.filter(isSelector).map(({ value }) => value),
  ]);
  return [...new Set(words.filter((word) => typeof word === 'string'))];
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
