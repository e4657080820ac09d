// The keywords of one schema node that have become tighter, or may have.
import { runRules } from '../../schema/cel/rules.js';
import type { JSONSchemaProps, ValidationRule } from '../../schema/crd.js';
import { ANY, memberShape, shapeOf, type Shape } from '../../schema/shape.js';
import { findViolations } from '../../schema/validate.js';
import { firstFew } from '../../text/wording.js';
import { equal, get, isObject, withMember, type Json } from '../../json/value.js';
import { show } from '../values.js';
import type { SchemaChange } from './schema-changes.js';

type KeywordChange = Omit<SchemaChange, 'path' | 'before' | 'after'>;
type Finder = (before: Shape, after: Shape) => KeywordChange[];

const UPPER_BOUNDS = ['maximum', 'maxLength', 'maxItems', 'maxProperties'] as const;
const LOWER_BOUNDS = ['minimum', 'minLength', 'minItems', 'minProperties'] as const;
const EXCLUSIVE = { maximum: 'exclusiveMaximum', minimum: 'exclusiveMinimum' } as const;
/** These allow all that their type does. */
const WIDEST_FORMATS = ['int64', 'double'];

export function findTighterKeywords(before: Shape, after: Shape): KeywordChange[] {
  const finders: Finder[] = [required, embedded, enumeration, bounds, others, nullable, listType, rules];
  const changes = finders.flatMap((find) => find(before, after));
  // If the old values can be listed, that settles it.
  const oldValues = before.keywords.enum;
  if (!oldValues) return changes;
  return changes.filter(({ refuses, code }) => {
    // A rule may refuse an update between two listed values, and a null need not be listed.
    const isSettled = refuses && code !== 'rule' && code !== 'nullable';
    return !isSettled || oldValues.some((value) => refuses(value));
  });
}

/** The default of a new field can break a limit or a rule of its parent that has not changed. */
export function findRefusedDefault(member: string, parent: Shape): KeywordChange[] {
  const { maxProperties, allOf, anyOf, oneOf, not, 'x-kubernetes-validations': parentRules } = parent.keywords;
  const fallback = parent.fields.get(member)?.default;
  if (
    fallback === undefined ||
    [maxProperties, allOf, anyOf, oneOf, not, parentRules].every((each) => each === undefined)
  )
    return [];
  const countFaults = (value: Json): number =>
    findViolations([value], shapeOfList(parent)).violations.length + runRules(value, parent).violations.length;
  const refuses = (value: Json): boolean =>
    isObject(value) &&
    countFaults(withMember(value, member, fallback)) > countFaults(withMember(value, member, undefined));
  return [
    {
      code: 'refused',
      member,
      effect: 'rejects',
      message: 'is new, and its default can make its parent invalid',
      refuses,
    },
  ];
}

/** A change that refuses what these keywords, taken alone, refuse. */
function rejecting(
  code: KeywordChange['code'],
  message: string,
  keywords: JSONSchemaProps,
  after: Shape,
): KeywordChange {
  const type = after.type === 'any' || after.type === 'int-or-string' ? undefined : after.type;
  const alone = shapeOf({ type, nullable: true, ...keywords });
  return {
    code,
    message,
    effect: 'rejects',
    refuses: (value) => findViolations([value], shapeOfList(alone)).violations.length > 0,
  };
}

/** In a list, the value is not taken for a whole object with metadata. */
function shapeOfList(items: Shape): Shape {
  return { ...ANY, items };
}

function required(before: Shape, after: Shape): KeywordChange[] {
  const members = (after.keywords.required ?? []).filter((name) => !before.keywords.required?.includes(name));
  return members.map((member) => {
    if (memberShape(after, member)?.default !== undefined) {
      const message = 'is required now; its default keeps objects valid, but generated clients may demand it';
      return { code: 'required', member, effect: 'disturbs', message };
    }
    const refuses = (value: Json): boolean => isObject(value) && get(value, member) === undefined;
    return { code: 'required', member, effect: 'rejects', message: 'is required now', refuses };
  });
}

function embedded(before: Shape, after: Shape): KeywordChange[] {
  if (before.embedded || !after.embedded) return [];
  const message = 'is an embedded resource now, so it needs an apiVersion, a kind and valid metadata';
  return [rejecting('type', message, { 'x-kubernetes-embedded-resource': true }, after)];
}

function enumeration(before: Shape, after: Shape): KeywordChange[] {
  const allowed = after.keywords.enum;
  if (!allowed) return [];
  const gone = before.keywords.enum?.filter((value) => !allowed.some((other) => equal(value, other)));
  if (gone?.length === 0) return [];
  const message = gone
    ? `no longer allows ${firstFew(gone.map(show))}`
    : `allows only ${firstFew(allowed.map(show))} now`;
  return [{ ...rejecting('enum', message, { enum: allowed }, after), detail: gone ?? allowed }];
}

function bounds({ keywords: old }: Shape, after: Shape): KeywordChange[] {
  const { keywords } = after;
  return [...UPPER_BOUNDS, ...LOWER_BOUNDS].flatMap((name) => {
    const isUpper = name.startsWith('max');
    const flag = name === 'maximum' || name === 'minimum' ? EXCLUSIVE[name] : undefined;
    const limit = keywords[name];
    const lowest = name === 'minimum' ? -Infinity : 0;
    const oldLimit = old[name] ?? (isUpper ? Infinity : lowest);
    if (limit === undefined) return [];
    const isNewlyExclusive = flag !== undefined && keywords[flag] === true && old[flag] !== true;
    const hasMovedInwards = isUpper ? limit < oldLimit : limit > oldLimit;
    const isTighter = equal(limit, oldLimit) ? isNewlyExclusive : hasMovedInwards;
    if (!isTighter) return [];
    const describe = (schema: JSONSchemaProps): string =>
      `${schema[name] ?? 'unset'}${flag && schema[flag] ? ' (exclusive)' : ''}`;
    const message = `${name} was ${describe(old)}, and is ${describe(keywords)} now`;
    return rejecting('bound', message, { [name]: limit, ...(flag && { [flag]: keywords[flag] }) }, after);
  });
}

/** Keywords for which only an object can tell whether a change is a tightening. */
function others({ keywords: old }: Shape, after: Shape): KeywordChange[] {
  const CODES = {
    multipleOf: 'bound',
    pattern: 'pattern',
    format: 'format',
    allOf: 'alternatives',
    anyOf: 'alternatives',
    oneOf: 'alternatives',
    not: 'alternatives',
  } as const;
  return (Object.keys(CODES) as (keyof typeof CODES)[]).flatMap((name) => {
    const [was, is] = [old[name], after.keywords[name]] as (Json | undefined)[];
    if (is === undefined || equal(was, is) || (name === 'format' && WIDEST_FORMATS.includes(is as string))) return [];
    // controller-gen spells int-or-string out as an anyOf.
    if (name === 'anyOf' && equal(is, [{ type: 'integer' }, { type: 'string' }])) return [];
    const message =
      was === undefined ? `has a new ${name}, ${show(is)}` : `${name} was ${show(was)}, and is ${show(is)} now`;
    return { ...rejecting(CODES[name], message, { [name]: is }, after), detail: is };
  });
}

function nullable(before: Shape, after: Shape): KeywordChange[] {
  if (before === ANY || !before.nullable || after.nullable) return [];
  const message = `is no longer nullable, so a null is ${after.default === undefined ? 'dropped' : 'defaulted'} where it is not refused`;
  return [{ code: 'nullable', effect: 'rejects', message, refuses: (value) => value === null }];
}

function listType(before: Shape, after: Shape): KeywordChange[] {
  if (before.type !== after.type) return [];
  const describe = ({ type, atomic, listKeys }: Shape): string => {
    if (listKeys) return `a map by ${listKeys.toSorted().join(' and ')}`;
    return atomic ? 'atomic' : type === 'array' ? 'a set' : 'granular';
  };
  if (describe(before) === describe(after)) return [];
  const message = `was ${describe(before)}, and is ${describe(after)} now, which changes what each applier owns`;
  if (after.atomic || after.type !== 'array') return [{ code: 'list-type', effect: 'disturbs', message }];
  const { 'x-kubernetes-list-type': kind, 'x-kubernetes-list-map-keys': keys } = after.keywords;
  return [
    rejecting('list-type', message, { 'x-kubernetes-list-type': kind, 'x-kubernetes-list-map-keys': keys }, after),
  ];
}

function rules(before: Shape, after: Shape): KeywordChange[] {
  // Spaces count only within quotes.
  const textOf = ({ rule, optionalOldSelf = false }: ValidationRule): string =>
    `${optionalOldSelf} ${rule.replace(/("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|\s+/g, '$1')}`;
  const known = new Set(before.keywords['x-kubernetes-validations']?.map(textOf));
  return (after.keywords['x-kubernetes-validations'] ?? [])
    .filter((rule) => !known.has(textOf(rule)))
    .map((rule) => {
      const alone: Shape = {
        ...withoutRules(after),
        keywords: { ...after.keywords, 'x-kubernetes-validations': [rule] },
      };
      const refuses = (value: Json, old?: Json): boolean => runRules(value, alone, { old }).violations.length > 0;
      const message = `has a new or changed rule, ${show(rule.rule.trim().replace(/\s+/g, ' '))}`;
      const newFields = [...after.fields.keys()].filter(
        (name) => !memberShape(before, name) && rule.rule.includes(`self.${name}`),
      );
      const note = newFields.length > 0 ? `, which reads the new ${firstFew(newFields)}` : '';
      return { code: 'rule', effect: 'rejects', message: message + note, rule, refuses, detail: rule.rule };
    });
}

function withoutRules(shape: Shape): Shape {
  return {
    ...shape,
    keywords: { ...shape.keywords, 'x-kubernetes-validations': undefined },
    fields: new Map([...shape.fields].map(([name, field]) => [name, withoutRules(field)])),
    items: shape.items && withoutRules(shape.items),
    values: shape.values && withoutRules(shape.values),
  };
}
