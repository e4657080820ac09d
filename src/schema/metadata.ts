/** `apiVersion`, `kind` and `metadata`, which the apiserver judges by its own Go types and not by the schema. */
import type { FieldPath } from '../json/field.js';
import { get, isList, isObject, mapItems, mapMembers, type Json, type JsonObject } from '../json/value.js';
import { asPrefix, isDns1035Label, isDnsLabel, isDnsSubdomain, isLabelValue, isQualifiedName } from './names.js';
import { isInt64 } from './numbers.js';

/** What the apiserver allows for the keys and values of an object's annotations together. */
export const MAX_ANNOTATION_BYTES = 256 * 1024;

/** The size of annotations as the apiserver counts it. */
export function annotationBytes(annotations: JsonObject): number {
  let bytes = 0;
  for (const key in annotations) {
    const text = annotations[key];
    bytes += Buffer.byteLength(key) + (typeof text === 'string' ? Buffer.byteLength(text) : 0);
  }
  return bytes;
}

/** Go reads `null` as empty text. */
type Text = string | null;
type TextMap = Record<string, Text>;

const isText = (value: Json | undefined): boolean => typeof value === 'string' || value === null;
const isTextMap = (value: Json): boolean => isObject(value) && Object.values(value).every(isText);
const isObjectList = (value: Json): boolean => isList(value) && value.every(isObject);
const isTime = (value: Json): boolean =>
  typeof value === 'string' && /^\d{4}-\d\d-\d\dT.*(Z|:\d\d)$/.test(value) && !Number.isNaN(Date.parse(value));

const FIELDS = new Map<string, (value: Json) => boolean>([
  ...['name', 'generateName', 'namespace', 'selfLink', 'uid', 'resourceVersion'].map((key) => [key, isText] as const),
  ['generation', isInt64],
  ['creationTimestamp', isTime],
  ['deletionTimestamp', isTime],
  ['deletionGracePeriodSeconds', isInt64],
  ['labels', isTextMap],
  ['annotations', isTextMap],
  ['ownerReferences', isObjectList],
  ['finalizers', (value) => isList(value) && value.every(isText)],
  ['managedFields', isObjectList],
]);
const OWNER_IDENTITY = ['apiVersion', 'kind', 'name', 'uid'];
const OWNER_FIELDS = [...OWNER_IDENTITY, 'controller', 'blockOwnerDeletion'];

/** Metadata after a trip through ObjectMeta: unknown and empty fields go. Malformed ones stay, to be reported. */
export function coerceMetadata(metadata: Json): Json {
  if (!isObject(metadata)) return metadata ?? {};
  return mapMembers(metadata, (value, key) => {
    const wellFormed = FIELDS.get(key);
    if (!wellFormed || value === null) return undefined;
    if (!wellFormed(value)) return value;
    if (wellFormed === isTime) return new Date(value as string).toISOString().replace(/\.\d+/, '');
    if (typeof value !== 'object') return value || key === 'deletionGracePeriodSeconds' ? value : undefined;
    if (!Object.keys(value).length) return undefined;
    if (isObject(value)) return mapMembers(value, (text) => text ?? '');
    return mapItems(value, (item) => (key === 'ownerReferences' ? coerceOwner(item as JsonObject) : (item ?? '')));
  });
}

function coerceOwner(owner: JsonObject): JsonObject {
  const known = mapMembers(owner, (value, key) => (OWNER_FIELDS.includes(key) ? (value ?? undefined) : undefined));
  const missing = OWNER_IDENTITY.filter((key) => known[key] === undefined);
  return missing.length ? { ...known, ...Object.fromEntries(missing.map((key) => [key, ''])) } : known;
}

export type Fault = readonly [path: FieldPath, message: string];

/** What is wrong with an embedded resource's own fields. */
export function* embeddedFaults(resource: JsonObject): Iterable<Fault> {
  const { apiVersion, kind, metadata } = resource;
  if (typeof apiVersion !== 'string' || !apiVersion || apiVersion.split('/').length > 2) {
    yield [['apiVersion'], apiVersion === undefined ? 'is required' : 'must be a version, or group/version'];
  }
  if (typeof kind !== 'string' || !isDns1035Label(kind.toLowerCase())) {
    yield [['kind'], kind === undefined ? 'is required' : 'must be a name of letters, digits and dashes'];
  }
  yield* metadataFaults(metadata, true);
}

/** What is wrong with the metadata that is there. A name is not asked for: manifests may leave it to be generated. */
export function* metadataFaults(metadata: Json | undefined, embedded: boolean): Iterable<Fault> {
  if (metadata === undefined || metadata === null) return;
  if (!isObject(metadata)) return yield [['metadata'], 'must be of type object'];
  for (const [key, wellFormed] of FIELDS) {
    const value = metadata[key] ?? null;
    if (value === null || (value === '' && wellFormed === isText)) continue;
    const message = wellFormed(value) ? fieldFault(key, value, embedded) : 'has the wrong type';
    if (message) yield [['metadata', key], message];
  }
  const owners = metadata.ownerReferences;
  for (const name of isList(owners) ? OWNER_IDENTITY : []) {
    const isGiven = (owner: Json): boolean => isText(get(owner, name)) && Boolean(get(owner, name));
    if (!(owners as Json[]).every(isGiven)) yield [['metadata', 'ownerReferences', name], 'must not be empty'];
  }
}

/** What is wrong with a field that has the right type. */
function fieldFault(key: string, value: Json, embedded: boolean): string | undefined {
  switch (key) {
    case 'name':
    case 'generateName':
      return nameFault(value as string, key === 'generateName', embedded);
    case 'namespace':
      return isDnsLabel(value as string) ? undefined : 'must be a lowercase DNS label';
    case 'generation':
      return embedded && (value as number) < 0 ? 'must not be negative' : undefined;
    case 'labels':
      return labelsFault(Object.entries(value as TextMap));
    case 'annotations':
      return annotationsFault(Object.entries(value as TextMap));
    case 'finalizers':
      return finalizersFault(value as Text[]);
    case 'ownerReferences': {
      const controllers = (value as JsonObject[]).filter((owner) => owner.controller);
      return controllers.length > 1 ? 'must name at most one controller' : undefined;
    }
    default:
      return undefined;
  }
}

function nameFault(name: string, isPrefix: boolean, embedded: boolean): string | undefined {
  if (!embedded)
    return isDnsSubdomain(isPrefix ? asPrefix(name) : name) ? undefined : 'must be a lowercase DNS subdomain';
  return /[/%]/.test(name) || (!isPrefix && /^\.\.?$/.test(name)) ? 'must be fit for a URL path' : undefined;
}

function labelsFault(labels: [string, Text][]): string | undefined {
  if (!labels.every(([key]) => isQualifiedName(key))) return 'must have qualified names as keys';
  if (labels.every(([, value]) => isLabelValue(value ?? ''))) return undefined;
  return 'must have values of at most 63 letters, digits, "-", "_" and "."';
}

function annotationsFault(annotations: [string, Text][]): string | undefined {
  if (!annotations.every(([key]) => isQualifiedName(key.toLowerCase()))) return 'must have qualified names as keys';
  const bytes = Buffer.byteLength(annotations.flat().join(''));
  return bytes > MAX_ANNOTATION_BYTES ? 'must be at most 256 KiB in all' : undefined;
}

function finalizersFault(names: Text[]): string | undefined {
  if (!names.every((name) => isQualifiedName(name ?? ''))) return 'must be qualified names';
  const conflict = names.includes('orphan') && names.includes('foregroundDeletion');
  return conflict ? 'must not hold both orphan and foregroundDeletion' : undefined;
}
