// Makes an object for people to read: it has the fields that change between two versions, and little else.
import type { CompiledConversion } from '../convert/compiled.js';
import { fieldsOf, valueAt, withValueAt, type FieldPath } from '../json/field.js';
import { covers, selects, type PathPattern } from '../json/path.js';
import type { Json, JsonObject } from '../json/value.js';
import { childShapes, shapeAt } from '../schema/places.js';
import { ObjectMaker } from './check/generate.js';
import { SeededRandom } from './check/random.js';
import { readSamples } from './check/samples.js';
import { scalarsOf } from './check/scalars.js';
import { shrink } from './check/shrink.js';
import { selectingFieldsOf } from './check/trials.js';
import type { VersionSchema } from './instrumented.js';
import { withField } from './upgrade/fields/paths.js';

const MAX_FIELDS = 24;
const TRIES = 30;

/** A valid object for which `isUsable` holds, with as many of `fields` as will go together. */
export async function makeExample(
  compiled: CompiledConversion,
  version: VersionSchema,
  fields: readonly PathPattern[],
  isUsable: (object: JsonObject) => boolean = () => true,
): Promise<JsonObject | undefined> {
  const random = new SeededRandom(1);
  const samples = readSamples(compiled, random).get(version.name) ?? [];
  const wanted = fields
    .filter(
      (path) => path.length && (path[0] !== 'metadata' || isLabelOrAnnotation(path)) && shapeAt(version.shape, path),
    )
    .slice(0, MAX_FIELDS)
    .map((path) => toFirstLeaf(path, version));
  const keys = wanted.flatMap(selectingFieldsOf);
  const maker = new ObjectMaker(version, random, { samples, hints: keys, lengths: [], words: [] });
  const scoreOf = (object: JsonObject): number => {
    const present = fieldsOf(object);
    return wanted.filter((path) =>
      present.some(([field, value]) => value !== null && path.length === field.length && covers(path, field, object)),
    ).length;
  };
  const isGood = (object: JsonObject): boolean => !version.validate(object).length && isUsable(object);

  let best: JsonObject | undefined;
  for (let tries = 0; tries < TRIES && (!best || scoreOf(best) < wanted.length); tries++) {
    // Some fields may exclude each other, or be hard to give a value that converts. So later tries ask for fewer.
    const made = maker.object([...wanted.filter(() => !random.chance(tries / TRIES)), ...keys.map(({ path }) => path)]);
    const object = made && withoutExtras(made, wanted, version);
    if (object && isGood(object) && (!best || scoreOf(object) > scoreOf(best))) best = object;
  }
  if (!best) return undefined;

  // Chance seldom gives a value that a step can parse, so each field that is still missing gets all that there are.
  for (const path of wanted.filter((each) => each.every((segment) => typeof segment === 'string'))) {
    const start: JsonObject = best;
    if (valueAt(start, path) !== undefined) continue;
    const candidates = scalarsOf(shapeAt(version.shape, path)!, random).map((value) => withField(start, path, value));
    const isFree = !samples.some((sample) => selects(sample.path, path));
    best = (isFree ? candidates.find(isGood) : undefined) ?? start;
  }

  const score = scoreOf(best);
  const isSampled = (field: FieldPath): boolean => samples.some(({ path }) => selects(path, field));
  const holds = (object: JsonObject): boolean => scoreOf(object) === score && isGood(object);
  let example = await shrink(best, holds, version.shape, isSampled);
  // With a value of its own in each field, a reader sees where it went, and two fields that are swapped show.
  const leaves = fieldsOf(example).filter(
    ([path]) => path.length > 1 && (path[0] !== 'metadata' || isLabelOrAnnotation(path)) && !isSampled(path),
  );
  for (const [index, [path, value]] of leaves.entries()) {
    const candidates = tellingValues(path, value, index).map((each) => withValueAt(example, path, each));
    example = candidates.find(holds) ?? example;
  }
  return example;
}

function isLabelOrAnnotation(path: PathPattern | FieldPath): path is readonly string[] {
  return path.length === 3 && path[0] === 'metadata' && path.every((step) => typeof step === 'string');
}

/** Of the metadata and the status, an example has only what is wanted. */
function withoutExtras(made: JsonObject, wanted: readonly PathPattern[], { blank }: VersionSchema): JsonObject {
  let object: JsonObject = { ...made, metadata: blank.metadata };
  for (const path of wanted.filter(isLabelOrAnnotation)) {
    const value = valueAt(made, path);
    if (value !== undefined) object = withField(object, path, value);
  }
  return wanted.some(([top]) => top === 'status') ? object : withValueAt(object, ['status'], undefined);
}

function tellingValues(path: FieldPath, value: Json, index: number): Json[] {
  if (typeof value === 'number' || typeof value === 'bigint') return [index + 2];
  if (typeof value === 'boolean') return [true];
  const name = path.findLast((step) => typeof step === 'string')!.replace(/.*\//, '');
  return typeof value === 'string'
    ? [`my-${name.replace(/(?<=[a-z])(?=[A-Z])/g, '-').toLowerCase()}`, `${index + 2}m0s`]
    : [];
}

/** An empty object or list would show little. */
function toFirstLeaf(path: PathPattern, version: VersionSchema): PathPattern {
  const [[step] = []] = childShapes(shapeAt(version.shape, path)!);
  return step === undefined ? path : toFirstLeaf([...path, step], version);
}
