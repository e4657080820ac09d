// What a step knows about its place in an edge, and how it adds itself to the edge's outline.
import { formatPath, type PathPattern } from '../json/path.js';
import type { Json } from '../json/value.js';
import { mistake } from './arguments.js';
import { TRAITS, type Condition, type EdgeOutline, type EdgeRule, type Mention } from './outline.js';
import type { PathCheck, Requirement, RuleEffect } from './outline.js';
import type { Site } from '../text/site.js';
import type { Direction, RuleName, TwoWay } from './step.js';
import { inBothDirections, keep, namingStep, skippingNull } from './run/transforms.js';
import type { ValueStep } from './run/value-steps.js';

/** Where the scope lies in one version. */
export interface ScopePath {
  readonly path: PathPattern;
  /** A value step beside this one changes the scope's shape, so paths into it cannot be checked against this version. */
  readonly isReshaped: boolean;
  /** A pair beside this one stands between it and this version, so the scope may have fields of neither version. */
  readonly isRewritten: boolean;
}

/** Where a step stands. `source`, `target` and `runs` are as the step sees them: `reverse` swaps them. */
export interface StepScope {
  readonly outline: EdgeOutline;
  /** As in `2.1`. */
  readonly number: string;
  /** As in `step 2.1 (move)`. */
  readonly step: string;
  readonly site: Site | undefined;
  readonly name: RuleName | 'pair';
  readonly order: EdgeRule['order'];
  readonly source: ScopePath;
  readonly target: ScopePath;
  readonly runs: Readonly<Record<Direction, boolean>>;
  readonly isReversed: boolean;
  readonly isLenient: boolean;
  readonly conditions: readonly Condition[];
  readonly within: readonly PathCheck[];
}

/** Builds the steps that a rule holds. */
export type BuildSteps = (steps: readonly unknown[], scope: StepScope) => TwoWay;

/** Which of the two versions must have a path. */
type CheckedIn = 'source' | 'target' | 'either';

export function reversed(scope: StepScope): StepScope {
  const { source, target, runs, isReversed } = scope;
  const swapped = { forward: runs.backward, backward: runs.forward };
  return { ...scope, source: target, target: source, runs: swapped, isReversed: !isReversed };
}

/** Turns a direction of the step into that of the edge, or the other way. */
export function onEdge({ isReversed }: StepScope, direction: Direction): Direction {
  return isReversed === (direction === 'forward') ? 'backward' : 'forward';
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

export function requireThat(scope: StepScope, versions: CheckedIn, requires: Requirement): void {
  scope.outline.pathChecks.push({ ...pathCheckOf(scope, versions), requires });
}

export function requireField(scope: StepScope): StepScope {
  return scope.source.path.length
    ? scope
    : mistake(`${scope.name} needs a field to act on`, 'put it inside at or move');
}

export function pathCheckOf({ step, within, source, target, isReversed }: StepScope, versions: CheckedIn): PathCheck {
  const here = versions === 'target' || source.isReshaped ? undefined : source.path;
  const there = versions === 'source' || target.isReshaped ? undefined : target.path;
  return { step, within, from: isReversed ? there : here, to: isReversed ? here : there };
}

export function mentionOf(scope: StepScope, path: PathPattern, values: readonly Json[] = []): Mention {
  const { source, target } = descend(scope, path, path);
  const [from, to] = scope.isReversed ? [target.path, source.path] : [source.path, target.path];
  return { from, to, values, isPresenceOnly: false };
}

/** Adds a rule to the outline, and returns its transforms. If `check` is running, they report when they fire. */
export const record: (
  scope: StepScope,
  effect: Exclude<RuleEffect, { effect: 'reshape' }>,
  summary: string,
  transforms: TwoWay,
) => TwoWay = addToOutline;

/** The same for a value step, the only kind of rule that may reshape its scope. */
export function recordValueStep(scope: StepScope, valueStep: ValueStep): TwoWay {
  const forms = scope.isReversed ? valueStep.forms.toReversed() : valueStep.forms;
  const effect = { effect: 'reshape', keys: valueStep.keys, forms } as const;
  const transforms = addToOutline(requireField(scope), effect, `from ${forms.join(' to ')}`, skippingNull(valueStep));
  return inBothDirections((direction) => namingStep(transforms[direction], scope.step));
}

function addToOutline(scope: StepScope, effect: RuleEffect, summary: string, transforms: TwoWay): TwoWay {
  const { step, site, outline, isReversed, order, conditions } = scope;
  const isDrop = effect.effect === 'drop';
  const target = isDrop ? undefined : scope.target.path;
  const from = isReversed ? target : scope.source.path;
  const to = isReversed ? scope.source.path : target;
  const directions = (['forward', 'backward'] as const).filter(
    (direction) => scope.runs[onEdge(scope, direction)] && transforms[onEdge(scope, direction)] !== keep,
  );

  const fields = new Set([from, to].flatMap((path) => (path ? formatPath(path) || 'the object' : [])));
  const only = directions.length === 1 && !isDrop ? ` (${directions[0]} only)` : '';
  const provisos = conditions.map(({ text }) => `, when ${text}`).join('');
  const description = `${[...fields].join(' -> ')}: ${summary}${only}${provisos}`;
  const traits = TRAITS[effect.effect];
  const rule: EdgeRule = {
    ...effect,
    ...traits,
    step,
    site,
    from,
    to,
    directions,
    summary,
    description,
    order,
    conditions,
  };
  outline.rules.push(rule);

  const { onFire } = outline;
  if (!onFire) return transforms;
  return inBothDirections((direction) => (value, context) => {
    const transform = transforms[direction];
    const fire = (after: Json | undefined): void =>
      onFire(rule, onEdge(scope, direction), { transform, before: value, after, context });
    let result: Json | undefined;
    // A rule may be there only to refuse some values. So refusing counts, and for a pair being called is enough.
    try {
      result = transform(value, context);
    } catch (error) {
      fire(value);
      throw error;
    }
    if (!Object.is(result, value) || (rule.effect === 'runCode' && value !== null)) fire(result);
    return result;
  });
}
