// Walks an edge's steps once, and builds their transforms and the edge's outline.
import { CrdshiftError } from '../errors.js';
import { isList } from '../json/value.js';
import { didYouMean, mistake, readDescription } from './arguments.js';
import { definitions, isRuleName } from './definitions.js';
import type { EdgeOutline } from './outline.js';
import { guardFunction } from './pair.js';
import { record, recordValueStep, requireField, type ScopePath, type StepScope } from './scope.js';
import { siteOf } from '../text/site.js';
import type { Pair, TwoWay } from './step.js';
import { chain, inBothDirections, keep, namingStep, NO_CHANGE, skippingNull } from './run/transforms.js';

/** A step comes from a config, so it may be anything. */
type UncheckedStep = Partial<Pair & { rule: unknown; args: unknown; position: string }>;

/** A scope before its step has been read. */
type Place = Omit<StepScope, 'name'>;

/** A step with a mistake is noted and left out, so that one run finds all mistakes. */
export function buildEdge(steps: readonly unknown[], onFire?: EdgeOutline['onFire']): TwoWay & EdgeOutline {
  const outline: EdgeOutline = { rules: [], pathChecks: [], mistakes: [], onFire, needsAncestors: !!onFire };
  const root = { path: [], isReshaped: false, isRewritten: false };
  const transforms = buildSteps(steps, {
    outline,
    number: '',
    step: '',
    site: undefined,
    order: [],
    source: root,
    target: root,
    runs: { forward: true, backward: true },
    isReversed: false,
    isLenient: false,
    conditions: [],
    within: [],
  });
  return { ...transforms, ...outline };
}

function buildSteps(steps: readonly unknown[], outer: Place): TwoWay {
  const indexesOf = (test: (step: unknown) => boolean): number[] =>
    steps.flatMap((step, index) => (withInnerSteps(step).some(test) ? index : []));
  const valueSteps = indexesOf(isValueStep);
  const pairs = indexesOf(isPair);
  const behind = (side: ScopePath, isBetween: (other: number) => boolean): ScopePath => ({
    path: side.path,
    isReshaped: side.isReshaped || valueSteps.some(isBetween),
    isRewritten: side.isRewritten || pairs.some(isBetween),
  });

  const built = steps.map((given, index) => {
    const { rule, args, position } = Object(given) as UncheckedStep;
    const number = `${outer.number && `${outer.number}.`}${index + 1}`;
    const step = `step ${number}${typeof rule === 'string' ? ` (${rule})` : ''}${position ? ` at ${position}` : ''}`;
    const source = behind(outer.source, (other) => other < index);
    const target = behind(outer.target, (other) => other > index);
    const order = [...outer.order, outer.isReversed ? -index : index];
    const place = { ...outer, number, step, site: siteOf(given) ?? outer.site, order, source, target };
    try {
      return rule === undefined ? buildPair(given, place) : buildRule(rule, args, place);
    } catch (error) {
      if (!(error instanceof CrdshiftError)) throw error;
      outer.outline.mistakes.push(error.within(step));
      return NO_CHANGE;
    }
  });
  return chain(built);
}

/** A step, and the steps inside it that act on the same scope. */
function withInnerSteps(step: unknown): unknown[] {
  const { rule, args } = Object(step) as UncheckedStep;
  const definition = isRuleName(rule) ? definitions[rule] : undefined;
  if (!definition || !('runsStepsInPlace' in definition) || !isList(args)) return [step];
  return args.slice(definition.parameters.indexOf('...steps')).flatMap(withInnerSteps);
}

function isValueStep(step: unknown): boolean {
  const { rule } = Object(step) as UncheckedStep;
  return isRuleName(rule) && 'makeValueStep' in definitions[rule];
}

function isPair(step: unknown): boolean {
  const { rule } = Object(step) as UncheckedStep;
  return rule === undefined || rule === 'cel';
}

function buildRule(name: unknown, args: unknown, place: Place): TwoWay {
  if (!isRuleName(name))
    mistake(`there is no rule ${String(name)}`, didYouMean(String(name), Object.keys(definitions)));
  const definition = definitions[name];
  const { parameters } = definition;
  const scope = { ...place, name };
  // Before its arguments are read, since one of them is probably a path.
  if ('makeValueStep' in definition) requireField(scope);
  const least = parameters.filter((parameter) => /^\w+$/.test(parameter)).length;
  const most = parameters.some((parameter) => parameter.startsWith('...')) ? Infinity : parameters.length;
  if (!Array.isArray(args) || args.length < least || args.length > most) {
    mistake(`${name} has the wrong number of arguments`, `it takes ${parameters.join(', ') || 'none'}`);
  }
  if ('build' in definition) return definition.build(args, scope, buildSteps);
  return recordValueStep(scope, definition.makeValueStep(...(args as unknown[])));
}

function buildPair(given: unknown, place: Place): TwoWay {
  if (Array.isArray(given)) mistake('a list is not a step', 'spread it, as in ...steps');
  if (typeof given === 'function') mistake('a function is not a step', 'call the rule, or write { forward, backward }');
  const pair = Object(given) as UncheckedStep;
  const transforms = inBothDirections((direction) => {
    if (!place.runs[direction]) return keep;
    const authored = pair[direction];
    if (typeof authored === 'function')
      return namingStep(guardFunction(authored.bind(pair)), `${place.step} (${direction})`);
    return mistake(
      `a step needs both forward and backward, and this has no ${direction} function`,
      'add it; only inside oneWay can backward be left out',
    );
  });
  const code = `${String(pair.forward)} ${String(pair.backward)}`;
  const effect = { effect: 'runCode', code, explanation: readDescription(pair.description), mentions: [] } as const;
  return record({ ...place, name: 'pair' }, effect, 'converted by functions', skippingNull(transforms));
}
