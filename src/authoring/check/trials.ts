import type { Shape } from '../../schema/shape.js';
import { fieldsOf } from '../../json/field.js';
import { mapItems, mapMembers, isList, isObject, type Json, type JsonObject } from '../../json/value.js';
import { isSelector, type PathPattern } from '../../json/path.js';
import { childShape, childShapes, inLine, shapeAt } from '../../schema/places.js';
import type { SeededRandom } from './random.js';
import type { Trial } from './finding.js';
import { ObjectMaker } from './generate.js';
import { tryConvert, type InstrumentedConversion, type OrientedRule, type Route } from '../instrumented.js';
import type { Sample } from './samples.js';
import { literalsIn } from './scalars.js';
import { fieldPairsOf } from './field-pairs.js';

const MAX_TEXT = 65_536;
const MAX_ITEMS = 100;
const PAST_FLOAT = 1e39;

/** The fields that can go wrong: those that the two schemas disagree on, and those that a step can reach. */
export function focusOf({ from, to, direct }: Route): PathPattern[] {
  const acting = (direct?.rules ?? []).filter(({ rule }) => rule.changesData);
  const ends = acting.flatMap(({ here, there }) => [here, there].filter((end) => end !== undefined));
  const walk = (shape: Shape, twin: Shape | undefined, path: PathPattern): PathPattern[] => {
    if (shape === twin && !ends.some((end) => inLine(end, path))) return [];
    const below = childShapes(shape).flatMap(([step, child]) => walk(child, childShape(twin, step), [...path, step]));
    return path.length ? [path, ...below] : below;
  };
  return walk(from.shape, to.shape, []);
}

/** Generated objects for one route: each whole and with an edit, then as a fragment. */
export function* trialsOf(
  instrumented: InstrumentedConversion,
  route: Route,
  runs: number,
  random: SeededRandom,
  samples: ReadonlyMap<string, Sample[]>,
): Iterable<Trial> {
  const { from, to, direct } = route;
  const rules = direct?.rules ?? [];
  const cells = (effect: 'mapValues' | 'mapKeys'): Sample[] =>
    rules.flatMap(({ rule, here }) =>
      rule.effect === effect && here ? { path: here, values: rule.table.flat() } : [],
    );
  const focus = focusOf(route);
  const pairs = fieldPairsOf(route, focus);
  // Random values are small, so a size that only the target refuses is asked for on purpose.
  const excess = (
    bound: 'maxLength' | 'maxItems',
    most: number,
    make: (size: number, here: Shape) => Json[],
  ): Sample[] =>
    pairs.flatMap(({ path, here, there }) => {
      const limit = there.keywords[bound] ?? Infinity;
      return limit <= most && limit < (here.keywords[bound] ?? Infinity) ? { path, values: make(limit + 1, here) } : [];
    });
  const inputs = rules.map((rule) => ({ here: rule.here, reads: inputsOf(rule) })).filter(({ reads }) => reads.length);
  const reads = inputs.flatMap((each) => each.reads);
  const spelt = reads.flatMap(({ values }) => values).filter((value) => typeof value === 'string');
  const words = [...new Set([...wordsOf(direct?.edge.steps), ...spelt])];
  const sources = new ObjectMaker(from, random, {
    samples: samples.get(from.name) ?? [],
    hints: [
      ...cells('mapValues'),
      ...reads.map(withNearValues),
      ...excess('maxLength', MAX_TEXT, (size) => ['a'.repeat(size)]),
      ...pairs.flatMap(({ path, there }) => (there.keywords.format === 'float' ? { path, values: [PAST_FLOAT] } : [])),
    ],
    lengths: excess('maxItems', MAX_ITEMS, (size, { keywords }) => [size, keywords.minItems ?? 0]),
    repeats: pairs
      .filter(({ here, there }) => here.items && here.atomic && there.items && !there.atomic)
      .map(({ path }) => path),
    words,
  });
  const targets = new ObjectMaker(to, random, { samples: samples.get(to.name) ?? [], hints: [], lengths: [], words });

  const keys = cells('mapKeys').flatMap(({ path, values }) => values.map((key) => [...path, key as string]));
  const named = [...rules.flatMap(({ here }) => (here?.length ? [here] : [])), ...keys].filter((path) =>
    shapeAt(from.shape, path),
  );
  // Each object is asked for so many fields that each field is tried several times.
  const stride = Math.ceil((focus.length * 8) / runs);

  for (let run = 0; run < runs; run++) {
    const wanted = Array.from({ length: stride }, (_, index) => focus[(run * stride + index) % focus.length]!);
    if (named.length) wanted.push(named[run % named.length]!);
    // A rule that reads other fields fires only in an object that has those too.
    for (const { here, reads: needed } of inputs.filter(() => random.chance(Math.min(0.5, 4 / inputs.length)))) {
      const paths = [here ?? [], ...needed.map(({ path }) => path)];
      wanted.push(...paths.filter((path) => path.length && shapeAt(from.shape, path)));
    }
    const object = sources.object(run % 10 === 9 ? [] : wanted);
    if (!object) continue;
    yield { object, form: 'valid', edit: direct && editOf(tryConvert(instrumented.stepsOnly, object, from, to)) };
    if (direct) yield { object: fragmentOf(object, from.shape, run, random), form: 'fragment' };
  }

  function editOf(target: JsonObject | undefined): Trial['edit'] {
    const [path] =
      random.pick(fieldsOf(target ?? {}).filter(([[top]]) => !/^(apiVersion|kind|metadata)$/.test(`${top}`))) ?? [];
    const shape = path && shapeAt(to.shape, path);
    return shape && { path, value: random.chance(0.3) ? undefined : targets.value(shape, path) };
  }
}

/** The fields that decide whether a rule fires, with the values that it looks for. */
function inputsOf({ here = [], reads, conditions, runs }: OrientedRule): Sample[] {
  return runs ? [...selectingFieldsOf(here), ...reads, ...conditions.flatMap((condition) => condition.reads)] : [];
}

/** For each selector in a path, the field that it tests and the value that it looks for. */
export function selectingFieldsOf(path: PathPattern): Sample[] {
  return path.flatMap((segment, index) =>
    isSelector(segment) ? { path: [...path.slice(0, index + 1), segment.key], values: [segment.value] } : [],
  );
}

/** A number may be a bound, so its neighbours are tried too. With no value spelt, two fields may have to be equal. */
function withNearValues({ path, values }: Sample): Sample {
  const near = values.flatMap((value): Json[] => (typeof value === 'number' ? [value, value - 1, value + 1] : [value]));
  return { path, values: near.some((value) => typeof value === 'string') ? near : [...near, 'a', 'a', 1] };
}

/**
 * Some of an object's fields or, every other time, only some of its empty parents. As in a server-side apply, an atomic
 * value is whole and an item has its keys.
 */
function fragmentOf(
  { apiVersion, kind, metadata, ...body }: JsonObject,
  root: Shape,
  run: number,
  random: SeededRandom,
): JsonObject {
  const thin = (value: Json, shape: Shape | undefined, keys: readonly string[] = []): Json | undefined => {
    if (random.chance(0.25)) return undefined;
    if (isObject(value) && !shape?.atomic) {
      return mapMembers(value, (member, key) => (keys.includes(key) ? member : thin(member, childShape(shape, key))));
    }
    if (isList(value) && shape?.listKeys) return mapItems(value, (item) => thin(item, shape.items, shape.listKeys));
    return run % 2 ? undefined : value;
  };
  return { apiVersion, kind, metadata: run % 3 ? metadata : {}, ...(thin(body, root) as JsonObject | undefined) };
}

/** The text that the pairs among these steps mention. */
function wordsOf(steps: unknown): string[] {
  if (typeof steps === 'function') return literalsIn(String(steps));
  return typeof steps === 'object' && steps ? [...new Set(Object.values(steps).flatMap(wordsOf))] : [];
}
