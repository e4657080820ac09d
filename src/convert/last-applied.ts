// Client-side apply finds what to delete by comparing a manifest with this annotation, whatever the version of each.
import type { RemainderAnnotations } from '../remainder/annotations.js';
import { mapOf } from '../steps/body.js';
import { fieldsOf, valueAt, withValueAt } from '../json/field.js';
import { equal, get, isObject, mapMembers, type JsonObject } from '../json/value.js';
import type { TryConvert } from './adopt.js';
import { parseObject } from './stashes.js';

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** The manifest that was last applied to the object, if it has a readable one of its own kind. */
export function lastAppliedOf(object: JsonObject): JsonObject | undefined {
  const manifest = parseObject(get(mapOf(object, 'annotations'), LAST_APPLIED));
  const isWhole =
    manifest?.kind === object.kind && typeof manifest?.apiVersion === 'string' && isObject(manifest.metadata);
  return isWhole ? manifest : undefined;
}

/**
 * The manifest as it would have been written in another version. It has no entries, and no value that the steps fill
 * in by themselves, since the next apply would delete those. `undefined` if it does not convert.
 */
export function convertApplied(
  manifest: JsonObject,
  version: string,
  annotations: RemainderAnnotations,
  convert: TryConvert,
): JsonObject | undefined {
  const converted = convert(manifest, version);
  if (!converted) return undefined;
  const { apiVersion, kind, metadata, ...fields } = manifest;
  const bare = convert({ apiVersion, kind, metadata, ...onlyParentsOf(fields) }, version) ?? {};
  const written = fieldsOf(fields).map(([, value]) => value);
  const filled = fieldsOf({ ...bare, apiVersion: undefined, kind: undefined, metadata: undefined }).filter(
    ([path, value]) =>
      !isObject(value) &&
      path.every((step) => typeof step === 'string') &&
      equal(valueAt(converted, path), value) &&
      !written.some((each) => equal(each, value)),
  );
  const { own } = annotations.take(mapOf(converted, 'annotations'));
  const stated = filled.reduce((object, [path]) => withValueAt(object, path, undefined), converted);
  return withValueAt(stated, ['metadata', 'annotations'], own);
}

function onlyParentsOf(object: JsonObject): JsonObject {
  return mapMembers(object, (member) => (isObject(member) ? onlyParentsOf(member) : undefined));
}
