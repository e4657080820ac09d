// Guesses which removed fields have become which added fields.
import type { JSONSchemaProps } from '../../schema/crd.js';
import { formatPath } from '../../json/path.js';
import { isStruct, likeness, LIKELY, typeOfSchema, type Field } from './likeness.js';

/** A field that both versions have. */
export interface Kept extends Field {
  readonly before: JSONSchemaProps;
}

interface Move {
  readonly from: Field;
  readonly to: Field;
  readonly why: string;
}

export function findMoves(gone: readonly Field[], fresh: readonly Field[], kept: readonly Kept[]): Move[] {
  const moves = matchFields(gone.flatMap(withDescendants), fresh.flatMap(withDescendants));
  return moves.flatMap((move) => splitTrade(move, kept));
}

/** Finds a removed field's replacement among the fields that both versions have: its namesake, one level down. */
export function findMerge(from: Field, kept: readonly Kept[], oldVersion: string): Move | undefined {
  const isReplacement = ({ path, schema }: Field): boolean =>
    path.length === from.path.length + 1 &&
    path.at(-1) === from.path.at(-1) &&
    startsWith(path, from.path.slice(0, -1)) &&
    typeOfSchema(schema) === typeOfSchema(from.schema);
  const [to, ...others] = kept.filter(isReplacement);
  if (!to || others.length) return undefined;
  return { from, to, why: `${oldVersion} has both, and only ${formatPath(to.path)} is left` };
}

/** The best pairs first. A field that moves takes its contents along. */
function matchFields(gone: readonly Field[], fresh: readonly Field[]): Move[] {
  const pairs = gone.flatMap((from) =>
    fresh
      .filter((to) => (from.path[0] === 'status') === (to.path[0] === 'status'))
      .map((to) => ({ from, to, ...likeness(from, to) })),
  );
  const rank = ({ from, score }: (typeof pairs)[number]): number =>
    score + (isStruct(from.schema) ? 1 - from.path.length / 10 : 0);
  const chosen: typeof pairs = [];
  for (const pair of pairs.filter(({ score }) => score >= LIKELY).sort((a, b) => rank(b) - rank(a))) {
    if (!chosen.some(({ from, to }) => overlaps(from, pair.from) || overlaps(to, pair.to))) chosen.push(pair);
  }
  return chosen.sort((a, b) => gone.indexOf(a.from) - gone.indexOf(b.from));
}

/**
 * Turns one move into two where generations of a field trade places. If `conditions` is in both versions,
 * `v2.conditions` becomes `conditions`, and the old `conditions` becomes `v1.conditions`.
 */
function splitTrade(move: Move, kept: readonly Kept[]): Move[] {
  const isAbove = ({ path }: Kept, end: Field): boolean =>
    path.at(-1) === end.path.at(-1) &&
    startsWith(end.path, path.slice(0, -1)) &&
    end.path.slice(path.length - 1, -1).some((name) => /^(v\d|deprecated|legacy)/.test(name));
  const middle = kept.find((field) => isAbove(field, move.from) && isAbove(field, move.to));
  if (!middle) return [move];
  const why = 'two generations of this field trade places';
  return [
    { from: { path: middle.path, schema: middle.before }, to: move.to, why },
    { from: move.from, to: middle, why },
  ];
}

function childrenOf({ path, schema }: Field): Field[] {
  return Object.entries(schema.properties ?? {}).map(([key, child]) => ({ path: [...path, key], schema: child }));
}

function withDescendants(field: Field): Field[] {
  return [field, ...childrenOf(field).flatMap(withDescendants)];
}

/** The outermost fields that no move touches. */
export function unmatched(fields: readonly Field[], moved: readonly Field[]): Field[] {
  return fields.flatMap((field) => {
    if (moved.some(({ path }) => startsWith(field.path, path))) return [];
    return moved.some((other) => overlaps(other, field)) ? unmatched(childrenOf(field), moved) : field;
  });
}

export function overlaps(a: Field, b: Field): boolean {
  return startsWith(a.path, b.path) || startsWith(b.path, a.path);
}

export function startsWith(path: readonly string[], prefix: readonly string[]): boolean {
  return prefix.every((name, index) => name === path[index]);
}
