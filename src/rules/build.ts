// Walks an edge's steps once, and builds their transforms and the edge's outline.
import { CrdshiftError } from '../errors.js';
import { Refusal } from '../refusal.js';
import { isList } from '../json/value.js';
import { didYouMean, mistake } from './arguments.js';
import { definitions, isRuleName } from './definitions.js';
import { guardFunction } from './pair.js';
import { record, type EdgeOutline, type RuleTraits, type StepScope } from './scope.js';
import type { Pair, Transform, TwoWay } from './step.js';
import { chain, inBothDirections, keep, NO_CHANGE, skippingNull } from './transforms.js';

/** A step comes from a config, so it may be anything. */
type UncheckedStep = Partial<Pair & { rule: unknown; args: unknown; position: string }>;

/** A scope before its step has been read. */
type Place = Omit<StepScope, 'name' | 'traits'>;

const PAIR_TRAITS: RuleTraits = { effect: 'runCode', changesData: true, keepsMeaning: false };

/** A step with a mistake is noted and left out, so that one run finds all mistakes. */
export function buildEdge(steps: readonly unknown[], onFire?: EdgeOutline['onFire']): TwoWay & EdgeOutline {
  const outline: EdgeOutline = { rules: [], pathChecks: [], mistakes: [], onFire };
  const root = { path: [], isReshaped: false };
  const runs = { forward: true, backward: true };
  const place = { outline, number: '', step: '', source: root, target: root, runs, isReversed: false, within: [] };
  return { ...buildSteps(steps, place), ...outline };
}

function buildSteps(steps: readonly unknown[], outer: Place): TwoWay {
  const firstReshape = steps.findIndex(reshapesScope);
  const lastReshape = steps.findLastIndex(reshapesScope);
  const built = steps.map((given, index) => {
    const { rule, args, position } = Object(given) as UncheckedStep;
    const number = `${outer.number && `${outer.number}.`}${index + 1}`;
    const step = `step ${number}${typeof rule === 'string' ? ` (${rule})` : ''}${position ? ` at ${position}` : ''}`;
    const source = firstReshape >= 0 && firstReshape < index ? { ...outer.source, isReshaped: true } : outer.source;
    const target = lastReshape > index ? { ...outer.target, isReshaped: true } : outer.target;
    const place = { ...outer, number, step, source, target };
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

function reshapesScope(step: unknown): boolean {
  const { rule, args } = Object(step) as UncheckedStep;
  if (!isRuleName(rule)) return false;
  const { parameters, traits } = definitions[rule];
  // A rule that takes nothing but steps runs them on its own scope.
  if (parameters[0] === '...steps') return isList(args) && args.some(reshapesScope);
  return traits.effect === 'reshape';
}

function buildRule(name: unknown, args: unknown, place: Place): TwoWay {
  if (!isRuleName(name))
    mistake(`there is no rule ${String(name)}`, didYouMean(String(name), Object.keys(definitions)));
  const definition = definitions[name];
  const { parameters, traits } = definition;
  const least = parameters.filter((parameter) => /^\w+$/.test(parameter)).length;
  const most = parameters.at(-1)?.startsWith('...') ? Infinity : parameters.length;
  if (!Array.isArray(args) || args.length < least || args.length > most) {
    mistake(`${name} has the wrong number of arguments`, `it takes ${parameters.join(', ') || 'none'}`);
  }
  const transforms = definition.build(args, { ...place, name, traits }, buildSteps);
  // Of the rules, only value steps refuse a value.
  if (traits.effect !== 'reshape') return transforms;
  return inBothDirections((direction) => namingStep(transforms[direction], place.step));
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
  const scope: StepScope = { ...place, name: 'pair', traits: PAIR_TRAITS };
  const code = `${String(pair.forward)} ${String(pair.backward)}`;
  return record(scope, 'converted by functions', skippingNull(transforms), { code });
}

/** The same transform, with the step's name in its refusals. */
function namingStep(transform: Transform, step: string): Transform {
  return (value, context) => {
    try {
      return transform(value, context);
    } catch (error) {
      if (error instanceof Refusal) error.step = step;
      throw error;
    }
  };
}
