import { throwIfAny, type CrdshiftError } from '../errors.js';
import { inLine } from '../schema/places.js';
import type { Shape } from '../schema/shape.js';
import type { FieldPath } from '../json/field.js';
import type { Violation } from '../schema/violation.js';
import { covers, EACH_ITEM, EACH_VALUE, isSelector, type PathPattern } from '../json/path.js';
import type { JsonObject } from '../json/value.js';
import { buildEdge } from './build.js';
import { findingObsolete, followingFields } from './obsolete.js';
import { checkPaths } from './path-checks.js';
import type { EdgeOutline, EdgeRule } from './outline.js';
import type { Step, Transform } from './step.js';
import { excuses } from './tolerance.js';

export type { EdgeRule };

export interface CompiledSteps {
  readonly run: Transform;
  /** The edge's rules in words, and the source of its functions. */
  readonly text: string;
  /** Whether a `tolerate` rule accepts this violation of the target's schema. Without `target`, a selector takes any item. */
  tolerates(violation: Violation, target?: JsonObject): boolean;
  /**
   * Whether an `obsolete` rule drops this field of the source version, or something that holds it.
   * A rule inside `when`, with an item selector in its path, or for a field that a `compute` reads, counts only if
   * `source` is given. That is the object as the steps see it, with its name.
   */
  isObsolete(field: FieldPath, source?: JsonObject): boolean;
  /** Whether a rule may change something at, above or below these members, other than by always dropping it. */
  actsAround(members: readonly string[]): boolean;
  /** Where the moves put this field. It stays where it is if none takes it. */
  destinationOf(field: FieldPath): FieldPath;
  /** The field of the target that holds this field's data. None if a rule may drop it, or take it elsewhere. */
  successorOf(field: FieldPath, source?: JsonObject, target?: JsonObject): FieldPath | undefined;
  /** The lists whose items the rules name, in the version that the direction starts from. */
  readonly identifiedLists: readonly IdentifiedList[];
}

export interface IdentifiedList {
  /** With 0 for every item and `*` for every value. */
  readonly path: FieldPath;
  readonly keys: readonly (readonly string[])[];
  /** No `identify` says so, and another rule only implies it. */
  readonly isImplied: boolean;
}

export interface CompiledEdge {
  readonly forward: CompiledSteps;
  readonly backward: CompiledSteps;
  /** Every rule and pair, in the order written. `at`, `when`, `oneWay` and `reverse` show only in their contents. */
  readonly rules: readonly EdgeRule[];
}

/** Mistakes that show without a schema. Steps come from configs, so they may be anything. */
export function findStepMistakes(steps: readonly unknown[]): CrdshiftError[] {
  return distinct(buildEdge(steps).mistakes);
}

/** Paths that the edge's schemas lack. A version that the CRD lacks has no shape, and is not checked. */
export function findPathMistakes(
  steps: readonly unknown[],
  from?: Shape,
  to?: Shape,
  [fromName, toName]: readonly [string, string] = ['the first version', 'the second version'],
): CrdshiftError[] {
  return distinct(
    checkPaths(buildEdge(steps).pathChecks, { name: fromName, shape: from }, { name: toName, shape: to }),
  );
}

/** The steps of an `at` with several paths are visited once for each. */
function distinct(mistakes: readonly CrdshiftError[]): CrdshiftError[] {
  return [...new Map(mistakes.map((mistake) => [`${mistake.where}: ${mistake.message}`, mistake])).values()];
}

/** `onFire` gets a member of `rules` each time that rule changes a value, or that pair is called. */
export function compileSteps(steps: readonly Step[], onFire?: EdgeOutline['onFire']): CompiledEdge {
  const edge = buildEdge(steps, onFire);
  throwIfAny(distinct(edge.mistakes));
  const { rules, needsAncestors } = edge;
  const runOf = (transform: Transform): Transform =>
    needsAncestors ? (value, context) => transform(value, { ...context, ancestors: [] }) : transform;
  return {
    forward: describeSteps(runOf(edge.forward), rules, 'from', 'to'),
    backward: describeSteps(runOf(edge.backward), rules, 'to', 'from'),
    rules,
  };
}

/** `start` and `end` pick each rule's path in the version that the steps start from, and in the one that they lead to. */
function describeSteps(
  run: Transform,
  rules: readonly EdgeRule[],
  start: 'from' | 'to',
  end: 'from' | 'to',
): CompiledSteps {
  const tolerating = rules.filter((rule) => rule.effect === 'tolerate');
  const longestFirst = (a: EdgeRule, b: EdgeRule): number => b[start]!.length - a[start]!.length;
  const moves = rules.filter(({ effect }) => effect === 'move').sort(longestFirst);
  const direction = start === 'from' ? 'forward' : 'backward';
  function destinationOf(field: FieldPath): FieldPath {
    const move = moves.find((rule) => covers(rule[start]!, field));
    return move ? replaceStart(field, move[start]!, move[end]!) : field;
  }
  const acting = rules.filter((rule) => rule.changesData && !isPlainDrop(rule));
  const actingPaths = acting.flatMap(({ from, to }) => [from, to].filter((path) => path !== undefined));
  return {
    run,
    actsAround: (members) => actingPaths.some((path) => inLine(path, members)),
    text: rules.map((rule) => rule.description + (rule.effect === 'runCode' ? rule.code : '')).join('\n'),
    tolerates: (violation, target) => tolerating.some((rule) => excuses(rule[end]!, rule.only, violation, target)),
    isObsolete: findingObsolete(run, rules, direction),
    destinationOf,
    successorOf: followingFields(rules, direction, destinationOf),
    identifiedLists: rules.flatMap((rule) => identifiedListOf(rule, start, end) ?? []),
  };
}

function isPlainDrop({ effect, conditions, from, to }: EdgeRule): boolean {
  return effect === 'drop' && conditions.length === 0 && !(from ?? to ?? []).some(isSelector);
}

function identifiedListOf(rule: EdgeRule, start: 'from' | 'to', end: 'from' | 'to'): IdentifiedList | undefined {
  const path = rule[start]?.map(stepOf) ?? [];
  if (rule.effect === 'identify') return { path, keys: rule.keys, isImplied: false };
  if (rule.effect === 'reshape' && rule.keys) return { path, keys: rule.keys, isImplied: true };

  // A field that the other version calls `name` or `id` names its item here too.
  const other = rule.effect === 'move' ? rule[end]! : [];
  const depth = path.lastIndexOf(0);
  if (depth < 0 || other.at(-2) !== EACH_ITEM || (other.at(-1) !== 'name' && other.at(-1) !== 'id')) return undefined;
  return { path: path.slice(0, depth), keys: [path.slice(depth + 1).map(String)], isImplied: true };
}

/** The field with `to` in place of its start `from`. The two have the same wildcards, which keep their values. */
function replaceStart(field: FieldPath, from: PathPattern, to: PathPattern): FieldPath {
  const wildcardValues = field.filter((_, index) => typeof from[index] === 'object');
  const start = to.map((segment) =>
    typeof segment === 'string' ? segment : (wildcardValues.shift() ?? stepOf(segment)),
  );
  return [...start, ...field.slice(from.length)];
}

export function stepOf(segment: PathPattern[number]): string | number {
  if (typeof segment === 'string') return segment;
  return segment === EACH_VALUE ? '*' : 0;
}
