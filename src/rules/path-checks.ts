import { CrdshiftError } from '../errors.js';
import { childShape, shapeAt } from '../schema/places.js';
import { METADATA, type Shape } from '../schema/shape.js';
import { EACH_ITEM, formatPath, type PathPattern, type PatternSegment } from '../json/path.js';
import { closest } from '../text/suggest.js';
import type { PathCheck } from './scope.js';

export interface VersionShape {
  readonly name: string;
  readonly shape: Shape | undefined;
}

/** Where a path leaves a schema: the first `depth` segments lead to `shape`, which lacks the next. */
interface DeadEnd {
  readonly path: PathPattern;
  readonly depth: number;
  readonly shape: Shape;
}

export function checkPaths(
  pathChecks: readonly PathCheck[],
  first: VersionShape,
  second: VersionShape,
): CrdshiftError[] {
  const failed = new Map<PathCheck, CrdshiftError>();
  for (const pathCheck of pathChecks) {
    const error = pathCheck.within.some((outer) => failed.has(outer)) ? undefined : check(pathCheck, first, second);
    if (error) failed.set(pathCheck, error.within(pathCheck.step));
  }
  return [...failed.values()];
}

/**
 * The faults of moves that have exactly one of their two paths, which is what a misspelling looks like.
 * A move with neither may be for fields that the CRD is about to gain. A move with a path that cannot be checked,
 * because its version is absent or a value step has reshaped its scope, is not judged either.
 */
export function checkMoves(
  pathChecks: readonly PathCheck[],
  first: VersionShape,
  second: VersionShape,
): CrdshiftError[] {
  const firstShape = first.shape;
  const secondShape = second.shape;
  if (!firstShape || !secondShape) return [];

  const failed = new Map<PathCheck, CrdshiftError>();
  for (const source of pathChecks) {
    if (!source.from || source.to || source.textKeys) continue;
    const destination = pathChecks.find((other) => isDestinationOf(source, other));
    if (!destination?.to) continue;
    // The steps inside a faulty move only repeat its fault.
    if (source.within.some((outer) => failed.has(outer))) continue;

    const hasSource = follow(source.from, firstShape) === undefined;
    const hasDestination = follow(destination.to, secondShape) === undefined;
    if (hasSource === hasDestination) continue;
    const missing = hasSource ? destination : source;
    const error = check(missing, first, second);
    if (error) failed.set(missing, error.within(missing.step));
  }
  return [...failed.values()];
}

/** Only a move has a check for each version, and it makes both in the same scope. */
function isDestinationOf(source: PathCheck, other: PathCheck): boolean {
  const isSameRule = other.step === source.step && other.within === source.within;
  return isSameRule && other.from === undefined && other.to !== undefined;
}

function check(
  { from, to, textKeys }: PathCheck,
  first: VersionShape,
  second: VersionShape,
): CrdshiftError | undefined {
  const places = [from && { path: from, ...first }, to && { path: to, ...second }].filter((look) => look !== undefined);
  if (textKeys) return places[0] && checkTextKeys(places[0]);
  const guarded = places.find(({ path }) => isProtected(path));
  if (guarded) {
    const help = 'of the fields that every object has, steps can change only metadata.labels and metadata.annotations';
    return new CrdshiftError('invalid-rule', `a rule cannot act on ${formatPath(guarded.path)}`, { help });
  }

  const ends = places.map(({ path, shape }) => shape && follow(path, shape));
  if (!ends.every((end) => end !== undefined)) return undefined;
  const [end, otherEnd] = ends.toSorted((a, b) => b.depth - a.depth);
  if (!end) return undefined;

  const field = formatPath(end.path);
  const other = from ? second : first;
  const swapped = !otherEnd && other.shape && !follow(end.path, other.shape);
  const order = `only ${other.name} has it; paths mean the two versions' own fields, so move a child before its parent`;
  const message = otherEnd
    ? `neither ${first.name} nor ${second.name} has a field ${field}`
    : `${places[0]!.name} has no field ${field}`;
  const help = swapped ? order : (suggest(end) ?? (otherEnd && suggest(otherEnd)) ?? describe(end));
  return new CrdshiftError('unknown-field', message, { help });
}

function checkTextKeys({ path, name, shape }: VersionShape & { path: PathPattern }): CrdshiftError | undefined {
  const type = shape && shapeAt(shape, path)?.type;
  if (type !== 'boolean' && type !== 'integer' && type !== 'number') return undefined;
  const help = `write the table as rows, as in [[${type === 'boolean' ? true : 1}, …], …]`;
  const message = `the keys of an object are text, but in ${name} ${formatPath(path)} is of type ${type}`;
  return new CrdshiftError('invalid-rule', message, { help });
}

function isProtected([top, next]: PathPattern): boolean {
  return top === 'apiVersion' || top === 'kind' || (top === 'metadata' && (next === 'name' || next === 'namespace'));
}

function follow(path: PathPattern, root: Shape): DeadEnd | undefined {
  let shape = root;
  for (const [depth, segment] of path.entries()) {
    const next = depth === 0 && segment === 'metadata' ? METADATA : childShape(shape, segment);
    if (!next) return { path, depth, shape };
    shape = next;
  }
  return undefined;
}

function suggest({ path, depth, shape }: DeadEnd): string | undefined {
  const before = path.slice(0, depth);
  const [segment, ...after] = path.slice(depth);
  const meant = (...middle: PatternSegment[]): string =>
    `did you mean ${formatPath([...before, ...middle, ...after])}?`;
  if (shape.type === 'array') return typeof segment === 'string' ? meant(EACH_ITEM, segment) : meant(EACH_ITEM);
  const near = typeof segment === 'string' ? closest(segment, shape.fields.keys()) : undefined;
  if (near !== undefined) return meant(near);

  // A map's key with dots in it, as in metadata.labels.example.com/tier.
  const key = path.slice(depth - 1);
  const dotted = before.length > 1 && shape.type !== 'object' && key.every((name) => typeof name === 'string');
  if (!dotted || !key.join('').includes('/')) return undefined;
  return `did you mean ${formatPath([...before.slice(0, -1), key.join('.')])}?`;
}

function describe({ path, depth, shape }: DeadEnd): string {
  const parent = formatPath(path.slice(0, depth)) || 'the object';
  if (shape.fields.size) return `${parent} has ${[...shape.fields.keys()].join(', ')}`;
  return shape.values ? `${parent} is a map: * stands for every value` : `${parent} is of type ${shape.type}`;
}
