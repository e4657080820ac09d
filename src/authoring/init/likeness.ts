// How likely it is that a field which one version lost is a field that the next one gained.
import type { JSONSchemaProps } from '../../schema/crd.js';
import { singular } from '../types/text.js';

export interface Field {
  /** From the enclosing list item, map value or object. */
  readonly path: readonly string[];
  readonly schema: JSONSchemaProps;
}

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

export function isStruct(schema: JSONSchemaProps | undefined): boolean {
  return Object.keys(schema?.properties ?? {}).length > 0;
}

export function typeOfSchema(schema: JSONSchemaProps): string {
  return schema['x-kubernetes-int-or-string'] ? 'int-or-string' : (schema.type ?? 'any');
}

export function likeness(a: Field, b: Field): Likeness {
  const fit = typeFit(a, b);
  const names = overlap(wordsOf(a.path.at(-1)!), wordsOf(b.path.at(-1)!));
  const paths = overlap(wordsOf(a.path.join(' ')), wordsOf(b.path.join(' ')));
  const first = proseOf(a.schema);
  const second = proseOf(b.schema);
  const prose = first.size > 2 && second.size > 2 ? overlap(first, second) : undefined;
  const mine = contentsOf(a.schema);
  const theirs = contentsOf(b.schema);
  const contents = mine.size && theirs.size ? overlap(mine, theirs) : undefined;
  // A whole object moves only if it is much the same. Otherwise its fields are matched one by one.
  if (!fit || (isStruct(a.schema) && isStruct(b.schema) && (contents! < 0.75 || !holdsAll(b.schema, a.schema))))
    return { score: 0, why: '' };

  // `keySize` and `privateKey.size` share their words, though not their names.
  const named = Math.max(names, contained(a, b), contained(b, a));
  const support = [prose, contents].filter((each) => each !== undefined);
  const backing = support.length ? Math.max(...support) : named;
  const isSameSpot = a.path.slice(0, -1).join() === b.path.slice(0, -1).join();
  const score = fit * (0.4 * named + 0.5 * backing + 0.1 * paths + (isSameSpot ? 0.1 : 0));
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
function typeFit({ schema: a }: Field, b: Field): number {
  const [first, second] = [a, b.schema].map(typeOfSchema);
  if (first === second && isStruct(a) !== isStruct(b.schema)) return 0;
  if (first === second) return a.items && a.items.type !== b.schema.items?.type ? 0.85 : 1;
  if (first === 'string' && second === 'integer' && /Seconds$|Millis/.test(b.path.at(-1)!)) return 0.95;
  if (first === 'boolean' && b.schema.enum?.length === 2) return 0.8;
  return a.items?.type === second || b.schema.items?.type === first ? 0.8 : 0;
}

/** The share of the words in `a`'s name that are in `b`'s name or its parent's. At least one must be in its own. */
function contained(a: Field, b: Field): number {
  const own = wordsOf(a.path.at(-1)!);
  const other = wordsOf(b.path.slice(-2).join(' '));
  const last = b.path.at(-1) === 'name' ? other : wordsOf(b.path.at(-1)!);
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
  return (2 * [...a].filter((word) => b.has(word)).length) / (a.size + b.size || 1);
}
