// What one version allows and the other refuses.
import type { JSONSchemaProps } from '../../schema/crd.js';
import { stringifyJson } from '../../json/text.js';
import { formatPath } from '../../json/path.js';
import { equal, type Json } from '../../json/value.js';
import type { DraftStep, Versions } from './draft-step.js';
import type { Field } from './likeness.js';
import { startsWith } from './moves.js';

export const OBJECT_FIELDS = new Set(['apiVersion', 'kind', 'metadata']);
const LEAST = ['minimum', 'minLength', 'minItems'] as const;
const MOST = ['maximum', 'maxLength', 'maxItems'] as const;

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
  return [tighterBounds(b, a), tighterBounds(a, b)].flatMap((bounds, index) =>
    bounds.length
      ? { note: `only ${versions[index]} has ${bounds.join(', ')}. Convert what breaks that, or tolerate` }
      : [],
  );
}

/** The keywords by which `strict` refuses values that `loose` allows. Two patterns cannot be compared. */
function tighterBounds(loose: JSONSchemaProps, strict: JSONSchemaProps): string[] {
  // An enum's values are few enough to be compared one by one.
  if (loose.enum) return [];
  const lowest = (key: string): number => (key === 'minimum' ? -Infinity : 0);
  const bounds = [
    ...LEAST.filter((key) => (strict[key] ?? lowest(key)) > (loose[key] ?? lowest(key))),
    ...MOST.filter((key) => (strict[key] ?? Infinity) < (loose[key] ?? Infinity)),
  ];
  return [
    ...bounds.map((key) => `${key} ${strict[key]}`),
    ...(strict.enum ? ['an enum'] : []),
    ...(strict.pattern && !loose.pattern ? ['a pattern'] : []),
  ];
}

export function newlyRequired(
  loose: JSONSchemaProps,
  strict: JSONSchemaProps,
  path: readonly string[],
  moved: readonly Field[],
  version: string,
): DraftStep[] {
  const isFilled = (key: string): boolean =>
    !!loose.required?.includes(key) ||
    [loose, strict].some(({ properties }) => properties?.[key]?.default !== undefined) ||
    (!loose.properties?.[key] && moved.some((field) => startsWith(field.path, [...path, key])));
  const keys = (strict.required ?? []).filter(
    (key) => !isFilled(key) && (path.length || !OBJECT_FIELDS.has(key) || loose.properties?.[key]),
  );
  return keys.map((key) => ({
    field: formatPath([...path, key]),
    note: `only ${version} requires it. Use fill, or tolerate`,
  }));
}
