// A stash is another webhook's annotation that holds a whole object. It is adopted by converting it to the version of
// the object that has it. That gives the entries which crdshift would have saved, and restoring does the rest.
import { annotationBytes, MAX_ANNOTATION_BYTES } from '../schema/metadata.js';
import type { Remainder, RemainderAnnotations } from '../remainder/annotations.js';
import type { Texts } from '../remainder/entry.js';
import { unpack } from '../remainder/packing.js';
import { conform } from '../schema/conform.js';
import type { Crd } from '../schema/crd.js';
import { ANY, type Shape } from '../schema/shape.js';
import { bodyOf, mapOf, objectOf, withAnnotations } from '../steps/body.js';
import { get, withMember, type JsonObject } from '../json/value.js';
import type { Conversion } from './define.js';
import { versionNameOf } from './error.js';
import { isOfCrd, parseObject } from './stashes.js';
import { findZeroEntries } from './zero-values.js';

/** What adopting needs of a compiled conversion. */
export interface Adopter {
  readonly conversion: Conversion;
  readonly crd: Crd;
  readonly shapes: ReadonlyMap<string, Shape>;
  readonly annotations: RemainderAnnotations;
  readonly isLive: boolean;
}

/** Gives `undefined` if the object does not convert. */
export type TryConvert = (object: JsonObject, version: string) => JsonObject | undefined;

/** The object with entries in place of its stash. The same object if it has none, or one that cannot be adopted. */
export function adoptStash(adopter: Adopter, object: JsonObject, convert: TryConvert): JsonObject {
  const { conversion, crd, shapes, annotations } = adopter;
  const { adopt } = conversion.options;
  const parsed = adopt && parseObject(get(mapOf(object, 'annotations'), adopt.annotation));
  if (!adopt || !parsed || !isOfCrd(parsed, crd)) return object;

  // Go leaves the apiVersion out if the object was built in memory. An earlier release may have stashed another version.
  const version = versionNameOf(parsed) || adopt.version;
  const ownVersion = versionNameOf(object);
  const split = (source: JsonObject): { own: JsonObject; remainder: Remainder } =>
    annotations.take(withMember(mapOf(source, 'annotations'), adopt.annotation, undefined));
  const { own, remainder } = split(object);
  const withEntries = (entries: Remainder): JsonObject =>
    replaceAnnotations(object, annotations.write(own, entries));

  // A stash has no metadata, and steps may read or write labels and annotations. So it gets those of the object.
  const twin = convert(withEntries(new Map()), version) ?? object;
  const { metadata } = replaceAnnotations(twin, split(twin).own);
  const apiVersion = `${crd.spec.group}/${version}`;
  const stash = { ...fieldsOfStash(parsed, version, adopter), apiVersion, kind: object.kind, metadata };

  // A stash that only some versions could adopt would take effect later, when the guard no longer sees it as new.
  const view = convert(stash, ownVersion);
  if (!view || [...shapes.keys()].some((name) => name !== ownVersion && !convert(stash, name))) return object;

  const stashed = split(view).remainder;
  const shape = version === ownVersion ? undefined : shapes.get(version);
  if (shape) {
    const entries = merge(stashed, remainder);
    const others = new Map([...entries].filter(([group]) => group !== version));
    const restored = convert(withEntries(entries), version);
    const zeros = restored && findZeroEntries(restored, stash, shape, () => convert(withEntries(others), version));
    if (zeros) stashed.set(version, mergeTexts(stashed.get(version), zeros));
  }
  const result = withEntries(merge(stashed, remainder));
  return annotationBytes(mapOf(result, 'annotations')) > MAX_ANNOTATION_BYTES ? object : result;
}

/** The apiserver would have pruned unknown fields from what the old webhook restored. A copy of the CRD may lack some. */
function fieldsOfStash(stash: JsonObject, version: string, { shapes, isLive }: Adopter): JsonObject {
  const { apiVersion: _apiVersion, kind: _kind, metadata: _metadata, ...fields } = stash;
  const policy = { keepMistyped: () => true, keepUnknown: () => !isLive };
  return conform(fields, shapes.get(version) ?? ANY, policy) as JsonObject;
}

/** Where both have an entry for a field, the object's own wins: crdshift wrote it after the take-over. */
function merge(adopted: Remainder, own: Remainder): Remainder {
  const merged: Remainder = new Map(adopted);
  for (const [group, texts] of own) {
    merged.set(group, mergeTexts(adopted.get(group), texts));
  }
  return merged;
}

function mergeTexts(first: Texts | undefined, second: Texts): Texts {
  return new Map([...unpack(first ?? new Map()), ...unpack(second)]);
}

function replaceAnnotations(object: JsonObject, annotations: JsonObject): JsonObject {
  return objectOf(withAnnotations(bodyOf(object), annotations), object.apiVersion as string, object);
}
