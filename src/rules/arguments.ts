// Reads the arguments of rules. They come from configs, so they may be anything.
import { CrdshiftError, messageOf } from '../errors.js';
import { stringifyJson } from '../json/text.js';
import { parsePath, type PathPattern } from '../json/path.js';
import { closest } from '../text/suggest.js';
import { isList, isObject, narrowInteger, type Json, type JsonObject } from '../json/value.js';
import { copyAsJson } from './pair.js';
import type { SplitOptions } from './functions.js';

export function mistake(message: string, help?: string): never {
  throw new CrdshiftError('invalid-rule', message, { help });
}

export function didYouMean(word: string, candidates: readonly string[]): string {
  const near = closest(word, candidates);
  return near === undefined ? `use one of ${candidates.join(', ')}` : `did you mean ${near}?`;
}

export function readPath(path: unknown): PathPattern {
  return typeof path === 'string' ? parsePath(path) : mistake('a path must be text');
}

/** A path to one field: the path of its parent, and its name. */
export function readFieldPath(text: unknown, rule: string): { path: PathPattern; parent: PathPattern; name: string } {
  const path = readPath(text);
  const name = path.at(-1);
  if (typeof name !== 'string') mistake(`${rule} sets one field, so its path must end in a name`);
  return { path, parent: path.slice(0, -1), name };
}

export function readName(text: unknown, role: string): string {
  return typeof text === 'string' && text ? text : mistake(`the ${role} must be text, and not empty`);
}

export function readDescription(text: unknown): string | undefined {
  return text === undefined ? undefined : readName(text, 'description');
}

export function readJson(value: unknown): Json {
  try {
    return copyAsJson(value, undefined, []) ?? mistake('it is missing');
  } catch (error) {
    return mistake(`the value cannot be used: ${messageOf(error)}`);
  }
}

/** The rows of a table. One that is also run backward must not give two rows the same result. */
export function readTable(table: unknown, invertible: boolean): [Json, Json][] {
  const rows: unknown = isObject(table) ? Object.entries(table) : table;
  if (!isList(rows) || !rows.length || !rows.every((row) => isList(row) && row.length === 2 && row.every(isScalar))) {
    mistake('a table is an object, or a list of [from, to] rows, of text, numbers and booleans; it cannot be empty');
  }
  const exact = (cell: Json): Json => (typeof cell === 'bigint' ? narrowInteger(cell) : cell);
  const pairs = (rows as [Json, Json][]).map(([from, to]): [Json, Json] => [exact(from), exact(to)]);

  const listedTwice = repeated(pairs.map(([from]) => from));
  if (listedTwice) mistake(`the table lists ${listedTwice} twice`, 'keep one of the rows');
  const reachedTwice = invertible && repeated(pairs.map(([, to]) => to));
  if (reachedTwice) {
    mistake(`several rows give ${reachedTwice}, so the table has no inverse`, 'move all but one of them into oneWay');
  }
  return pairs;
}

function isScalar(value: unknown): boolean {
  return ['string', 'boolean', 'bigint'].includes(typeof value) || Number.isFinite(value);
}

export function repeated(values: readonly Json[]): string | undefined {
  const twice = values.find((value, index) => values.indexOf(value) !== index);
  return twice === undefined ? undefined : stringifyJson(twice);
}

export function readOptions(options: unknown, names: readonly string[]): JsonObject {
  if (options === undefined) return {};
  if (!isObject(options)) mistake(`the options must be an object, with ${names.join(' or ')}`);
  const unknown = Object.keys(options).find((name) => !names.includes(name));
  return unknown === undefined ? options : mistake(`there is no option ${unknown}`, didYouMean(unknown, names));
}

/** What stands in for text that cannot be read, if anything does. */
export function readTextOptions(options: unknown): Json | undefined {
  const { otherwise } = readOptions(options, ['otherwise']);
  if (otherwise === undefined) return undefined;
  return isObject(otherwise) || isList(otherwise)
    ? readJson(otherwise)
    : mistake('otherwise must be an object or a list');
}

export function readSplitOptions(options: unknown): SplitOptions {
  const { fields, blank } = readOptions(options, ['fields', 'blank']);
  if (blank !== undefined && typeof blank !== 'string') mistake('blank must be text');
  if (fields === undefined) return { blank };
  if (!isList(fields) || !fields.length || repeated(fields)) mistake('fields must be a list of distinct names');
  return { blank, fields: fields.map((field) => readName(field, 'name of a field')) };
}

/** The members of a union, each after the name that the discriminator `field` gives it. */
export function readMembers(table: unknown, field: string): [name: string, member: string][] {
  const rows = isObject(table) ? Object.entries(table) : [];
  if (!rows.length) mistake('the members are a map from names to fields, and it cannot be empty', 'as in { Git: git }');
  const members = rows.map(([name, member]): [string, string] => [name, readName(member, 'member')]);
  const twice = repeated([field, ...members.map(([, member]) => member)]);
  return twice ? mistake(`the union has the field ${twice} twice`, 'give each name a member of its own') : members;
}
