// The rules as a config calls them. They only record their arguments, so that start-up can report all mistakes together.
import { ruleOf, type InnerSteps, type OneWayStep, type Rule, type Steps } from './step.js';
import type { Tolerance } from './tolerance.js';
import type { At, EitherPath, Loose, Path } from './typing.js';

type Scalar = string | number | bigint | boolean;

/** Old values and their new spellings. An object's keys are text, so booleans and numbers need the list form. */
export type Table = Readonly<Record<string, Scalar>> | readonly (readonly [from: Scalar, to: Scalar])[];

type KeyTable = Readonly<Record<string, string>>;

/** A CEL expression for each direction. Inside `oneWay`, `backward` may be left out. */
export type Expressions<OneWay> = true extends OneWay
  ? { readonly forward: string; readonly backward?: string }
  : { readonly forward: string; readonly backward: string };

export interface TextOptions {
  /** Stands in for text that is unreadable, or spells another kind of value. That text is kept in the remainder. */
  readonly otherwise?: object;
}

export interface SplitOptions {
  /** Names for the parts, which then make an object. The text must have exactly this many. */
  readonly fields?: readonly string[];
  /** A part that stands for "not set". */
  readonly blank?: string;
}

/** Renames or moves a field, and runs `steps` on its value on the way. A value already at `to` wins. */
export function move<A = any, B = any, const F extends Path<A> = Path<A>, const T extends Path<B> = Path<B>, W = false>(
  from: F,
  to: T,
  ...steps: InnerSteps<At<A, F>, At<B, T>, W>
): Rule<A, B, W> {
  return ruleOf('move', [from, to, ...steps]);
}

/** Runs `steps` on each value that the path, or each of several paths, selects. */
export function at<A = any, B = any, const P extends EitherPath<A, B> = EitherPath<A, B>, W = false>(
  path: P | readonly P[],
  ...steps: InnerSteps<At<A, P>, At<B, P>, W>
): Rule<A, B, W> {
  return ruleOf('at', [path, ...steps]);
}

/** Fields that only the second version has. Going backward, they are kept in the remainder. */
export function added<A = any, B = any>(...paths: NoInfer<Path<B>>[]): Rule<A, B> {
  return ruleOf('added', paths);
}

/** Fields that only the first version has. Going forward, they are kept in the remainder. */
export function removed<A = any, B = any>(...paths: NoInfer<Path<A>>[]): Rule<A, B> {
  return ruleOf('removed', paths);
}

/** As `removed`, for data that is restated or means nothing now: `convert` and `retire` drop it without asking. */
export function obsolete<A = any, B = any>(...paths: NoInfer<Path<A>>[]): Rule<A, B> {
  return ruleOf('obsolete', paths);
}

/** Replaces the listed values, at a path or in the scope itself. Others pass. */
export function mapValues<A = any, B = any>(path: NoInfer<EitherPath<A, B>>, table: Table): Rule<A, B>;
export function mapValues(table: Table): Rule;
export function mapValues(...args: unknown[]): Rule {
  return ruleOf('mapValues', args);
}

/** Renames the listed keys of a map, at a path or the scope itself. A value already at the new key wins. */
export function renameKeys<A = any, B = any>(path: NoInfer<EitherPath<A, B>>, table: KeyTable): Rule<A, B>;
export function renameKeys(table: KeyTable): Rule;
export function renameKeys(...args: unknown[]): Rule {
  return ruleOf('renameKeys', args);
}

/** Going forward, sets a missing field whose parent exists. Prefer a schema `default`, which apply can delete. */
export function fill<A = any, B = any, const P extends Path<B> = Path<B>>(
  path: P,
  value: NoInfer<Loose<At<B, P>>>,
): Rule<A, B> {
  return ruleOf('fill', [path, value]);
}

/** The second version has a discriminator at `field`, which names the one member beside it that is set. */
export function union<A = any, B = any>(field: NoInfer<Path<B>>, members: KeyTable): Rule<A, B> {
  return ruleOf('union', [field, members]);
}

/** A pair written in CEL. Each expression gives the new value of the scope, which it reads as `self`. */
export function cel<A = any, B = any, W = false>(
  expressions: NoInfer<Expressions<W>> & { readonly description?: string },
): Rule<A, B, W> {
  return ruleOf('cel', [expressions]);
}

/** Going forward, sets a missing field whose parent exists to the result of a CEL expression, if that has one. */
export function compute<A = any, B = any>(path: NoInfer<Path<B>>, expression: string): Rule<A, B> {
  return ruleOf('compute', [path, expression]);
}

/** Runs `steps` if a CEL condition holds. Each direction tests its own input. */
export function when<A = any, B = any, W = false>(
  condition: string | NoInfer<Expressions<W>>,
  ...steps: InnerSteps<A, B, W>
): Rule<A, B, W> {
  return ruleOf('when', [condition, ...steps]);
}

/** Where `steps` refuse the scope's value, or give a type that the target cannot hold, it is kept in the remainder. */
export function lenient<A = any, B = any, W = false>(...steps: InnerSteps<A, B, W>): Rule<A, B, W> {
  return ruleOf('lenient', steps);
}

/** Runs `steps` going forward only: for a first version that accepts the new spelling too. */
export function oneWay<A = any, B = any>(...steps: NoInfer<OneWayStep<A, B>>[]): Rule<A, B> {
  return ruleOf('oneWay', steps);
}

/** Runs `steps` the other way round. */
export function reverse<A = any, B = any>(...steps: Steps<B, A>): Rule<A, B> {
  return ruleOf('reverse', steps);
}

/**
 * Fields that may break the target's enum, `required`, bounds or CEL rules. With no path, the scope itself, such as the
 * object's root, and none of its fields. Options after the paths accept only some constraints, but at any depth.
 * Never excuses a wrong type.
 */
export function tolerate<A = any, B = any>(...args: NoInfer<EitherPath<A, B> | Tolerance>[]): Rule<A, B> {
  return ruleOf('tolerate', args);
}

/** The items of the atomic list at `path` are known by these fields, so their hidden fields follow them. Changes nothing. */
export function identify<A = any, B = any>(
  path: NoInfer<EitherPath<A, B>>,
  ...fields: [string, ...string[]]
): Rule<A, B> {
  return ruleOf('identify', [path, ...fields]);
}

/** `x` becomes `{ [key]: x }`. */
export function wrap(key: string): Rule {
  return ruleOf('wrap', [key]);
}

/** `x` becomes `[x]`. Going backward keeps the first item. */
export function list(): Rule {
  return ruleOf('list', []);
}

/** A map of objects becomes a sorted list, each item holding its map key in the field `key`. */
export function entries(key: string): Rule {
  return ruleOf('entries', [key]);
}

/** Text becomes the list of its parts or, with `fields`, an object. */
export function split(separator: string, options?: SplitOptions): Rule {
  return ruleOf('split', options ? [separator, options] : [separator]);
}

/** A Go duration such as `1h30m` becomes whole seconds or milliseconds. */
export function duration(unit: 's' | 'ms'): Rule {
  return ruleOf('duration', [unit]);
}

/** JSON text becomes the value that it spells. */
export function jsonText(options?: TextOptions): Rule {
  return ruleOf('jsonText', options ? [options] : []);
}

/** YAML text becomes the value that it spells. */
export function yamlText(options?: TextOptions): Rule {
  return ruleOf('yamlText', options ? [options] : []);
}
