// Describes what names an old version and is not converted, with the fields that a person must change.
import { CrdshiftError } from '../../errors.js';
import { fieldsOf, type FieldPath } from '../../json/field.js';
import { get, isList, isObject, type Json } from '../../json/value.js';
import { shapeAt } from '../../schema/places.js';
import type { Shape } from '../../schema/shape.js';
import { parseYamlDocuments } from '../../yaml/text.js';
import type { ManifestConverter, OldVersion } from './converter.js';
import { adviseOnDefaults, adviseOnFields } from './fields/advice.js';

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
  const named = [target, ...documents].filter((each) => get(each, 'kind') ?? get(each, 'group'));
  const old =
    named.flatMap((each) => oldVersionsNamedBy(each, converter))[0] ??
    converter.oldVersions.find(
      (each) => picksInAnyVersion(target, each) && fields.some((field) => isOnlyIn(each, field)),
    );
  return (
    old &&
    leftoverOf(
      old,
      reason,
      fields.map(([path]) => path),
    )
  );
}

function picksInAnyVersion(target: Json | undefined, old: OldVersion): boolean {
  const [group, version, kind] = ['group', 'version', 'kind'].map((key) => get(target, key));
  return !version && (kind ? kind === old.kind && (!group || group === old.group) : group === old.group);
}

function pathsIn(value: Json): FieldPath[] {
  return fieldsOf(value).map(([path]) => path);
}

/** Whether a field of the old version is gone from the new one, or has a value that only the old one takes. */
function isOnlyIn({ map }: OldVersion, [path, value]: Field): boolean {
  const [old, next] = [map.from, map.to].map(({ shape }) => shapeAt(shape, path));
  return !!old && (!next || (value !== null && takes(old, value) && !takes(next, value)));
}

function takes({ type }: Shape, value: Json): boolean {
  if (type === 'any') return true;
  if (type === 'int-or-string') return typeof value !== 'object';
  return (type === 'integer' ? 'number' : type) === (isList(value) ? 'array' : typeof value);
}

function fieldsOfOperation(operation: Json): Field[] {
  const pointer = get(operation, 'path');
  if (typeof pointer !== 'string' || !isObject(operation)) return [];
  const path = splitPointer(pointer).map((step) => (/^(\d+|-)$/.test(step) ? 0 : step));
  const value = operation.value ?? null;
  return [[path, value], ...fieldsOf(value, path)];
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
