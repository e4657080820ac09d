// What a step knows about its place in an edge, and how it adds itself to the edge's outline.
import type { CrdshiftError } from '../errors.js';
import { formatPath, type PathPattern } from '../json/path.js';
import type { Json } from '../json/value.js';
import type { Direction, RuleName, TwoWay } from './step.js';
import { inBothDirections, keep } from './transforms.js';

/** What the commands `check` and `convert` need to know about a rule. */
export interface RuleTraits {
  /**
   * What it does to the field at its path. Other code relies on each of these, so use `none` unless one fits exactly.
   * - `mapValues` and `mapKeys` must give `record` a `table`, from which `check` takes samples.
   * - `reshape` is for value steps only: the paths of the steps beside it are no longer checked in one version.
   * - `runCode` is for pairs. Only with that and `reshape` does a refusal name its step.
   */
  readonly effect: 'move' | 'drop' | 'fill' | 'mapValues' | 'mapKeys' | 'reshape' | 'runCode' | 'tolerate' | 'none';
  /** `false` for a rule that only declares something, or only holds other steps. */
  readonly changesData: boolean;
  /** It only renames a field or a value. So `convert` reports no loss for it, even inside `oneWay`. */
  readonly keepsMeaning: boolean;
}

/** A rule or pair as it stands on its edge, whatever it is nested in. */
export interface EdgeRule extends RuleTraits {
  /** As in `step 2.1 (move)`. A rule with several paths is listed once for each. */
  readonly step: string;
  /** Its whole path in the first version and in the second. Empty for a pair on the object itself. */
  readonly from: PathPattern | undefined;
  readonly to: PathPattern | undefined;
  /** The directions in which it can change something. */
  readonly directions: readonly Direction[];
  /** What becomes of the field, in one line. */
  readonly description: string;
  /** The rows of `mapValues` and `renameKeys`, from the first version to the second. */
  readonly table?: readonly (readonly [Json, Json])[] | undefined;
  /** The source of a pair's functions. */
  readonly code?: string;
  /** The fields that name each item of the list, for `identify` and `entries`. */
  readonly keys?: readonly (readonly string[])[] | undefined;
}

/** A path that must exist: in the first version, in the second or, given both, in either. */
export interface PathCheck {
  readonly step: string;
  readonly from: PathPattern | undefined;
  readonly to: PathPattern | undefined;
  /** The checks of the rules around this one. If one of them fails, this one is not reported too. */
  readonly within: readonly PathCheck[];
  /** Check only that the field holds text, if it exists. A table such as `{ true: … }` matches nothing else. */
  readonly textKeys?: true;
}

/** What one walk over an edge's steps gathers. */
export interface EdgeOutline {
  readonly rules: EdgeRule[];
  readonly pathChecks: PathCheck[];
  readonly mistakes: CrdshiftError[];
  readonly onFire: ((rule: EdgeRule, direction: Direction) => void) | undefined;
}

/** Where the scope lies in one version. */
export interface ScopePath {
  readonly path: PathPattern;
  /** A value step beside this one changes the scope's shape, so paths into it cannot be checked against this version. */
  readonly isReshaped: boolean;
}

/** Where a step stands. `source`, `target` and `runs` are as the step sees them: `reverse` swaps them. */
export interface StepScope {
  readonly outline: EdgeOutline;
  /** As in `2.1`. */
  readonly number: string;
  /** As in `step 2.1 (move)`. */
  readonly step: string;
  readonly name: RuleName | 'pair';
  readonly traits: RuleTraits;
  readonly source: ScopePath;
  readonly target: ScopePath;
  readonly runs: Readonly<Record<Direction, boolean>>;
  readonly isReversed: boolean;
  readonly within: readonly PathCheck[];
}

/** Which of the two versions must have a path. */
type CheckedIn = 'source' | 'target' | 'either';

export function reversed(scope: StepScope): StepScope {
  const { source, target, runs, isReversed } = scope;
  const swapped = { forward: runs.backward, backward: runs.forward };
  return { ...scope, source: target, target: source, runs: swapped, isReversed: !isReversed };
}

/** The scope one level down. Its paths are noted, to be checked against the schemas. */
export function descend(
  scope: StepScope,
  source: PathPattern,
  target: PathPattern,
  ...checkedIn: CheckedIn[]
): StepScope {
  const extend = (outer: ScopePath, path: PathPattern): ScopePath =>
    outer.isReshaped ? outer : { ...outer, path: [...outer.path, ...path] };
  const inner = { ...scope, source: extend(scope.source, source), target: extend(scope.target, target) };
  const checks = checkedIn.map((versions) => pathCheckOf(inner, versions));
  scope.outline.pathChecks.push(...checks);
  return { ...inner, within: [...scope.within, ...checks] };
}

export function requireText(scope: StepScope): void {
  scope.outline.pathChecks.push({ ...pathCheckOf(scope, 'source'), textKeys: true });
}

function pathCheckOf({ step, within, source, target, isReversed }: StepScope, versions: CheckedIn): PathCheck {
  const here = versions === 'target' || source.isReshaped ? undefined : source.path;
  const there = versions === 'source' || target.isReshaped ? undefined : target.path;
  return { step, within, from: isReversed ? there : here, to: isReversed ? here : there };
}

/** Adds a rule to the outline, and returns its transforms. If `check` is running, they report when they fire. */
export function record(
  scope: StepScope,
  summary: string,
  transforms: TwoWay,
  details: Pick<EdgeRule, 'table' | 'keys' | 'code'> = {},
): TwoWay {
  const { step, traits, outline, isReversed } = scope;
  const onEdge = (direction: Direction): Direction =>
    isReversed === (direction === 'forward') ? 'backward' : 'forward';
  const isDrop = traits.effect === 'drop';
  const target = isDrop ? undefined : scope.target.path;
  const from = isReversed ? target : scope.source.path;
  const to = isReversed ? scope.source.path : target;
  const directions = (['forward', 'backward'] as const).filter(
    (direction) => scope.runs[onEdge(direction)] && transforms[onEdge(direction)] !== keep,
  );

  const fields = new Set([from, to].flatMap((path) => (path ? formatPath(path) || 'the object' : [])));
  const only = directions.length === 1 && !isDrop ? ` (${directions[0]} only)` : '';
  const description = `${[...fields].join(' -> ')}: ${summary}${only}`;
  const rule: EdgeRule = { ...traits, ...details, step, from, to, directions, description };
  outline.rules.push(rule);

  const { onFire } = outline;
  if (!onFire) return transforms;
  return inBothDirections((direction) => (value, context) => {
    const result = transforms[direction](value, context);
    // A pair may be there only to refuse some values, so being called is enough.
    if (!Object.is(result, value) || (traits.effect === 'runCode' && value !== null)) onFire(rule, onEdge(direction));
    return result;
  });
}
