// Drafts the steps from one value to another, whatever their place.
import { EACH_ITEM, EACH_VALUE, formatPath, type PathPattern } from '../../json/path.js';
import type { JSONSchemaProps } from '../../schema/crd.js';
import { draftBounds, draftEnum, draftFreeForm, draftNullable, draftTighter } from './constraints.js';
import type { DraftStep, Versions } from './draft-step.js';
import { isRecord, isStruct, typeOfSchema, valuesOf } from './fields.js';
import { draftNewMeaning, holdsOneItem, separatorOf } from './meanings.js';

/** The fields that most often name the items of a list. */
const KEY_NAMES = ['name', 'key', 'id', 'type'];

export interface ValueContext {
  /** The field's name in each version. */
  readonly names: Versions;
  readonly versions: Versions;
  readonly draftStruct: (a: JSONSchemaProps, b: JSONSchemaProps, versions: Versions) => DraftStep[];
}

export function draftValue(a: JSONSchemaProps, b: JSONSchemaProps, context: ValueContext): DraftStep[] {
  const { names, versions } = context;
  if (isRecord(a) && isRecord(b)) return context.draftStruct(a, b, versions);
  const nulls = draftNullable(a, b, versions);
  const types = [a, b].map(typeOfSchema);
  const freeForm = types[0] === types[1] || types.includes('any') ? draftFreeForm(a, b, versions) : [];
  if (freeForm.length) return [...freeForm, ...nulls];
  if (describe(a) === describe(b)) return [...draftSameType(a, b, context), ...nulls];

  const note = `${describe(a)} became ${describe(b)}`;
  const forward = draftReshape(a, b, context);
  const backward = forward ?? draftReshape(b, a, { ...context, names: swap(names), versions: swap(versions) });
  if (!backward) {
    const change = `${describe(a)} in ${versions[0]}, ${describe(b)} in ${versions[1]}`;
    return [{ note: `${change}. Convert it with a value rule or with cel` }];
  }
  const rules = backward.filter(({ rule }) => rule);
  const [first, ...rest]: DraftStep[] = forward ? rules : [{ rule: 'reverse', steps: rules }];
  return [
    { ...first, note: first!.note ? `${note}; ${first!.note}` : note },
    ...rest,
    ...backward.filter(({ rule }) => !rule),
    ...nulls,
  ];
}

function swap([first, second]: Versions): Versions {
  return [second, first];
}

function draftSameType(a: JSONSchemaProps, b: JSONSchemaProps, context: ValueContext): DraftStep[] {
  const { versions } = context;
  const bounds = draftBounds(a, b, versions);
  if (a.items && b.items) {
    const items = at([EACH_ITEM], draftValue(a.items, b.items, context));
    return [...items, ...draftUniqueness(a, b, versions), ...bounds];
  }
  const values = valuesOf(a);
  const otherValues = valuesOf(b);
  if (values && otherValues) return [...at([EACH_VALUE], draftValue(values, otherValues, context)), ...bounds];
  return [...draftEnum(a, b, versions), ...draftNewMeaning(a, context.names), ...bounds];
}

/** For a list that only one version makes a set or a list-map, or that has other keys in each. */
function draftUniqueness(a: JSONSchemaProps, b: JSONSchemaProps, versions: Versions): DraftStep[] {
  const identityOf = (list: JSONSchemaProps): string | undefined =>
    list['x-kubernetes-list-type'] === 'set' ? 'a set' : list['x-kubernetes-list-map-keys']?.toSorted().join(' and ');
  const first = identityOf(a);
  const second = identityOf(b);
  if (first === second) return [];
  const isText = a.items!.type === 'string' && b.items!.type === 'string';
  if (!isText || ((first ? a : b).minItems ?? 0) > 1) {
    const note =
      'the versions tell its items apart differently, so an item that one allows may be a repeat in the other';
    return [{ rule: 'tolerate', args: [{ keywords: ['duplicate'] }], note }];
  }
  const distinct: DraftStep = { rule: 'oneWay', steps: [{ rule: 'cel', args: [{ forward: 'self.distinct()' }] }] };
  const note = `it is a set in ${versions[first ? 0 : 1]}, so repeated items are left out`;
  return [first ? { rule: 'reverse', steps: [distinct], note } : { ...distinct, note }];
}

/** The steps from a simpler type to a richer one, if a value step fits. `reverse` makes them fit the other way. */
function draftReshape(a: JSONSchemaProps, b: JSONSchemaProps, context: ValueContext): DraftStep[] | undefined {
  const { names, versions } = context;
  const own = (): DraftStep[] => [...draftTighter({}, a, versions[0]), ...draftTighter({}, b, versions[1])];
  if (typeOfSchema(a) === 'string' && typeOfSchema(b) === 'integer' && /Seconds$|Millis/.test(names[1])) {
    const duration: DraftStep = { rule: 'duration', args: [names[1].endsWith('Seconds') ? 's' : 'ms'] };
    return [{ rule: 'lenient', steps: [duration] }, ...own()];
  }

  const values = valuesOf(a);
  const key = values && b.items && keyFieldOf(b, values);
  if (key) {
    const { [key]: keyField, ...properties } = b.items!.properties!;
    const item = { ...b.items, properties, required: b.items!.required?.filter((name) => name !== key) ?? [] };
    const steps = at([EACH_VALUE], draftValue(values, item, context));
    const limits = at([EACH_ITEM, key], draftTighter({}, keyField!, versions[1]));
    return [...steps, { rule: 'entries', args: [key] }, ...limits, ...own()];
  }

  if (b.items && describe(b.items) === describe(a)) {
    const isText = typeOfSchema(a) === 'string';
    const separator = isText && separatorOf(a);
    if (separator) {
      const split: DraftStep = { rule: 'split', args: [separator], note: 'its description names the separator' };
      const limits = at([EACH_ITEM], draftTighter({}, b.items, versions[1]));
      return [split, ...draftUniqueness({ items: a }, b, versions), ...limits, ...own()];
    }
    const limits = draftTighter({ minItems: 1, maxItems: 1 }, b, versions[1]);
    const doubt = `list makes the whole text one item. If ${versions[0]} holds several, as in "a,b", use split in its place`;
    const doubts = isText && !holdsOneItem(a, names) ? [{ note: doubt }] : [];
    return [...draftValue(a, b.items, context), { rule: 'list' }, ...doubts, ...limits];
  }

  const wrapper = isRecord(a) ? undefined : wrapperKey(a, b);
  if (!wrapper) return undefined;
  // As an object with that one field, the value can be compared like any other.
  const wrapped = { type: 'object', properties: { [wrapper]: { ...a, nullable: false } }, required: [wrapper] };
  const required = [...new Set([wrapper, ...(b.required ?? [])])];
  return [
    { rule: 'wrap', args: [wrapper] },
    ...context.draftStruct(wrapped, { ...b, required, nullable: false }, versions),
  ];
}

/** The field of a list's items that could hold the keys of a map with these values. */
function keyFieldOf(list: JSONSchemaProps, values: JSONSchemaProps): string | undefined {
  const listKeys = list['x-kubernetes-list-map-keys'];
  const names = listKeys?.length === 1 ? listKeys : KEY_NAMES;
  return names.find((name) => list.items?.properties?.[name]?.type === 'string' && !values.properties?.[name]);
}

/** The one field of `b` that could hold the whole of `a`. Of several, `name` is taken for text, as in a reference. */
function wrapperKey(a: JSONSchemaProps, b: JSONSchemaProps): string | undefined {
  const keys = Object.keys(b.properties ?? {}).filter((key) => describe(b.properties![key]!) === describe(a));
  const needed = keys.filter((key) => b.required?.includes(key));
  const choices = needed.length ? needed : keys;
  return choices.length === 1 ? choices[0] : choices.find((key) => key === 'name');
}

/** Whether the steps that are drafted from `a` to `b` give nothing for some values. */
export function canVanish(a: JSONSchemaProps, b: JSONSchemaProps): boolean {
  if (describe(a) === describe(b)) return false;
  if (valuesOf(a) ? b.items : a.items && valuesOf(b)) return false;
  if (b.items && describe(b.items) === describe(a)) return false;
  if (a.items && describe(a.items) === describe(b)) return !a.minItems;
  if (isStruct(a) && !isStruct(b)) return !a.required?.includes(wrapperKey(b, a) ?? '');
  return !isStruct(b);
}

/** The shortest way to write these steps on a field. */
export function at(path: PathPattern, steps: readonly DraftStep[]): DraftStep[] {
  const text = formatPath(path);
  const join = (rest: string): string => `${text}${!text || rest.startsWith('[') ? '' : '.'}${rest}`;
  const [first, ...others] = steps.filter(({ rule }) => rule);
  const gaps = steps.filter(({ rule }) => !rule).map((gap) => ({ ...gap, field: gap.field ? join(gap.field) : text }));
  if (!first) return gaps;
  const isPaths = !others.length && (first.rule === 'at' || first.rule === 'added' || first.rule === 'removed');
  if (isPaths) return [{ ...first, args: first.args!.map((rest) => join(rest as string)) }, ...gaps];
  const takesPath = (first.rule === 'mapValues' || first.rule === 'tolerate') && first.args!.length === 1;
  if (!others.length && takesPath) return [{ ...first, args: [text, ...first.args!] }, ...gaps];
  return [{ rule: 'at', args: [text], steps: [first, ...others] }, ...gaps];
}

function describe(schema: JSONSchemaProps): string {
  const type = typeOfSchema(schema);
  if (valuesOf(schema)) return 'a map';
  return type === 'array' ? 'a list' : `${/^[aeiou]/.test(type) ? 'an' : 'a'} ${type}`;
}
