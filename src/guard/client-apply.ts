// kubectl deletes the fields that the last manifest had and this one lacks, by the paths of the last one. If the
// manifest has changed its version, a field that moved is no longer there, and so would stay for good.
import { versionNameOf } from '../convert/error.js';
import { convertApplied, lastAppliedOf } from '../convert/last-applied.js';
import { withoutDefaults } from '../schema/defaults.js';
import { shapeAt } from '../schema/places.js';
import { ANY } from '../schema/shape.js';
import { bodyOf } from '../steps/body.js';
import { fieldsOf, valueAt, withValueAt, type FieldPath } from '../json/field.js';
import { equal, get, isObject, type Json, type JsonObject } from '../json/value.js';
import type { GuardedKind } from './kind.js';
import { managersOf, type Write } from './write.js';

/** The fields that a client-side apply would have deleted, had the last manifest been of the same version. */
export function findUnfinishedDeletions(kind: GuardedKind, write: Write): FieldPath[] {
  const { object, oldObject } = write;
  if (!oldObject || !mayBeClientSideApply(write)) return [];
  const before = lastAppliedOf(oldObject);
  if (!before || before.apiVersion === object.apiVersion) return [];
  const after = lastAppliedOf(object);
  if (!after || after.apiVersion !== object.apiVersion) return [];
  if (keepsOldPaths(after, object, kind.tryConvert(oldObject, versionNameOf(before)) ?? before)) return [];

  const version = versionNameOf(object);
  const converted = convertApplied(before, oldObject, kind.compiled.annotations, kind.tryConvert);
  if (!converted) return [];
  const shape = kind.compiled.shapes.get(version) ?? ANY;

  /** The outermost paths to delete at or under `path`. As for kubectl, a list is one value. */
  function findAt(path: FieldPath, was: Json | undefined, is: Json | undefined): FieldPath[] {
    const live = valueAt(object, path);
    if (was === undefined || live === undefined) return [];
    if (!isObject(was) || !isObject(live)) {
      const isUntouched = equal(live, valueAt(oldObject, path));
      // An apply has already deleted a field that did not move. `kubectl apply edit-last-applied` leaves it on purpose.
      const hasMoved = valueAt(before, path) === undefined;
      return is === undefined && isUntouched && hasMoved ? [path] : [];
    }
    const inner = Object.keys(was).flatMap((key) => findAt([...path, key], get(was, key), get(is, key)));
    if (is !== undefined) return inner;
    // The steps may have put other writers' fields into this struct, so it goes only if nothing else is left in it.
    const rest = inner.reduce((value, field) => withValueAt(value, field.slice(path.length), undefined), live);
    return equal(withoutDefaults(rest, shapeAt(shape, path) ?? ANY), {}) ? [path] : inner;
  }
  return findAt([], bodyOf(converted), bodyOf(after)).filter(([top]) => top !== 'status' || !kind.hasStatus(version));
}

/** Whether the new manifest still lists a field where only the old version has it, so that it was not dropped. */
function keepsOldPaths(manifest: JsonObject, live: JsonObject, inOldVersion: JsonObject): boolean {
  const [now, was] = [bodyOf(live), bodyOf(inOldVersion)];
  return fieldsOf({ ...bodyOf(manifest), status: undefined }).some(
    ([path, value]) => value !== null && valueAt(was, path) !== undefined && valueAt(now, path) === undefined,
  );
}

export function withoutFields(object: JsonObject, fields: readonly FieldPath[]): JsonObject {
  return fields.reduce((rest, field) => withValueAt(rest, field, undefined), object);
}

/** `kubectl apply set-last-applied` names no field manager. A server-side apply deletes by itself, and rightly. */
function mayBeClientSideApply({ object, isStatus, fieldManager }: Write): boolean {
  const isServerSide = managersOf(object).some(
    ({ manager, operation, subresource, apiVersion }) =>
      manager === fieldManager && operation === 'Apply' && !subresource && apiVersion === object.apiVersion,
  );
  return !isStatus && fieldManager !== undefined && !isServerSide;
}
