import { CrdshiftError } from '../errors.js';
import { isList } from '../values/value.js';
import { didYouMean, mistake } from './arguments.js';
import { chain, meaningOf, meanings, NOTHING, sparingNull } from './meanings.js';
import { guard } from './pair.js';
import { Refusal } from '../values/refusal.js';
import { bothWays, record, type Findings, type Side, type Site } from './site.js';
import type { Pair, Rule, Transform, TwoWay } from './step.js';
import { keep } from './transforms.js';

type Unchecked = Partial<Rule & Pair>;

/** Walks an edge's steps once, whatever they are. A step with a mistake is noted and left out. */
export function buildEdge(steps: readonly unknown[], onFire?: Findings['onFire']): TwoWay & Findings {
  const findings: Findings = { rules: [], claims: [], mistakes: [], onFire };
  const root: Side = { path: [], reshaped: false };
  const scope = { source: root, target: root, runs: { forward: true, backward: true }, reversed: false, within: [] };
  return { ...buildSteps(steps, { findings, number: '', step: '', rule: '', ...scope }), ...findings };
}

function buildSteps(steps: readonly unknown[], outer: Site): TwoWay {
  const reshaping = steps.map(reshapes);
  const built = steps.map((given, index) => {
    const { rule, position } = Object(given) as Unchecked;
    const number = `${outer.number && `${outer.number}.`}${index + 1}`;
    const step = `step ${number}${typeof rule === 'string' ? ` (${rule})` : ''}${position ? ` at ${position}` : ''}`;
    const source = reshaping.slice(0, index).includes(true) ? { ...outer.source, reshaped: true } : outer.source;
    const target = reshaping.includes(true, index + 1) ? { ...outer.target, reshaped: true } : outer.target;
    const site = { ...outer, number, step, rule: rule ?? 'pair', source, target };
    try {
      return rule === undefined ? buildPair(given, site) : buildRule(given as Rule, site);
    } catch (error) {
      if (!(error instanceof CrdshiftError)) throw error;
      outer.findings.mistakes.push(error.within(step));
      return NOTHING;
    }
  });
  return chain(built);
}

function reshapes(step: unknown): boolean {
  const { rule, args } = Object(step) as Unchecked;
  if (rule === 'reverse' || rule === 'oneWay') return isList(args) && args.some(reshapes);
  return meaningOf(rule)?.reshapes === true;
}

function buildRule({ rule, args }: Rule, site: Site): TwoWay {
  const meaning = meaningOf(rule) ?? mistake(`there is no rule ${rule}`, didYouMean(`${rule}`, Object.keys(meanings)));
  const { parameters } = meaning;
  const least = parameters.filter((parameter) => /^\w+$/.test(parameter)).length;
  const most = parameters.at(-1)?.startsWith('...') ? Infinity : parameters.length;
  if (!Array.isArray(args) || args.length < least || args.length > most) {
    mistake(`${rule} has the wrong number of arguments`, `it takes ${parameters.join(', ') || 'none'}`);
  }
  const transforms = meaning.build(args, site, buildSteps);
  // Only value steps and pairs refuse.
  return meaning.reshapes ? bothWays((way) => signed(transforms[way], site.step)) : transforms;
}

function buildPair(given: unknown, site: Site): TwoWay {
  if (Array.isArray(given)) mistake('a list is not a step', 'spread it, as in ...steps');
  if (typeof given === 'function') mistake('a function is not a step', 'call the rule, or write { forward, backward }');
  const pair = Object(given) as Unchecked;
  const transforms = bothWays((way) => {
    if (!site.runs[way]) return keep;
    const authored = pair[way];
    if (typeof authored === 'function') return signed(guard(authored.bind(pair)), `${site.step} (${way})`);
    return mistake(
      `a step needs both forward and backward, and this has no ${way} function`,
      'add it; only inside oneWay can backward be left out',
    );
  });
  const code = `${String(pair.forward)} ${String(pair.backward)}`;
  return record(site, 'converted by functions', sparingNull(transforms), 'either', { code });
}

function signed(transform: Transform, step: string): Transform {
  return (value, context) => {
    try {
      return transform(value, context);
    } catch (error) {
      if (error instanceof Refusal) error.step = step;
      throw error;
    }
  };
}
