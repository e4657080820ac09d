import { Refusal } from '../refusal.js';
import type { Metadata } from '../rules/step.js';
import { get, isObject, typeOf, type Json, type JsonObject, type Members } from '../json/value.js';

// A body is the part of an object that converts: no apiVersion or kind, and of the metadata only labels and
// annotations. Those two are always there, so that an empty one and a missing one compare equal.

/** What steps see of an object and cannot change. */
export interface ObjectIdentity {
  readonly kind: string;
  readonly name: string | undefined;
  readonly namespace: string | undefined;
}

const NONE: JsonObject = Object.freeze({});

export function identityOf(object: Json): ObjectIdentity {
  const text = (value: Json | undefined): string | undefined => (typeof value === 'string' ? value : undefined);
  const metadata = get(object, 'metadata');
  return {
    kind: text(get(object, 'kind')) ?? '',
    name: text(get(metadata, 'name')),
    namespace: text(get(metadata, 'namespace')),
  };
}

export function bodyOf(object: JsonObject): JsonObject {
  const { apiVersion: _apiVersion, kind: _kind, metadata, ...body }: Members = object;
  body.metadata = { labels: get(metadata, 'labels') ?? NONE, annotations: get(metadata, 'annotations') ?? NONE };
  return body;
}

export function mapOf(body: JsonObject, name: 'labels' | 'annotations'): JsonObject {
  const map = get(body.metadata, name);
  return isObject(map) ? map : NONE;
}

export function withAnnotations(body: JsonObject, annotations: JsonObject): JsonObject {
  return annotations === mapOf(body, 'annotations')
    ? body
    : { ...body, metadata: { labels: mapOf(body, 'labels'), annotations } };
}

/** The object as a step sees it. */
export function viewOf(
  body: JsonObject,
  apiVersion: string,
  identity: ObjectIdentity,
): JsonObject & { metadata: Metadata } {
  const metadata: Members = {};
  if (identity.name !== undefined) metadata.name = identity.name;
  if (identity.namespace !== undefined) metadata.namespace = identity.namespace;
  for (const name of ['labels', 'annotations'] as const)
    if (!isEmpty(mapOf(body, name))) metadata[name] = mapOf(body, name);
  return { apiVersion, kind: identity.kind, ...body, metadata };
}

/** The body of what the steps made of a view. */
export function bodyOfResult(result: Json | undefined, view: JsonObject, identity: ObjectIdentity): JsonObject {
  if (!isObject(result)) {
    const found = result === undefined ? 'nothing' : `a value of type ${typeOf(result)}`;
    throw new Refusal('invalid-result', `the steps returned ${found}; a step returns the whole new object`);
  }
  const { metadata } = result;
  // A result with no metadata keeps what it had. For a fragment with no name, it means that rules emptied the metadata.
  if (metadata === undefined && (identity.name ?? identity.namespace))
    return bodyOf({ ...result, metadata: view.metadata });
  if (metadata !== view.metadata && isObject(metadata)) {
    const isProtected = (key: string): boolean => key !== 'labels' && key !== 'annotations';
    const changed = Object.keys(metadata).find((key) => isProtected(key) && metadata[key] !== get(view.metadata, key));
    if (changed !== undefined) {
      throw new Refusal('protected-metadata', 'of the metadata, steps can change only labels and annotations', [
        'metadata',
        changed,
      ]);
    }
  }
  return bodyOf(result);
}

/** The converted object: this body, and the rest of the original's metadata. */
export function objectOf(body: JsonObject, apiVersion: string, original: JsonObject): JsonObject {
  let { metadata } = original;
  for (const name of ['labels', 'annotations'] as const) {
    const before = mapOf(original, name);
    const after = mapOf(body, name);
    if (after === before || (isEmpty(after) && isEmpty(before))) continue;
    const { [name]: _replaced, ...rest } = isObject(metadata) ? metadata : NONE;
    metadata = isEmpty(after) ? rest : { ...rest, [name]: after };
  }
  const object: Members = { apiVersion, kind: original.kind, metadata, ...body };
  if (metadata === undefined) delete object.metadata;
  else object.metadata = metadata;
  return object;
}

function isEmpty(map: JsonObject): boolean {
  for (const _key in map) return false;
  return true;
}
