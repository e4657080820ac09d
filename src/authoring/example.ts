// Makes an object for people to read: it has the fields that change between two versions, and little else.
import { fieldsOf, withValueAt, type FieldPath } from '../json/field.js';
import { selects, type PathPattern } from '../json/path.js';
import type { Json, JsonObject } from '../json/value.js';
import { childShapes, shapeAt } from '../schema/places.js';
import { ObjectMaker } from './check/generate.js';
import { SeededRandom } from './check/random.js';
import { readSamples } from './check/samples.js';
import type { CompiledConversion } from '../convert/compiled.js';
import { shrink } from './check/shrink.js';
import type { VersionSchema } from './instrumented.js';

const MAX_FIELDS = 24;
const TRIES = 30;

/** A valid object for which `isUsable` holds, with as many of `fields` as will go together. It has no status. */
export async function makeExample(
  compiled: CompiledConversion,
  version: VersionSchema,
  fields: readonly PathPattern[],
  isUsable: (object: JsonObject) => boolean = () => true,
): Promise<JsonObject | undefined> {
  const random = new SeededRandom(1);
  const samples = readSamples(compiled, random).get(version.name) ?? [];
  const maker = new ObjectMaker(version, random, { samples, hints: [], lengths: [], words: [] });
  const wanted = fields
    .filter((path) => path.length && path[0] !== 'status' && path[0] !== 'metadata' && shapeAt(version.shape, path))
    .slice(0, MAX_FIELDS)
    .map((path) => toFirstLeaf(path, version));
  const scoreOf = (object: JsonObject): number => {
    const present = fieldsOf(object);
    return wanted.filter((path) => present.some(([field, value]) => value !== null && selects(path, field))).length;
  };
  const isGood = (object: JsonObject): boolean => !version.validate(object).length && isUsable(object);

  let best: JsonObject | undefined;
  for (let tries = 0; tries < TRIES && (!best || scoreOf(best) < wanted.length); tries++) {
    // Some fields may exclude each other, or be hard to give a value that converts. So later tries ask for fewer.
    const made = maker.object(wanted.filter(() => !random.chance(tries / TRIES)));
    const object = made && { ...withValueAt(made, ['status'], undefined), metadata: version.blank.metadata };
    if (object && isGood(object) && (!best || scoreOf(object) > scoreOf(best))) best = object;
  }
  if (!best) return undefined;

  const score = scoreOf(best);
  const isSampled = (field: FieldPath): boolean => samples.some(({ path }) => selects(path, field));
  const holds = (object: JsonObject): boolean => scoreOf(object) === score && isGood(object);
  let example = await shrink(best, holds, version.shape, isSampled);
  // With a value of its own in each field, a reader sees where it went, and two fields that are swapped show.
  const leaves = fieldsOf(example).filter(([path]) => path.length > 1 && path[0] !== 'metadata' && !isSampled(path));
  for (const [index, [path, value]] of leaves.entries()) {
    const candidates = tellingValues(path, value, index).map((each) => withValueAt(example, path, each));
    example = candidates.find(holds) ?? example;
  }
  return example;
}

function tellingValues(path: FieldPath, value: Json, index: number): Json[] {
  if (typeof value === 'number' || typeof value === 'bigint') return [index + 2];
  if (typeof value === 'boolean') return [true];
  const name = path.findLast((step) => typeof step === 'string')!;
  return typeof value === 'string'
    ? [`my-${name.replace(/(?<=[a-z])(?=[A-Z])/g, '-').toLowerCase()}`, `${index + 2}m0s`]
    : [];
}

/** An empty object or list would show little. */
function toFirstLeaf(path: PathPattern, version: VersionSchema): PathPattern {
  const [[step] = []] = childShapes(shapeAt(version.shape, path)!);
  return step === undefined ? path : toFirstLeaf([...path, step], version);
}
