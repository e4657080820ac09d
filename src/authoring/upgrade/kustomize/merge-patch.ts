// Strategic merge patches. kustomize has no merge keys for a custom resource, so a patch replaces a list whole.
import { childrenOf, valueAt, type FieldPath } from '../../../json/field.js';
import { get, isObject, keysOf, withMember, type Json, type JsonObject } from '../../../json/value.js';
import type { Origins } from '../../../yaml/matching.js';
import type { FieldMap } from '../fields/field-map.js';
import { differingLeaves, equalApartFromNulls, withField } from '../fields/paths.js';
import type { Change } from './change.js';

const DIRECTIVE = '$patch';
const IDENTITY = [['apiVersion'], ['kind'], ['metadata', 'name'], ['metadata', 'namespace']];

/** `undefined` if the patch deletes the object. A patch cannot change what identifies it. */
export function applyMergePatch(object: JsonObject, patch: JsonObject): JsonObject | undefined {
  const merged = merge(object, patch) as JsonObject | undefined;
  return merged && IDENTITY.reduce((result, path) => withField(result, path, valueAt(object, path)), merged);
}

function merge(base: Json | undefined, patch: Json): Json | undefined {
  if (!isObject(patch)) return patch ?? undefined;
  if (patch[DIRECTIVE] === 'delete') return undefined;
  let result = isObject(base) && patch[DIRECTIVE] !== 'replace' ? base : {};
  for (const [key, value] of Object.entries(patch)) {
    if (key !== DIRECTIVE) result = withMember(result, key, merge(get(result, key), value ?? null));
  }
  return result;
}

/** The patch with only what names its object, and a directive for the whole object. */
export function headOf(patch: JsonObject): JsonObject {
  const head = ['apiVersion', 'kind', 'metadata', DIRECTIVE];
  return Object.fromEntries(Object.entries(patch).filter(([key]) => head.includes(key)));
}

/** One patch that makes all these changes in the new version, or `undefined` if none is found. */
export function rewriteMergePatch(
  patch: JsonObject,
  changes: readonly Change[],
): { patch: JsonObject; origins: Origins } | undefined {
  const sources = new Map<string, FieldPath>();
  const origins: Origins = (path) => sources.get(JSON.stringify(path));
  // A patch that only made the difference would stop pinning the values that its base happens to have too.
  const model = changes.find(({ map }) => map);
  const restated = model?.map ? restate(patch, model, model.map, sources) : patch;
  for (const start of [restated, withoutLabels(headOf(patch))]) {
    const candidate = changes.reduce((draft, change) => complete(draft, change, changes), start);
    const holds = changes.every((each) =>
      equalApartFromNulls(applyMergePatch(each.newBefore, candidate), each.newAfter),
    );
    if (holds) return { patch: candidate, origins };
  }
  return undefined;
}

function withoutLabels(head: JsonObject): JsonObject {
  if (!isObject(head.metadata)) return head;
  const { labels: _labels, annotations: _annotations, ...metadata } = head.metadata;
  return { ...head, metadata };
}

/** Says each thing that the patch says at the place where its field has gone. */
function restate(patch: JsonObject, change: Change, map: FieldMap, sources: Map<string, FieldPath>): JsonObject {
  const { before, after, newAfter } = change;
  const converted = map.convert(after);
  let result = withoutLabels(headOf(patch));
  const write = (place: FieldPath, value: Json | undefined, source: FieldPath): void => {
    if (value === undefined) return;
    result = withField(result, place, value);
    if (!equalApartFromNulls(place, source)) sources.set(JSON.stringify(place), source);
  };

  function visit(value: Json, path: FieldPath): void {
    if (value === null || get(value, DIRECTIVE) === 'delete') {
      for (const place of map.destinationsOf(before, path).map(upToList)) {
        if (valueAt(newAfter, place) == null) write(place, value, path);
      }
    } else if (isObject(value)) {
      const members = childrenOf(withMember(value, DIRECTIVE, undefined));
      const [place, ...more] = value[DIRECTIVE] || !members.length ? map.destinationsOf(after, path) : [];
      if (place && !more.length && isObject(valueAt(newAfter, place)) && upToList(place).length === place.length) {
        write(place, valueAt(result, place) ?? {}, path);
        write([...place, DIRECTIVE], value[DIRECTIVE], [...path, DIRECTIVE]);
      }
      for (const [key, member] of members) visit(member, [...path, key]);
    } else {
      const without = map.convert(withField(after, path, undefined));
      const affected = converted && without ? differingLeaves(converted, without) : [];
      const places = affected.length ? affected : map.destinationsOf(after, path);
      for (const place of places.map(upToList)) write(place, valueAt(newAfter, place), path);
    }
  }

  const head = headOf(patch);
  for (const [key, value] of childrenOf(patch)) if (!Object.hasOwn(head, key)) visit(value, [key]);
  for (const key of ['labels', 'annotations']) {
    const value = get(patch.metadata, key);
    if (value !== undefined) visit(value, ['metadata', key]);
  }
  return result;
}

function upToList(path: FieldPath): FieldPath {
  const index = path.findIndex((step) => typeof step === 'number');
  return index < 0 ? path : path.slice(0, index);
}

/** Adds to a patch whatever it lacks to make one change. */
function complete(patch: JsonObject, { newBefore, newAfter }: Change, all: readonly Change[]): JsonObject {
  let result = patch;
  function visit(got: Json | undefined, wanted: Json | undefined, path: FieldPath): void {
    if (equalApartFromNulls(got ?? undefined, wanted ?? undefined)) return;
    if (isObject(got) && isObject(wanted)) {
      for (const key of keysOf([got, wanted])) visit(get(got, key), get(wanted, key), [...path, key]);
      return;
    }
    const needsNull = all.some((change) => valueAt(change.newBefore, path) !== undefined);
    result = withField(result, path, wanted ?? (needsNull ? null : undefined));
  }
  visit(applyMergePatch(newBefore, patch), newAfter, []);
  return result;
}
