// How likely it is that a field which one version lost is a field that the next one gained.
import type { JSONSchemaProps } from '../../schema/crd.js';
import { singular } from '../types/text.js';
import { isStruct, pathKeyOf, typeOfSchema, type Field } from './fields.js';

export interface Likeness {
  /** From 0 to about 1. */
  readonly score: number;
  /** The evidence, in words. */
  readonly why: string;
}

export const LIKELY = 0.5;
const FILLER = new Set(
  'a an and are as be by field for if in is it of on or that the this to when which will with'.split(' '),
);

const REFERENCE_WORDS = wordsOf('ref reference name');

/** The words of a field. They are found once, since a field is compared with many. */
interface Profile {
  readonly name: ReadonlySet<string>;
  /** Its name and its parent's. */
  readonly near: ReadonlySet<string>;
  readonly path: ReadonlySet<string>;
  readonly prose: ReadonlySet<string>;
  readonly contents: ReadonlySet<string>;
  readonly parent: string;
  /** For `secretRef.name`, `secretName` and `secret` alike: where the reference stands, and what it refers to. */
  readonly referent: string;
}

const profiles = new WeakMap<Field, Profile>();

function profileOf(field: Field): Profile {
  const known = profiles.get(field);
  if (known) return known;
  const { path, schema } = field;
  const reference = path.length > 1 && path.at(-1) === 'name' ? path.slice(0, -1) : path;
  const referred = [...wordsOf(reference.at(-1)!)].filter((word) => !REFERENCE_WORDS.has(word));
  const profile = {
    name: wordsOf(path.at(-1)!),
    near: wordsOf(path.slice(-2).join(' ')),
    path: wordsOf(path.join(' ')),
    prose: proseOf(schema),
    contents: contentsOf(schema),
    parent: pathKeyOf(path.slice(0, -1)),
    referent:
      referred.length && schema.type === 'string' ? pathKeyOf([...reference.slice(0, -1), referred.join(' ')]) : '',
  };
  profiles.set(field, profile);
  return profile;
}

/** Two fields that share none of these are not alike. */
export function termsOf(field: Field): Set<string> {
  const { near, prose, contents } = profileOf(field);
  return new Set([...near, ...prose, ...contents, pathKeyOf(field.path.slice(-1)), pathKeyOf(field.path.slice(-2))]);
}

export function likeness(a: Field, b: Field): Likeness {
  const fit = typeFit(a, b);
  const mine = profileOf(a);
  const theirs = profileOf(b);
  if (mine.referent && mine.referent === theirs.referent && mine.parent !== theirs.parent) {
    return { score: 0.95, why: 'a reference by name in one version, and text in the other' };
  }
  const prose = mine.prose.size > 2 && theirs.prose.size > 2 ? overlap(mine.prose, theirs.prose) : undefined;
  const contents = mine.contents.size && theirs.contents.size ? overlap(mine.contents, theirs.contents) : undefined;
  // A whole object moves only if it is much the same. Otherwise its fields are matched one by one.
  if (!fit || (isStruct(a.schema) && isStruct(b.schema) && (contents! < 0.75 || !holdsAll(b.schema, a.schema))))
    return { score: 0, why: '' };

  // `keySize` and `privateKey.size` share their words, though not their names.
  const named = Math.max(overlap(mine.name, theirs.name), contained(a, b), contained(b, a));
  const support = [prose, contents].filter((each) => each !== undefined);
  const backing = support.length ? Math.max(...support) : named;
  const sameSpot = mine.parent === theirs.parent ? 0.1 : 0;
  const score = fit * (0.4 * named + 0.5 * backing + 0.1 * overlap(mine.path, theirs.path) + sameSpot);
  const evidence = [
    named >= 0.5 && 'name',
    fit === 1 && 'type',
    prose! >= 0.4 && 'description',
    contents! >= 0.5 && 'contents',
  ].filter(Boolean);
  return { score, why: `alike in ${evidence.join(', ').replace(/, (\w+)$/, ' and $1')}` };
}

function holdsAll({ properties: outer }: JSONSchemaProps, { properties: inner = {} }: JSONSchemaProps): boolean {
  return Object.entries(inner).every(([key, field]) => outer?.[key] && holdsAll(outer[key], field));
}

/** 1 for the same type, less for one that a rule can convert, 0 for any other. */
function typeFit({ schema: a, path }: Field, b: Field): number {
  const [first, second] = [a, b.schema].map(typeOfSchema);
  if (first === second && isStruct(a) !== isStruct(b.schema)) return 0;
  if (first === second) return a.items && a.items.type !== b.schema.items?.type ? 0.85 : 1;
  if (first === 'string' && second === 'integer' && /Seconds$|Millis/.test(b.path.at(-1)!)) return 0.95;
  const withoutUnit = /^(.+?)(?:Seconds|Millis|Milliseconds)$/.exec(path.at(-1)!)?.[1];
  if (first === 'integer' && second === 'string' && withoutUnit === b.path.at(-1)) return 0.95;
  if (first === 'boolean' && b.schema.enum?.length === 2) return 0.8;
  return a.items?.type === second || b.schema.items?.type === first ? 0.8 : 0;
}

/** The share of the words in `a`'s name that are in `b`'s name or its parent's. At least one must be in its own. */
function contained(a: Field, b: Field): number {
  const own = profileOf(a).name;
  const other = profileOf(b).near;
  const last = b.path.at(-1) === 'name' ? other : profileOf(b).name;
  return [...own].some((word) => last.has(word))
    ? (0.9 * [...own].filter((word) => other.has(word)).length) / own.size
    : 0;
}

function wordsOf(text: string): Set<string> {
  const words = text.match(/[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[A-Z]|\d+/g) ?? [];
  return new Set(words.map((word) => singular(word.toLowerCase()).replace(/e?d$|[es]$/, '')));
}

/** A description's opening, where it says what the field is. The rest is often about deprecation. */
function proseOf({ description = '' }: JSONSchemaProps): Set<string> {
  const words = description
    .slice(0, 240)
    .split(/\s+/)
    .filter((word) => !FILLER.has(word.toLowerCase()));
  return wordsOf(words.join(' '));
}

function contentsOf(schema: JSONSchemaProps): Set<string> {
  const values = (schema.enum ?? []).map((value) => (typeof value === 'string' ? value.toLowerCase() : ''));
  return new Set([...Object.keys((schema.items ?? schema).properties ?? {}), ...values]);
}

function overlap(a: ReadonlySet<string>, b: ReadonlySet<string>): number {
  let shared = 0;
  for (const word of a) if (b.has(word)) shared++;
  return (2 * shared) / (a.size + b.size || 1);
}
