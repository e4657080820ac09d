import { identityOf } from '../../steps/body.js';
import type { Edge } from '../../convert/define.js';
import type { CompiledConversion } from '../../convert/compiled.js';
import type { Shape } from '../../schema/shape.js';
import { formatPath, type PathPattern } from '../../json/path.js';
import { get } from '../../json/value.js';
import { childShapes, shapeAt } from '../../schema/places.js';
import { Casebook, type Examiner } from './casebook.js';
import { Dice } from './dice.js';
import { nameOf } from '../differences.js';
import { observe, type Finding, type Remark, type Trial } from './finding.js';
import { examine } from './laws.js';
import { findLimits } from './limits.js';
import { Bench, type Passage } from '../bench.js';
import { comparingWith, type Rival } from './rival.js';
import { readSamples } from './samples.js';
import type { Specimen } from './specimens.js';
import { focusOf, trialsOf } from './trials.js';

export const DEFAULT_RUNS = 200;

export interface CheckOptions {
  readonly seed: number;
  /** Objects to generate for each direction of each edge. */
  readonly runs: number;
  readonly specimens?: Iterable<Specimen> | AsyncIterable<Specimen> | undefined;
  readonly webhook?: Rival | undefined;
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
export async function checkKind(
  kind: CompiledConversion,
  { seed, runs, specimens = [], webhook, onProgress }: CheckOptions,
): Promise<KindReport> {
  const bench = new Bench(kind);
  const dice = new Dice(seed);
  const samples = readSamples(kind, dice);
  const books = bench.passages.map((passage) => new Casebook(passage));
  const hear = async (book: Casebook, trial: Trial, name?: string): Promise<void> => {
    const { passage } = book;
    book.credit(trial, await book.hear(trial, (each) => examine(bench, passage, each), name));
    if (webhook && trial.form !== 'fragment') await book.hear(trial, comparingWith(webhook, bench, passage), name);
  };

  let [generated, given] = [0, 0];
  for (const book of books.filter(({ passage }) => kind.shapes.has(passage.from.name))) {
    const { from, to, direct } = book.passage;
    // A longer route is made of edges that get their own turn.
    const total = direct ? runs : Math.ceil(runs / 8);
    let done = 0;
    for (const trial of trialsOf(bench, book.passage, total, dice, samples)) {
      await hear(book, trial);
      if (trial.form === 'valid') done++;
      onProgress?.(`${from.name} -> ${to.name}`, done, total);
    }
    generated += done;
  }

  const strays: Finding[] = [];
  for await (const { object: found, place } of specimens) {
    const { namespace, name = '(unnamed)' } = identityOf(found);
    const label = `${namespace ? `${namespace}/` : ''}${name}${place ? ` (${place})` : ''}`;
    const [labels, annotations] = ['labels', 'annotations'].map((key) => get(found.metadata, key));
    const metadata = Object.entries({ name: get(found.metadata, 'name') ?? 'example', namespace, labels, annotations });
    const object = { ...found, metadata: Object.fromEntries(metadata.filter(([, value]) => value != null)) };
    const own = books.filter(({ passage }) => passage.from.apiVersion === found.apiVersion);
    const form = own[0]?.passage.from.validate(object).length ? 'invalid' : 'valid';
    if (form === 'invalid') await own[0]!.hear({ object, form }, invalidIn(own[0]!.passage), label);
    for (const book of own) await hear(book, { object, form }, label);
    const version = (found.apiVersion as string).split('/')[1]!;
    if (!kind.knows(version) && !strays.some(({ from }) => from === version)) {
      const message = `${label} is of a version that neither the CRD nor an edge has`;
      strays.push({ severity: 'error', code: 'refused', field: '', message, from: version, to: 'any' });
    }
    given++;
    onProgress?.('objects', given);
  }

  const findings = [...strays];
  for (const book of books.toSorted((a, b) => Number(!a.passage.direct) - Number(!b.passage.direct))) {
    const { passage } = book;
    const found = await book.findings(samples.get(passage.from.name) ?? []);
    const focus = passage.direct ? focusOf(passage) : [];
    const remarks = passage.direct ? [...book.gaps(focus), ...findLimits(bench, passage, focus)] : [];
    // A fault of one edge shows again on every route through it.
    const isNews = (finding: Finding): boolean =>
      !!passage.direct || !!finding.seenIn || !findings.some(({ severity }) => severity === 'error');
    findings.push(
      ...found.filter(isNews),
      ...remarks.map((remark) => ({ ...remark, from: passage.from.name, to: passage.to.name })),
    );
  }
  const { edges } = kind.conversion;
  findings.push(
    ...edges.flatMap((edge) => idleRules(bench, edge).map((remark) => ({ ...remark, from: edge.from, to: edge.to }))),
  );

  if (!generated && !given && kind.shapes.size === 1) findings.push(nothingToTry(kind));

  return {
    crd: kind.crd.metadata.name,
    edges: edges.map((edge) => ({ from: edge.from, to: edge.to, changes: changesOf(bench, edge) })),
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

function invalidIn({ from }: Passage): Examiner {
  return ({ object }) =>
    from
      .validate(object)
      .slice(0, 1)
      .map(({ path, message }) =>
        observe(
          'warning',
          'invalid-input',
          nameOf(path, from.shape),
          `${message} in ${from.name} already, so the result is not validated`,
        ),
      );
}

function idleRules(bench: Bench, edge: Edge): Remark[] {
  // With no schema for one end, there may be no object that a rule applies to.
  const severity = [edge.from, edge.to].every((name) => bench.kind.shapes.has(name)) ? 'error' : 'warning';
  return bench.rulesOf(edge).flatMap((rule): Remark[] => {
    const idle = rule.directions.filter((way) => !bench.fired[way].has(rule));
    // A pair may stand on a field that only one version has.
    if (!idle.length || (rule.effect === 'runCode' && idle.length < rule.directions.length)) return [];
    const message = `${rule.step} never changed anything going ${idle.join(' or ')}`;
    const help = rule.table
      ? "a table needs the values' own type and spelling, and must come before a move takes them"
      : 'an earlier step may have taken its field: move a child before its parent';
    return [{ severity, code: 'idle-rule', field: formatPath(rule.from ?? rule.to!), message, help }];
  });
}

/** The rules' own words and, for a pair, how the schemas differ under it. */
function changesOf(bench: Bench, edge: Edge): string[] {
  const { shapes } = bench.kind;
  return bench.rulesOf(edge).flatMap(({ effect, description, from, to }) => {
    const [first, second] = [shapes.get(edge.from), shapes.get(edge.to)];
    const [before, after] =
      effect === 'runCode' && first && second ? [shapeAt(first, from!), shapeAt(second, to!)] : [];
    return [description, ...(before && after ? contrast(before, after, from!).map((line) => `  ${line}`) : [])];
  });
}

function contrast(before: Shape | undefined, after: Shape | undefined, path: PathPattern): string[] {
  if (before === after) return [];
  if (before?.type !== after?.type)
    return [`${formatPath(path)}: ${before?.type ?? 'absent'} -> ${after?.type ?? 'absent'}`];
  const [a, b] = [new Map(childShapes(before!)), new Map(childShapes(after!))];
  return [...new Set([...a.keys(), ...b.keys()])].flatMap((step) =>
    contrast(a.get(step), b.get(step), [...path, step]),
  );
}
