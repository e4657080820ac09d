// The paths of replacements and vars (`spec.ports.[name=http].port`), and of field specs (`spec/ports/port`).
import { childrenOf, formatField, valueAt, type FieldPath } from '../../../json/field.js';
import { equal, get, isList, isObject, type Json, type JsonObject } from '../../../json/value.js';
import { shapeAt } from '../../../schema/places.js';
import { firstFew } from '../../../text/wording.js';
import type { FieldMap } from '../fields/field-map.js';
import { withField } from '../fields/paths.js';
import { cannotRewrite } from './change.js';

/** An object that a path is used on. */
export interface PathUse {
  readonly object: JsonObject;
  readonly converted: JsonObject;
  readonly map: FieldMap | undefined;
  /** The field is only read. */
  readonly isSource: boolean;
}

const ITEM_SEGMENT = /^(\d+|\*|\[.*=.*\])$/;

function splitPath(text: string): string[] {
  const segments = text.match(/\[[^\]]*\]|(?:\\\.|[^.[])+/g) ?? [];
  // Brackets also hold a key that has dots, or an index.
  return segments.map((each) => each.replace(/^\[['"]?([^=]*?)['"]?\]$/, '$1').replaceAll('\\.', '.'));
}

/** The fields that a path selects, and the object with any that were missing set to `null`. */
function select(object: JsonObject, segments: readonly string[]): { fields: FieldPath[]; object: JsonObject } {
  let result = object;
  let fields: FieldPath[] = [[]];
  for (const segment of segments) {
    fields = fields.flatMap((path) => {
      const parent = valueAt(result, path);
      if (isObject(parent) || !ITEM_SEGMENT.test(segment)) return [[...path, segment]];
      if (/^\d/.test(segment)) return [[...path, Number(segment)]];
      const [, key = '', wanted] = /^\[(.*?)=(.*)\]$/.exec(segment) ?? [];
      const items = childrenOf(isList(parent) ? parent : []);
      const found = items.filter(([, item]) => segment === '*' || textOf(key ? get(item, key) : item) === wanted);
      if (found.length || segment === '*') return found.map(([index]) => [...path, index]);
      result = withField(result, [...path, items.length], key ? { [key]: wanted } : wanted);
      return [[...path, items.length]];
    });
  }
  return { fields, object: result };
}

function textOf(value: Json | undefined): string | undefined {
  return typeof value === 'object' ? undefined : value?.toString();
}

/** The object after a replacement has written to it. The value is not known, so a missing field gets a sample. */
export function withReplaced(object: JsonObject, text: string, map: FieldMap | undefined): JsonObject {
  const selected = select(object, splitPath(text));
  let result = selected.object;
  for (const field of selected.fields)
    if (valueAt(result, field) == null) result = map?.withSample(result, field) ?? result;
  return result;
}

/** The path that selects the same fields in the new version. Throws if there is none. */
export function rewritePath(text: string, uses: readonly PathUse[], mayChangeValue: boolean): string {
  const segments = splitPath(text);
  const wanted = uses.map((use) =>
    select(use.object, segments).fields.map((field) => follow(field, use, mayChangeValue)),
  );
  const spellings = uses.flatMap(({ converted }, index) => {
    const field = wanted[index]?.[0];
    return field ? spellingsOf(field, converted, segments) : [];
  });
  const selectsWanted = (candidate: string): boolean =>
    uses.every(({ converted }, index) => equal(select(converted, splitPath(candidate)).fields, wanted[index]));
  const found = [...new Set([text, ...spellings])].find(selectsWanted);
  if (found !== undefined) return found;
  throw cannotRewrite(
    `no one path stands for ${text} in all the objects and items that it is used on`,
    'give each its own target or path',
  );
}

function follow(field: FieldPath, { object, converted, map, isSource }: PathUse, mayChangeValue: boolean): FieldPath {
  const help = 'set the field with a patch instead, convert, and then put the replacement back for the new version';
  const name = formatField(field);
  if (!map) {
    if (equal(valueAt(object, field), valueAt(converted, field))) return field;
    throw cannotRewrite(`${name} changes with the object that is embedded there`, help);
  }
  const dependents = map.dependentsOf(object, field);
  const copy = dependents.find((each) => map.keepsValue(object, field, each));
  if (copy && (isSource || dependents.length === 1)) return copy;
  if (copy) {
    const others = firstFew(dependents.filter((each) => each !== copy).map(formatField));
    throw cannotRewrite(`${name} also decides ${others} in ${map.to.name}, which kustomize would leave as it is`, help);
  }
  const [place, ...more] = map.destinationsOf(object, field);
  if (!place) throw cannotRewrite(`${map.to.name} cannot hold ${name}`, 'remove what reads or sets it');
  if (more.length) throw cannotRewrite(`${name} becomes several fields in ${map.to.name}`, help);
  if (mayChangeValue) return place;
  throw cannotRewrite(`${name} takes other values in ${map.to.name}, and kustomize would copy them unconverted`, help);
}

/** Ways to write a field's path. They differ in how they select list items: as the old path did, by a key, or by index. */
function spellingsOf(field: FieldPath, object: JsonObject, old: readonly string[]): string[] {
  const oldItems = old.filter((segment) => ITEM_SEGMENT.test(segment));
  const oldValues = old.map((segment) => segment.replace(/^\[.*?=(.*)\]$/, '$1'));
  const byKey = (item: Json | undefined, isKey: (key: string, value: string) => boolean): string | undefined => {
    const members = childrenOf(item).map(([key, value]) => [`${key}`, textOf(value) ?? ''] as const);
    const member = members.find(([key, value]) => isKey(key, value));
    return member && `[${member[0]}=${member[1]}]`;
  };
  const byOldWord = (item: Json | undefined): string | undefined =>
    byKey(item, (_, value) => oldValues.includes(value));
  const byName = (item: Json | undefined): string | undefined => byKey(item, (key) => key === 'name');
  const styles: ((item: Json | undefined, depth: number) => string | undefined)[] = [
    (item, depth) => oldItems[depth] ?? byOldWord(item) ?? byName(item),
    byOldWord,
    byName,
    () => undefined,
  ];
  return styles.map((style) => {
    let depth = 0;
    const segments = field.map((step, index) => {
      if (typeof step === 'string') return step.includes('.') ? `[${step}]` : step;
      return style(valueAt(object, field.slice(0, index + 1)), depth++) ?? step;
    });
    return segments.join('.');
  });
}

/** The path of a field spec in the new version. It goes through lists without naming them. */
export function rewriteFieldSpec(text: string, map: FieldMap): string {
  const field: (string | number)[] = [];
  for (const segment of text.split(/(?<!\\)\//).filter(Boolean)) {
    if (shapeAt(map.from.shape, field)?.type === 'array') field.push(0);
    field.push(segment.replace(/\[\]$/, '').replaceAll('\\/', '/'));
  }
  const [place, ...more] = map.destinationsOf(map.from.blank, field);
  if (more.length)
    throw cannotRewrite(`${text} becomes several fields in ${map.to.name}`, 'name its members one by one');
  if (!place || equal(place, field)) return text;
  const listMark = text.includes('[]') ? '[]' : '';
  const steps = place.map((step) => (typeof step === 'number' ? listMark : `/${step.replaceAll('/', '\\/')}`));
  return steps.join('').slice(1);
}
