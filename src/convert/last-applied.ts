// Client-side apply finds what to delete by comparing a manifest with this annotation, whatever the version of each.
import type { RemainderAnnotations } from '../remainder/annotations.js';
import { bodyOf, mapOf } from '../steps/body.js';
import { childrenOf, fieldsOf, valueAt, withValueAt, type FieldPath } from '../json/field.js';
import { canonicalJson } from '../json/text.js';
import { equal, get, isObject, mapMembers, type Json, type JsonObject } from '../json/value.js';
import type { TryConvert } from './adopt.js';
import { versionNameOf } from './error.js';
import { parseObject } from './stashes.js';

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
/** Each trial converts the object. Further values in doubt count as applied only if the live object has the same. */
const MAX_TRIALS = 50;

type Value = [path: FieldPath, value: Json];

/** The manifest that was last applied to the object, if it has a readable one of its own kind. */
export function lastAppliedOf(object: JsonObject): JsonObject | undefined {
  const manifest = parseObject(get(mapOf(object, 'annotations'), LAST_APPLIED));
  const isWhole =
    manifest?.kind === object.kind && typeof manifest?.apiVersion === 'string' && isObject(manifest.metadata);
  return isWhole ? manifest : undefined;
}

/**
 * The manifest as it would have been written in the version of the `live` object. The next apply may delete whatever is
 * in it. So it has no entries, no value that the steps fill in by themselves, and none into which they have put another
 * writer's field. `undefined` if it does not convert.
 */
export function convertApplied(
  manifest: JsonObject,
  live: JsonObject,
  annotations: RemainderAnnotations,
  convert: TryConvert,
): JsonObject | undefined {
  const version = versionNameOf(live);
  const converted = convert(manifest, version);
  if (!converted) return undefined;
  const { apiVersion, kind, metadata, ...fields } = manifest;
  const bare = convert({ apiVersion, kind, metadata, ...onlyParentsOf(fields) }, version) ?? {};
  const written = new Set(fieldsOf(fields).map(([, value]) => canonicalJson(value)));

  const withoutEntries = (object: JsonObject): JsonObject =>
    withValueAt(object, ['metadata', 'annotations'], annotations.take(mapOf(object, 'annotations')).own);
  const viewOf = (object: JsonObject): JsonObject | undefined => {
    const view = convert(object, versionNameOf(manifest));
    return view && bodyOf(withoutEntries(view));
  };
  let liveValues: Value[] | undefined;
  let trials = 0;
  /**
   * Whether deleting the live field would change, in the manifest's version, the manifest's fields and no others.
   * `undefined` if that cannot be tried.
   */
  const holdsOnlyApplied = (path: FieldPath): boolean | undefined => {
    const view = trials++ < MAX_TRIALS && viewOf(withValueAt(live, path, undefined));
    if (!view) return undefined;
    liveValues ??= valuesOf(viewOf(live) ?? {});
    const changed = liveValues.filter(([field, value]) => !equal(valueAt(view, field), value));
    return changed.length > 0 && changed.every(([field]) => valueAt(manifest, field) !== undefined);
  };
  const isApplied = ([path, value]: Value): boolean => {
    if (equal(valueAt(manifest, path), value)) return true;
    const isWritten = written.has(canonicalJson(value));
    if (equal(valueAt(bare, path), value)) return isWritten && holdsOnlyApplied(path) === true;
    const now = valueAt(live, path);
    if (now === undefined) return true;
    // A step may also fill a struct that only the manifest's values bring about, and that `bare` lacks.
    return equal(now, value) ? isWritten || holdsOnlyApplied(path) !== false : holdsOnlyApplied(path) === true;
  };
  const others = valuesOf({ ...converted, apiVersion: undefined, metadata: undefined }).filter(
    (each) => !isApplied(each),
  );
  return withoutEntries(others.reduce((object, [path]) => withoutValue(object, path), converted));
}

/** As for kubectl, a list is one value. */
function valuesOf(object: JsonObject, path: FieldPath = []): Value[] {
  return childrenOf(object).flatMap(([key, member]) =>
    isObject(member) ? valuesOf(member, [...path, key]) : [[[...path, key], member]],
  );
}

/** A struct that is left empty goes too, or the next apply would delete it with all that others have put there. */
function withoutValue(object: JsonObject, path: FieldPath): JsonObject {
  const rest = withValueAt(object, path, undefined);
  const parent = path.slice(0, -1);
  return parent.length > 0 && equal(valueAt(rest, parent), {}) ? withoutValue(rest, parent) : rest;
}

function onlyParentsOf(object: JsonObject): JsonObject {
  return mapMembers(object, (member) => (isObject(member) ? onlyParentsOf(member) : undefined));
}
