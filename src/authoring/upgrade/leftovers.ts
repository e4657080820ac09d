// Describes what names an old version and is not converted, with the fields that a person must change.
import { CrdshiftError } from '../../errors.js';
import { fieldsOf, valueAt, type FieldPath } from '../../json/field.js';
import { covers } from '../../json/path.js';
import { equal, get, isList, isObject, type Json } from '../../json/value.js';
import { isScalar, shapeAt } from '../../schema/places.js';
import type { Shape } from '../../schema/shape.js';
import { parseYamlDocuments } from '../../yaml/text.js';
import type { ManifestConverter, OldVersion } from './converter.js';
import { adviseOnDefaults, adviseOnFields } from './fields/advice.js';
import { withField } from './fields/paths.js';
import { matcherOf } from './kustomize/resource.js';

export interface Leftover {
  /** As in `Widget example.com/v1`. */
  readonly subject: string;
  readonly reason: string;
  readonly advice: readonly string[];
  /** It only points to an object or a kind, so it works for as long as the version is served. */
  readonly isReference?: boolean;
}

type Field = readonly [path: FieldPath, value: Json];

export function leftoverOf(
  old: OldVersion,
  reason: string,
  fields: readonly FieldPath[],
  { isWhole = false } = {},
): Leftover {
  const advice = [...adviseOnFields(old.map, fields), ...(isWhole ? adviseOnDefaults(old.map, fields) : [])];
  return { subject: `${old.kind} ${old.group}/${old.version}`, reason, advice };
}

export function leftoverObject(object: Json, reason: string, converter: ManifestConverter): Leftover {
  const [old] = oldVersionsNamedBy(object, converter);
  if (old) return leftoverOf(old, reason, pathsIn(object), { isWhole: true });
  return { subject: `${get(object, 'kind') as string} ${get(object, 'apiVersion') as string}`, reason, advice: [] };
}

/** The old versions that a map names by `apiVersion`, or by `version` beside a `group` or a `kind`. */
export function oldVersionsNamedBy(value: Json | undefined, { oldVersions }: ManifestConverter): OldVersion[] {
  const [apiVersion, group, version, kind] = ['apiVersion', 'group', 'version', 'kind'].map((key) => get(value, key));
  return oldVersions.filter((old) => {
    if (kind !== undefined && kind !== old.kind) return false;
    if (apiVersion !== undefined) return apiVersion === old.map.from.apiVersion;
    return version === old.version && (group === undefined ? kind !== undefined : group === old.group);
  });
}

/** A patch of either kind, if it is written for an old version. Without a version, its fields tell. */
export function leftoverPatch(
  patch: Json | undefined,
  target: Json | undefined,
  reason: string,
  converter: ManifestConverter,
): Leftover | undefined {
  const documents = typeof patch === 'string' ? tryParse(patch) : [patch ?? null];
  const fields = documents.flatMap((each) => (isList(each) ? each.flatMap(fieldsOfOperation) : fieldsOf(each)));
  const paths = fields.map(([path]) => path);
  const named = [target, ...documents].filter((each) => get(each, 'kind') ?? get(each, 'group'));
  const [byName] = named.flatMap((each) => oldVersionsNamedBy(each, converter));
  if (byName) return leftoverOf(byName, reason, paths);

  const old = converter.oldVersions.find((each) => {
    if (!mayPick(target, each)) return false;
    const picksNew = matcherOf(textOf(target, 'version'))(converter.version);
    // A target that the new version no longer matches breaks whatever the patch sets.
    if (!picksNew) return named.includes(target) || fields.some(([path]) => isOwnField(each, path));
    const isNew = documents.some((document) => get(document, 'apiVersion') === each.map.to.apiVersion);
    return !isNew && fields.some((field) => isConverted(each, field));
  });
  const wayOut = `if it is for another kind, or right for ${converter.version} already, say so in its target`;
  return old && leftoverOf(old, `${reason}; ${wayOut}`, paths);
}

/** A target that selects only by name or label may pick an object of any kind. */
function mayPick(target: Json | undefined, old: OldVersion): boolean {
  const keys = ['group', 'version', 'kind'] as const;
  return isObject(target) && keys.every((key) => matcherOf(textOf(target, key))(old[key]));
}

function textOf(target: Json | undefined, key: string): string | undefined {
  const value = get(target, key);
  return typeof value === 'string' ? value : undefined;
}

/** Whether the old version declares this field, and not every kind has it. */
function isOwnField({ map }: OldVersion, path: FieldPath): boolean {
  return path.length > 1 && path[0] !== 'metadata' && !!shapeAt(map.from.shape, path);
}

function pathsIn(value: Json): FieldPath[] {
  return fieldsOf(value).map(([path]) => path);
}

/** Whether a field of the old version is gone from the new one, or would have another place or value there. */
function isConverted({ map }: OldVersion, [field, value]: Field): boolean {
  const path = field.map((step) => (typeof step === 'number' ? 0 : step));
  const [old, next] = [map.from, map.to].map(({ shape }) => shapeAt(shape, path));
  if (!old || !next) return !!old;
  if (value !== null && !takes(old, value)) return false;
  if (value !== null && !takes(next, value)) return true;
  if (!isScalar(old) || path.length < 2) return false;
  // The patch need not have the field that a condition reads.
  if (map.rules.some(({ rule, here }) => rule.changesData && rule.conditions.length && here && covers(here, path)))
    return true;
  const { blank } = map.from;
  if (value === null) return !map.destinationsOf(blank, path).some((place) => equal(place, path));
  const converted = map.convert(withField(blank, path, value));
  return !!converted && !equal(valueAt(converted, path), value);
}

function takes({ type }: Shape, value: Json): boolean {
  if (type === 'any') return true;
  if (type === 'int-or-string') return typeof value !== 'object';
  return (type === 'integer' ? 'number' : type) === (isList(value) ? 'array' : typeof value);
}

function fieldsOfOperation(operation: Json): Field[] {
  const pointer = get(operation, 'path');
  if (typeof pointer !== 'string' || !isObject(operation)) return [];
  const pathOf = (text: string): FieldPath => splitPointer(text).map((step) => (/^(\d+|-)$/.test(step) ? 0 : step));
  const path = pathOf(pointer);
  const value = operation.value ?? null;
  const source: Field[] = typeof operation.from === 'string' ? [[pathOf(operation.from), null]] : [];
  return [[path, value], ...fieldsOf(value, path), ...source];
}

/** The steps of a JSON pointer, such as `/metadata/labels/example.com~1team`. */
export function splitPointer(pointer: string): string[] {
  const [, ...steps] = pointer.split('/');
  return steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

function tryParse(text: string): Json[] {
  try {
    return parseYamlDocuments(text);
  } catch (error) {
    if (error instanceof CrdshiftError) return [];
    throw error;
  }
}
