// JSON patches (RFC 6902), one operation at a time.
import { valueAt, type FieldPath } from '../../../json/field.js';
import { get, isList, isObject, keysOf, withMember, type Json, type JsonObject } from '../../../json/value.js';
import type { FieldMap } from '../fields/field-map.js';
import { equalApartFromNulls, withField } from '../fields/paths.js';
import { splitPointer } from '../leftovers.js';
import type { Change } from './change.js';

/** `undefined` if the operation does not apply. Like kustomize, it lets `replace` set a member that is missing. */
export function applyOperation(object: JsonObject, operation: Json): JsonObject | undefined {
  const op = get(operation, 'op');
  const path = resolve(object, get(operation, 'path'));
  if (op === 'move' || op === 'copy') {
    const from = resolve(object, get(operation, 'from'));
    const value = from && valueAt(object, from);
    if (!from || value === undefined) return undefined;
    const rest = op === 'move' ? withField(object, from, undefined) : object;
    return applyOperation(rest, { op: 'add', path: get(operation, 'path'), value });
  }
  if (!path) return undefined;
  const value = get(operation, 'value') ?? null;
  const last = path.at(-1);
  const parent = valueAt(object, path.slice(0, -1));
  const exists = valueAt(object, path) !== undefined;
  if (op === 'test') return equalApartFromNulls(valueAt(object, path) ?? null, value) ? object : undefined;
  if (op === 'remove') return exists ? withField(object, path, undefined) : undefined;
  if (op === 'add' && isList(parent) && typeof last === 'number') {
    return withField(object, path.slice(0, -1), parent.toSpliced(last, 0, value));
  }
  return op === 'add' || (op === 'replace' && (exists || isObject(parent)))
    ? withField(object, path, value)
    : undefined;
}

/** `undefined` if the parent of the field is missing. */
function resolve(object: JsonObject, pointer: Json | undefined): FieldPath | undefined {
  if (typeof pointer !== 'string') return undefined;
  const path: (string | number)[] = [];
  for (const step of splitPointer(pointer)) {
    const parent = valueAt(object, path);
    if (isList(parent) && /^(-|-?\d+)$/.test(step)) {
      const index = step === '-' ? parent.length : Number(step) + (step.startsWith('-') ? parent.length : 0);
      if (index < 0 || index > parent.length) return undefined;
      path.push(index);
    } else if (isObject(parent)) path.push(step);
    else return undefined;
  }
  return path;
}

function pointerTo(path: FieldPath): string {
  return path.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

/** Operations that make all these changes in the new version, or `undefined` if none are found. */
export function rewriteOperation(operation: JsonObject, changes: readonly Change[]): readonly Json[] | undefined {
  const holds = (operations: readonly Json[]): boolean =>
    changes.every(({ newBefore, newAfter }) => equalApartFromNulls(applyAll(newBefore, operations), newAfter));
  for (const candidate of candidatesFor(operation, changes)) if (holds(candidate)) return candidate;
  return undefined;
}

/** How many of the patched objects are tried as a model for the new operations. */
const MAX_MODELS = 8;

/** The closer a candidate is to what the author wrote, the earlier it comes. */
function* candidatesFor(operation: JsonObject, changes: readonly Change[]): Generator<readonly Json[]> {
  yield [operation];
  for (const change of changes.filter(({ before, newBefore }) => before !== newBefore).slice(0, MAX_MODELS)) {
    const moved = change.map ? restate(operation, change, change.map) : [];
    const reached = applyAll(change.newBefore, moved);
    const repairs = reached ? operationsBetween(reached, change.newAfter) : [];
    const restated = reached ? [[...moved, ...repairs]] : [];
    const direct = operationsBetween(change.newBefore, change.newAfter);
    // A test that was dropped would no longer guard anything.
    if (operation.op === 'test') yield* restated;
    // Many repairs mean that an item landed at another index. They would copy the base's items into the patch.
    else if (repairs.length > direct.length) yield* [direct, ...restated];
    else yield* [...restated, direct];
  }
}

function applyAll(object: JsonObject, operations: readonly Json[]): JsonObject | undefined {
  return operations.reduce<JsonObject | undefined>((result, each) => result && applyOperation(result, each), object);
}

/** The same operation, at the places where its field has gone. */
function restate(operation: JsonObject, { before, after, newBefore, newAfter }: Change, map: FieldMap): JsonObject[] {
  const { op, from } = operation;
  const path = resolve(before, operation.path);
  const places = path ? map.destinationsOf(op === 'remove' ? before : after, path) : [];
  return places.flatMap<JsonObject>((place) => {
    const appends = (operation.path as string).endsWith('/-') && typeof place.at(-1) === 'number';
    const moved = { ...operation, path: pointerTo(appends ? [...place.slice(0, -1), '-'] : place) };
    const value = valueAt(op === 'remove' ? newBefore : newAfter, place);
    if (value === undefined) return [];
    if (op === 'remove') return moved;
    if (from === undefined) return withMember(moved, 'value', value);
    const source = resolve(before, from);
    const [newSource] = source ? map.destinationsOf(before, source) : [];
    return newSource ? { ...moved, from: pointerTo(newSource) } : [];
  });
}

function operationsBetween(from: Json | undefined, to: Json | undefined, path: FieldPath = []): JsonObject[] {
  if (equalApartFromNulls(from ?? undefined, to ?? undefined)) return [];
  const pointer = pointerTo(path);
  if (to == null) return [{ op: 'remove', path: pointer }];
  if (isObject(from) && isObject(to)) {
    return keysOf([from, to]).flatMap((key) => operationsBetween(get(from, key), get(to, key), [...path, key]));
  }
  if (isList(from) && isList(to)) return operationsBetweenLists(from, to, path);
  // For a member, `add` works whether or not it is there.
  return [{ op: typeof path.at(-1) === 'number' ? 'replace' : 'add', path: pointer, value: to }];
}

/** Leaves the equal items at both ends alone, edits those between, and removes or adds the rest. */
function operationsBetweenLists(from: readonly Json[], to: readonly Json[], path: FieldPath): JsonObject[] {
  const shorter = Math.min(from.length, to.length);
  let head = 0;
  while (head < shorter && equalApartFromNulls(from[head], to[head])) head++;
  let tail = 0;
  while (head + tail < shorter && equalApartFromNulls(from.at(-1 - tail), to.at(-1 - tail))) tail++;
  const paired = shorter - tail;
  return [
    ...from.slice(0, paired).flatMap((item, index) => operationsBetween(item, to[index], [...path, index])),
    ...from.slice(paired, from.length - tail).map(() => ({ op: 'remove', path: pointerTo([...path, paired]) })),
    ...to
      .slice(paired, to.length - tail)
      .map((value, index) => ({ op: 'add', path: pointerTo([...path, tail ? paired + index : '-']), value })),
  ];
}
