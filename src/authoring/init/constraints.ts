// What one version allows and the other refuses.
import { formatPath, parsePath } from '../../json/path.js';
import { canonicalJson, stringifyJson } from '../../json/text.js';
import { equal, type Json } from '../../json/value.js';
import { celRulesAt, ownNameOf, type Keyword } from '../../rules/tolerance.js';
import { oneLine } from '../../schema/cel/rules.js';
import { findBreaches } from '../../schema/constraints.js';
import type { JSONSchemaProps, ValidationRule } from '../../schema/crd.js';
import { enforcedFormat } from '../../schema/formats/formats.js';
import { shapeOf } from '../../schema/shape.js';
import type { DraftStep, Versions } from './draft-step.js';
import { isFreeForm, isStruct, typeOfSchema } from './fields.js';

const LEAST = ['minimum', 'minLength', 'minItems', 'minProperties'] as const;
const MOST = ['maximum', 'maxLength', 'maxItems', 'maxProperties'] as const;

/** From this many fields with new limits, one TODO stands for all under `spec`, or all under `status`. */
const LEAST_GROUPED = 4;

export function draftEnum(a: JSONSchemaProps, b: JSONSchemaProps, versions: Versions): DraftStep[] {
  if (!a.enum || !b.enum) return [];
  const only = (mine: readonly Json[], theirs: readonly Json[]): Json[] =>
    mine.filter((value) => !theirs.some((other) => equal(value, other)));
  const gone = only(a.enum, b.enum);
  const fresh = only(b.enum, a.enum);
  const bare = (value: Json): string => stringifyJson(value).toLowerCase().replace(/[-_ ]/g, '');
  const isLone = gone.length === 1 && fresh.length === 1;
  const rows = gone.flatMap((from): [string, Json][] => {
    const to = fresh.find((each) => isLone || bare(each) === bare(from));
    return typeof from === 'string' && to !== undefined && gone.filter((each) => bare(each) === bare(from)).length === 1
      ? [[from, to]]
      : [];
  });
  const isRespelled = rows.every(([from, to]) => bare(from) === bare(to));
  const table: DraftStep = {
    rule: 'mapValues',
    args: [Object.fromEntries(rows)],
    note: isRespelled ? 'the same values, spelled differently' : 'one value went and one came',
  };
  const mapped = rows.map(([from]) => from);
  const reached = rows.map(([, to]) => to);
  const gaps = [only(gone, mapped), only(fresh, reached)].flatMap((values, index) =>
    values.length
      ? {
          note: `only ${versions[index]} allows ${values.map(stringifyJson).join(', ')}. Use mapValues, perhaps inside oneWay, or tolerate`,
        }
      : [],
  );
  return [...(rows.length ? [table] : []), ...gaps];
}

export function draftBounds(a: JSONSchemaProps, b: JSONSchemaProps, versions: Versions): DraftStep[] {
  return [...draftTighter(b, a, versions[0]), ...draftTighter(a, b, versions[1])];
}

/** A TODO for the keywords, and one for each CEL rule, by which `strict` may refuse a value that `loose` allows. */
export function draftTighter(loose: JSONSchemaProps, strict: JSONSchemaProps, version: string): DraftStep[] {
  const keywords = tighterKeywords(loose, strict);
  const describe = (keyword: Keyword): string => {
    const limit = strict[keyword as keyof JSONSchemaProps];
    return typeof limit === 'object' || keyword === 'pattern' ? `this ${keyword}` : `${keyword} ${String(limit)}`;
  };
  const limits = { note: `only ${version} has ${keywords.map(describe).join(', ')}`, tolerance: { keywords } };

  const known = new Set(loose['x-kubernetes-validations']?.map(({ rule }) => oneLine(rule)));
  // A rule that compares with `oldSelf` judges updates, not objects.
  const rules = (strict['x-kubernetes-validations'] ?? []).filter(
    ({ rule, optionalOldSelf }) => !known.has(oneLine(rule)) && (optionalOldSelf || !rule.includes('oldSelf')),
  );
  const nameOf = (rule: ValidationRule): string =>
    ownNameOf(rule, ...[loose, strict].map((schema) => celRulesAt(shapeOf(schema), [])));
  return [
    ...(keywords.length ? [limits] : []),
    ...rules.map((rule) => ({ note: `only ${version} has a CEL rule`, tolerance: { rule: nameOf(rule) } })),
  ];
}

/** Two patterns cannot be compared, so any other pattern counts as tighter. */
function tighterKeywords(loose: JSONSchemaProps, strict: JSONSchemaProps): Keyword[] {
  if (loose.enum && strict.enum) return [];
  const lowest = (key: string): number => (key === 'minimum' ? -Infinity : 0);
  const isNew = (key: 'enum' | 'pattern' | 'multipleOf' | 'anyOf' | 'oneOf' | 'not'): boolean =>
    strict[key] !== undefined && canonicalJson(strict[key] as Json) !== canonicalJson((loose[key] ?? null) as Json);
  const isNewlyExclusive = (bound: 'minimum' | 'maximum'): boolean => {
    const flag = bound === 'minimum' ? 'exclusiveMinimum' : 'exclusiveMaximum';
    return !!strict[flag] && !loose[flag] && strict[bound] === loose[bound];
  };
  const isNarrower = strict.format === 'int32' && loose.format !== 'int32' && strict.type === 'integer';
  const keywords = [
    ...LEAST.filter((key) => (strict[key] ?? lowest(key)) > (loose[key] ?? lowest(key))),
    ...MOST.filter((key) => (strict[key] ?? Infinity) < (loose[key] ?? Infinity)),
    ...(['minimum', 'maximum'] as const).filter(isNewlyExclusive),
    ...(['enum', 'pattern', 'multipleOf', 'oneOf', 'not'] as const).filter(isNew),
    // An int-or-string may spell its two types as an anyOf.
    ...(isNew('anyOf') && typeOfSchema(strict) !== 'int-or-string' ? (['anyOf'] as const) : []),
    ...(isNarrower || (enforcedFormat(strict.format) && strict.format !== loose.format) ? (['format'] as const) : []),
  ];
  // An enum's values are few enough to be tried one by one.
  const isHarmless = keywords.length && loose.enum?.every((value) => !findBreaches(value, shapeOf(strict), 'whole'));
  return isHarmless ? [] : keywords;
}

export function draftNullable(a: JSONSchemaProps, b: JSONSchemaProps, versions: Versions): DraftStep[] {
  if (!a.nullable === !b.nullable) return [];
  return [{ note: `only ${versions[a.nullable ? 0 : 1]} allows null. Use tolerate, and the remainder keeps it` }];
}

/** For a value that can hold anything in one version, and not in the other. */
export function draftFreeForm(a: JSONSchemaProps, b: JSONSchemaProps, versions: Versions): DraftStep[] {
  const freedomOf = (schema: JSONSchemaProps): number =>
    isFreeForm(schema) ? 1 + Number(!isStruct(schema)) + Number(typeOfSchema(schema) === 'any') : 0;
  const isSameType = freedomOf(a) === 0 || typeOfSchema(a) === typeOfSchema(b);
  if (freedomOf(a) === freedomOf(b) && isSameType) return [];
  const [free, typed] = freedomOf(a) > freedomOf(b) ? versions : versions.toReversed();
  const advice = `Use lenient for values of another type, and name the fields that ${typed} lacks with removed or added`;
  return [{ note: `free-form in ${free}, typed in ${typed}. ${advice}` }];
}

/** Replaces the TODOs for many fields' limits with one, which a single `tolerate` settles. */
export function groupLimits(steps: readonly DraftStep[]): DraftStep[] {
  const isLimit = ({ tolerance }: DraftStep): boolean => !!tolerance?.keywords && !tolerance.keywords.includes('enum');
  const limitsIn = (step: DraftStep): DraftStep[] => (isLimit(step) ? [step] : (step.steps ?? []).flatMap(limitsIn));
  const topOf = (step: DraftStep): string => {
    const path = step.field ?? step.args?.[0];
    if (typeof path === 'string' && path) return formatPath(parsePath(path).slice(0, 1));
    return step.steps?.[0] ? topOf(step.steps[0]) : '';
  };
  const groups = new Map<string, DraftStep[]>();
  for (const step of steps) {
    const limits = limitsIn(step);
    if (limits.length && !groups.has(topOf(step))) groups.set(topOf(step), []);
    for (const limit of limits) groups.get(topOf(step))!.push(limit);
  }
  const large = [...groups].filter(([, limits]) => limits.length >= LEAST_GROUPED);
  const grouped = new Set(large.flatMap(([, limits]) => limits));
  const without = (all: readonly DraftStep[]): DraftStep[] =>
    all.filter((step) => !grouped.has(step)).map((step) => ({ ...step, steps: without(step.steps ?? []) }));

  const summaries = large.map(([field, limits]) => {
    const keywords = [...new Set(limits.flatMap(({ tolerance }) => tolerance!.keywords!))].sort();
    const note = `${limits.length} limits in it are tighter in one version, and \`crdshift check\` lists them`;
    return { field, note, tolerance: { keywords } };
  });
  return [...without(steps), ...summaries];
}
