import type { Edge } from '../../convert/define.js';
import type { CompiledConversion } from '../../convert/compiled.js';
import type { Direction } from '../../rules/step.js';
import type { EdgeRule } from '../../rules/compile.js';
import type { Shape } from '../../schema/shape.js';
import { formatPath, type PathPattern } from '../../json/path.js';
import { childShapes, shapeAt } from '../../schema/places.js';
import { findUnsteadyBranches } from './branches.js';
import { FindingCollector, type TrialRunner } from './collector.js';
import { SeededRandom } from './random.js';
import { fieldNameOf } from '../values.js';
import { observe, type Finding, type FindingText, type Trial } from './finding.js';
import { checkLawsOn } from './laws.js';
import { findLimits } from './limits.js';
import { InstrumentedConversion, type Route } from '../instrumented.js';
import { comparingWith, type ReferenceWebhook } from './reference-webhook.js';
import { readSamples } from './samples.js';
import { labelled, type InputObject } from './inputs.js';
import { focusOf, trialsOf } from './trials.js';

export const DEFAULT_RUNS = 200;

export interface CheckOptions {
  readonly seed: number;
  /** Objects to generate for each direction of each edge. */
  readonly runs: number;
  readonly inputs?: Iterable<InputObject> | AsyncIterable<InputObject> | undefined;
  readonly webhook?: ReferenceWebhook | undefined;
  readonly onProgress?: (what: string, done: number, total?: number) => void;
}

export interface KindReport {
  readonly crd: string;
  /** What each rule makes of its field. */
  readonly edges: readonly { readonly from: string; readonly to: string; readonly changes: readonly string[] }[];
  readonly generated: number;
  /** Manifests and live objects. */
  readonly given: number;
  readonly findings: readonly Finding[];
}

const SEVERITIES = ['error', 'warning', 'note'];

/** Tries to break one CRD's conversion. */
export async function checkConversion(
  compiled: CompiledConversion,
  { seed, runs, inputs = [], webhook, onProgress }: CheckOptions,
): Promise<KindReport> {
  const instrumented = new InstrumentedConversion(compiled);
  const random = new SeededRandom(seed);
  const samples = readSamples(compiled, random);
  const collectors = instrumented.routes.map((route) => new FindingCollector(route));
  const runTrial = async (collector: FindingCollector, trial: Trial, name?: string): Promise<void> => {
    const { route } = collector;
    collector.countConverted(
      trial,
      await collector.runTrial(trial, (each) => checkLawsOn(instrumented, route, each), name),
    );
    if (webhook && trial.form !== 'fragment')
      await collector.runTrial(trial, comparingWith(webhook, instrumented, route), name);
  };

  let generated = 0;
  let given = 0;
  for (const collector of collectors.filter(({ route }) => compiled.shapes.has(route.from.name))) {
    const { from, to, direct } = collector.route;
    // Each edge of a longer route is tested on its own too, so fewer objects will do.
    const total = direct ? runs : Math.ceil(runs / 8);
    let done = 0;
    for (const trial of trialsOf(instrumented, collector.route, total, random, samples)) {
      await runTrial(collector, trial);
      if (trial.form === 'valid') done++;
      onProgress?.(`${from.name} -> ${to.name}`, done, total);
    }
    generated += done;
  }

  const unknownVersions: Finding[] = [];
  for await (const input of inputs) {
    const { object, label } = labelled(input);
    const own = collectors.filter(({ route }) => route.from.apiVersion === object.apiVersion);
    const form = own[0]?.route.from.validate(object).length ? 'invalid' : 'valid';
    if (form === 'invalid') await own[0]!.runTrial({ object, form }, invalidIn(own[0]!.route), label);
    for (const collector of own) await runTrial(collector, { object, form }, label);
    const version = (object.apiVersion as string).split('/')[1]!;
    if (!compiled.knows(version) && !unknownVersions.some(({ from }) => from === version)) {
      const message = `${label} is of a version that neither the CRD nor an edge has`;
      unknownVersions.push({ severity: 'error', code: 'refused', field: '', message, from: version, to: 'any' });
    }
    given++;
    onProgress?.('objects', given);
  }

  const findings = [...unknownVersions];
  for (const collector of collectors.toSorted((a, b) => Number(!a.route.direct) - Number(!b.route.direct))) {
    const { route } = collector;
    const found = await collector.findings(samples.get(route.from.name) ?? []);
    const focus = route.direct ? focusOf(route) : [];
    const texts = route.direct
      ? [...collector.findUntested(focus), ...findLimits(instrumented, route, focus), ...findUnsteadyBranches(route)]
      : [];
    // A fault of one edge shows again on every route through it.
    const isNew = (finding: Finding): boolean =>
      !!route.direct || !!finding.seenIn || !findings.some(({ severity }) => severity === 'error');
    findings.push(
      ...found.filter(isNew),
      ...texts.map((remark) => ({ ...remark, from: route.from.name, to: route.to.name })),
    );
  }
  const { edges } = compiled.conversion;
  findings.push(
    ...edges.flatMap((edge) =>
      idleRules(instrumented, edge).map((remark) => ({ ...remark, from: edge.from, to: edge.to })),
    ),
  );

  if (!generated && !given && compiled.shapes.size === 1) findings.push(nothingToTry(compiled));

  return {
    crd: compiled.crd.metadata.name,
    edges: edges.map((edge) => ({ from: edge.from, to: edge.to, changes: changesOf(instrumented, edge) })),
    generated,
    given,
    findings: findings.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity)),
  };
}

function nothingToTry({ shapes, conversion: { edges } }: CompiledConversion): Finding {
  const [from = ''] = shapes.keys();
  const message = 'the CRD has no other version, so nothing was tried';
  const help = "add the new version to the CRD's file, or remove a conversion that is no longer needed";
  return { severity: edges.length ? 'error' : 'warning', code: 'untested', field: '', message, help, from, to: 'any' };
}

function invalidIn({ from }: Route): TrialRunner {
  return ({ object }) => {
    const [violation] = from.validate(object);
    if (!violation) return [];
    const message = `${violation.message} in ${from.name} already, so the result is not validated`;
    return [observe('warning', 'invalid-input', fieldNameOf(violation.path, from.shape), message)];
  };
}

function idleRules(instrumented: InstrumentedConversion, edge: Edge): FindingText[] {
  // With no schema for one end, there may be no object that a rule applies to.
  const severity = [edge.from, edge.to].every((name) => instrumented.compiled.shapes.has(name)) ? 'error' : 'warning';
  return instrumented.rulesOf(edge).flatMap((rule): FindingText[] => {
    const idle = rule.directions.filter((way) => !instrumented.fired[way].has(rule));
    // A pair may stand on a field that only one version has.
    if (
      !idle.length ||
      rule.effect === 'lenient' ||
      (rule.effect === 'runCode' && idle.length < rule.directions.length)
    )
      return [];
    const help = droppedInputHelp(rule, idle[0]!, instrumented.rulesOf(edge)) ?? idleHelp(rule);
    const message = `${rule.step} never changed anything going ${idle.join(' or ')}`;
    return [{ severity, code: 'idle-rule', field: formatPath(rule.from ?? rule.to!), message, help }];
  });
}

/** For a `compute` that runs after a rule which drops a field that it reads. */
function droppedInputHelp(rule: EdgeRule, way: Direction, rules: readonly EdgeRule[]): string | undefined {
  if (rule.effect !== 'compute') return undefined;
  const side = way === 'forward' ? 'from' : 'to';
  const reads = new Set(rule.mentions.map((mention) => formatPath(mention[side])));
  const runsFirst = ({ order }: EdgeRule): boolean => {
    const depth = order.findIndex((place, index) => place !== rule.order[index]);
    return order[depth]! < rule.order[depth]! === (way === 'forward');
  };
  const drop = rules.find(
    (other) =>
      other.effect === 'drop' &&
      other.directions.includes(way) &&
      reads.has(formatPath(other[side]!)) &&
      runsFirst(other),
  );
  if (!drop) return undefined;
  const remedy =
    way === 'forward' ? 'put it after this step' : 'steps run last to first going backward, so put it before this step';
  return `${drop.step} has already dropped ${formatPath(drop[side]!)}, which the expression reads: ${remedy}`;
}

function idleHelp({ effect, table, conditions }: EdgeRule): string {
  const samples = 'give samples if the values that it needs are hard to guess';
  if (conditions.length)
    return `each direction tests the condition on its own input: write { forward, backward }, or ${samples}`;
  if (effect === 'compute') return `the field was never missing, or the expression never had a result: ${samples}`;
  if (table) return "a table needs the values' own type and spelling, and must come before a move takes them";
  return 'an earlier step may have taken its field: move a child before its parent';
}

/** Each rule's description and, for a pair, how the two schemas differ under it. */
function changesOf(instrumented: InstrumentedConversion, edge: Edge): string[] {
  const { shapes } = instrumented.compiled;
  return instrumented.rulesOf(edge).flatMap(({ effect, description, from, to }) => {
    const first = shapes.get(edge.from);
    const second = shapes.get(edge.to);
    if (effect !== 'runCode' || !first || !second) return description;
    const before = shapeAt(first, from!);
    const after = shapeAt(second, to!);
    return [description, ...(before && after ? contrast(before, after, from!).map((line) => `  ${line}`) : [])];
  });
}

function contrast(before: Shape | undefined, after: Shape | undefined, path: PathPattern): string[] {
  if (before === after) return [];
  if (before?.type !== after?.type)
    return [`${formatPath(path)}: ${before?.type ?? 'absent'} -> ${after?.type ?? 'absent'}`];
  const a = new Map(childShapes(before!));
  const b = new Map(childShapes(after!));
  return [...new Set([...a.keys(), ...b.keys()])].flatMap((step) =>
    contrast(a.get(step), b.get(step), [...path, step]),
  );
}
