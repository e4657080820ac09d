import type { CompiledConversion } from '../../convert/compiled.js';
import { crossplaneFieldsOf, withoutFields } from '../../crossplane/fields.js';
import { InstrumentedConversion } from '../instrumented.js';
import { applyAcceptances } from './acceptance.js';
import { changesOf } from './changes.js';
import { FindingCollector, type Evidenced } from './collector.js';
import type { Finding, Law, Trial } from './finding.js';
import { labelled, type InputObject } from './inputs.js';
import { findUnsteadyBranches } from './laws/branches.js';
import { findDefaultsUnderImmutable } from './laws/defaults.js';
import { FoldFinder } from './laws/folds.js';
import { findIdleRules } from './laws/idle-rules.js';
import { InvalidInputs } from './laws/invalid-inputs.js';
import { checkLawsOn } from './laws/laws.js';
import { findLimits } from './laws/limits.js';
import { comparingWith, type ReferenceWebhook } from './laws/reference-webhook.js';
import { edgeLocation, placeRemark } from './placing.js';
import { SeededRandom } from './random.js';
import { StashFindings } from '../stashes.js';
import { readSamples } from './samples.js';
import { focusOf, trialsOf } from './trials.js';

export const DEFAULT_RUNS = 200;
export const DEFAULT_SEED = 1;

export interface CheckOptions {
  readonly seed: number;
  /** Objects to generate for each direction of each edge. */
  readonly runs: number;
  readonly inputs?: Iterable<InputObject> | AsyncIterable<InputObject> | undefined;
  readonly webhook?: ReferenceWebhook | undefined;
  /** Whether notes, too, get an object that shows them. */
  readonly verbose?: boolean | undefined;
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

/** Tries to break one CRD's conversion. */
export async function checkConversion(
  whole: CompiledConversion,
  { seed, runs, inputs = [], webhook, verbose = false, onProgress }: CheckOptions,
): Promise<KindReport> {
  const compiled = whole.authoredPart();
  const crossplaneFields = crossplaneFieldsOf(whole.crd);
  const instrumented = new InstrumentedConversion(compiled);
  const { kind } = compiled.crd.spec.names;
  const random = new SeededRandom(seed);
  const samples = readSamples(compiled, random);
  const routes = instrumented.routes.map((route) => ({
    route,
    collector: new FindingCollector(route, !!instrumented.compiled.conversion.options.remainder),
    folds: new FoldFinder(instrumented, route),
  }));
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
  for (const { route, collector, folds } of routes.filter((each) => !each.route.from.isWaypoint)) {
    const { from, to, direct } = route;
    // Each edge of a longer route is tested on its own too, so fewer objects will do.
    const total = direct ? runs : Math.ceil(runs / 8);
    let done = 0;
    for (const trial of trialsOf(instrumented, route, total, random, samples)) {
      await runTrial(collector, trial);
      if (trial.form !== 'valid') continue;
      folds.tryFieldsOf(trial.object);
      done++;
      onProgress?.(`${kind} ${from.name} -> ${to.name}`, done, total);
    }
    generated += done;
  }

  let given = 0;
  const invalid = new InvalidInputs(instrumented);
  const stashes = new StashFindings(compiled);
  for await (const each of inputs) {
    const input = { ...each, object: withoutFields(each.object, crossplaneFields) };
    const { object, label, isStored } = labelled({ ...input, object: compiled.adoptStash(input.object) });
    stashes.add(object, label);
    const form = invalid.isValid(input) ? 'valid' : 'invalid';
    const own = routes.filter(({ route }) => route.from.apiVersion === object.apiVersion);
    if (form === 'valid' || input.isStored)
      for (const { collector } of own) await runTrial(collector, { object, form, isStored }, label);
    given++;
    onProgress?.(`${kind} objects`, given);
  }

  const findings: Finding[] = [];
  for (const { route, collector, folds } of routes.toSorted(
    (a, b) => Number(!a.route.direct) - Number(!b.route.direct),
  )) {
    const remarks: Evidenced[] = await collector.remarks(samples.get(route.from.name) ?? [], verbose);
    if (route.direct) {
      const focus = focusOf(route);
      remarks.push(
        ...findIdleRules(instrumented, route, (field) => collector.wasTried(field)),
        ...collector.findUntested(focus),
        ...folds.remarks,
        ...findDefaultsUnderImmutable(instrumented, route),
        ...findLimits(instrumented, route, focus),
        ...findUnsteadyBranches(route),
      );
    }
    // A fault of one edge shows again on every route through it.
    const showsAll = route.direct || !findings.some(({ severity }) => severity === 'error');
    for (const { object, seenIn, ...remark } of remarks.filter((each) => showsAll || each.seenIn)) {
      findings.push({
        ...placeRemark(instrumented, route, remark),
        ...(object && { object }),
        ...(seenIn && { seenIn }),
      });
    }
  }
  findings.push(...invalid.findings, ...stashes.findings());
  if (!generated && !given && compiled.shapes.size === 1) findings.push(nothingToTry(instrumented));

  const untried: Law[] = [
    ...(given ? [] : (['invalid-input', 'foreign-stash'] as const)),
    ...(webhook ? [] : ['webhook-differs' as const]),
  ];
  const judged = applyAcceptances(findings, compiled.conversion, { untried, location: edgeLocation(instrumented) });
  return {
    crd: compiled.crd.metadata.name,
    edges: compiled.conversion.edges.map((edge) => ({
      from: edge.from,
      to: edge.to,
      changes: changesOf(instrumented, edge),
    })),
    generated,
    given,
    findings: judged,
  };
}

function nothingToTry(instrumented: InstrumentedConversion): Finding {
  const { shapes, conversion } = instrumented.compiled;
  const [from = ''] = shapes.keys();
  const location = edgeLocation(instrumented);
  return {
    severity: conversion.edges.length ? 'error' : 'warning',
    code: 'untested',
    id: 'untested',
    field: '',
    message: 'the CRD has no other version, so nothing was tried',
    help: "add the new version to the CRD's file, or remove a conversion that is no longer needed",
    from,
    to: 'any',
    ...(location && { location }),
  };
}
