import { CrdshiftError } from '../errors.js';
import { childShape, shapeAt } from '../schema/places.js';
import { ANY, fits, METADATA, shapeOf, type Shape } from '../schema/shape.js';
import {
  EACH_ITEM,
  formatPath,
  isSelector,
  type ItemSelector,
  type PathPattern,
  type PatternSegment,
} from '../json/path.js';
import { stringifyJson } from '../json/text.js';
import { equal, type Json } from '../json/value.js';
import { closest } from '../text/suggest.js';
import type { PathCheck } from './outline.js';
import { celRulesAt, isSharedName, namesOf } from './tolerance.js';

const TEXT = shapeOf({ type: 'string' });

/** The metadata that an expression can read. */
const READABLE_METADATA: Shape = {
  ...METADATA,
  fields: new Map([['name', TEXT], ['namespace', TEXT], ...METADATA.fields]),
};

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
    if (!source.from || source.to || source.requires || source.isRead) continue;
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

interface Place extends VersionShape {
  readonly path: PathPattern;
}

function check(
  { from, to, requires, isRead }: PathCheck,
  first: VersionShape,
  second: VersionShape,
): CrdshiftError | undefined {
  const places = [from && { path: from, ...first }, to && { path: to, ...second }].filter((look) => look !== undefined);
  if (requires) {
    if ('hasCelRule' in requires) return checkCelRule(places, requires.hasCelRule);
    return places[0] && ('allows' in requires ? checkValues(places[0], requires.allows) : checkTextKeys(places[0]));
  }
  const guarded = !isRead && places.find(({ path }) => isProtected(path));
  if (guarded) {
    const help = 'of the fields that every object has, steps can change only metadata.labels and metadata.annotations';
    return new CrdshiftError('invalid-rule', `a rule cannot act on ${formatPath(guarded.path)}`, { help });
  }

  const ends = places.map(({ path, shape }) => shape && follow(path, shape, isRead));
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

function checkTextKeys({ path, name, shape }: Place): CrdshiftError | undefined {
  const type = shape && shapeAt(shape, path)?.type;
  if (type !== 'boolean' && type !== 'integer' && type !== 'number') return undefined;
  const help = `write the table as rows, as in [[${type === 'boolean' ? true : 1}, …], …]`;
  const message = `the keys of an object are text, but in ${name} ${formatPath(path)} is of type ${type}`;
  return new CrdshiftError('invalid-rule', message, { help });
}

function checkValues({ path, name, shape }: Place, values: readonly string[]): CrdshiftError | undefined {
  const field = shape && shapeAt(shape, path);
  const wrong = field && values.find((value) => !canHold(field, value));
  if (!field || wrong === undefined) return undefined;
  const message = `in ${name}, ${formatPath(path)} cannot be ${stringifyJson(wrong)}`;
  const near = closestValue(field, wrong);
  return new CrdshiftError('invalid-rule', message, { help: near ? `did you mean ${near}?` : `it ${valuesOf(field)}` });
}

function canHold(shape: Shape, value: Json): boolean {
  return fits(value, shape) && (shape.keywords.enum?.some((each) => equal(each, value)) ?? true);
}

function closestValue({ keywords }: Shape, value: string): string | undefined {
  return closest(value, keywords.enum?.filter((each) => typeof each === 'string') ?? []);
}

function valuesOf({ type, keywords }: Shape): string {
  return keywords.enum ? `is one of ${keywords.enum.map(stringifyJson).join(', ')}` : `is of type ${type}`;
}

function checkCelRule(places: readonly Place[], wanted: string): CrdshiftError | undefined {
  if (!places.length || places.some(({ shape }) => !shape)) return undefined;
  const place = formatPath(places[0]!.path) || 'the object';
  const versions = places.map(({ shape, path }) => celRulesAt(shape!, path));
  if (versions.some((rules) => isSharedName(wanted, rules))) {
    const help = 'name each rule that you accept by the text of its rule';
    const message = `several CEL rules in ${place} have the message ${stringifyJson(wanted)}`;
    return new CrdshiftError('invalid-rule', message, { help });
  }
  const names = versions.flat().flatMap(namesOf);
  if (names.includes(wanted)) return undefined;
  const near = closest(wanted, names) ?? names.find((name) => name.includes(wanted));
  const help = near ? `did you mean ${stringifyJson(near)}?` : 'copy its rule or its message from the CRD';
  return new CrdshiftError('invalid-rule', `${place} has no CEL rule ${stringifyJson(wanted)}`, { help });
}

function isProtected([top, next]: PathPattern): boolean {
  return top === 'apiVersion' || top === 'kind' || (top === 'metadata' && (next === 'name' || next === 'namespace'));
}

function follow(path: PathPattern, root: Shape, isRead = false): DeadEnd | undefined {
  let shape = root;
  for (const [depth, segment] of path.entries()) {
    const next = (depth === 0 ? commonField(segment, isRead) : undefined) ?? stepInto(shape, segment, isRead);
    // An expression may read several fields below one that is misspelt, and that is one mistake.
    if (!next) return { path: isRead ? path.slice(0, depth + 1) : path, depth, shape };
    shape = next;
  }
  return undefined;
}

/** A field that every object has, whatever its schema says. */
function commonField(segment: PatternSegment, isRead: boolean): Shape | undefined {
  if (segment === 'metadata') return isRead ? READABLE_METADATA : METADATA;
  return segment === 'apiVersion' || segment === 'kind' ? TEXT : undefined;
}

function stepInto(shape: Shape, segment: PatternSegment, isRead: boolean): Shape | undefined {
  if (isRead && segment === EACH_ITEM && shape.type === 'object') return shape.values ?? ANY;
  const child = childShape(shape, segment);
  if (!isSelector(segment)) return child;
  const key = childShape(child, segment.key);
  return key && canHold(key, segment.value) ? child : undefined;
}

/** The selector that was probably meant, for one that no item can match. */
function correctSelector({ key, value }: ItemSelector, item: Shape): ItemSelector | undefined {
  const field = childShape(item, key);
  if (!field) {
    const near = closest(key, item.fields.keys());
    return near === undefined ? undefined : { key: near, value };
  }
  const near = canHold(field, String(value)) ? String(value) : closestValue(field, String(value));
  return near === undefined ? undefined : { key, value: near };
}

function suggest({ path, depth, shape }: DeadEnd): string | undefined {
  const before = path.slice(0, depth);
  const [segment, ...after] = path.slice(depth);
  const meant = (...middle: PatternSegment[]): string =>
    `did you mean ${formatPath([...before, ...middle, ...after])}?`;
  if (shape.items && isSelector(segment)) {
    const corrected = correctSelector(segment, shape.items);
    return corrected && meant(corrected);
  }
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
  const segment = path[depth];
  if (shape.items && isSelector(segment)) {
    const field = childShape(shape.items, segment.key);
    if (field) return `${segment.key} ${valuesOf(field)}`;
    return describe({ path: [...path.slice(0, depth), EACH_ITEM], depth: depth + 1, shape: shape.items });
  }
  if (shape.fields.size) return `${parent} has ${[...shape.fields.keys()].join(', ')}`;
  return shape.values ? `${parent} is a map: * stands for every value` : `${parent} is of type ${shape.type}`;
}
