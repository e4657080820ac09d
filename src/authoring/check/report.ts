import { counted, firstFew, printable } from '../../text/wording.js';
import { stringifyYaml } from '../../yaml/text.js';
import type { Annotation } from '../annotations.js';
import { shortened } from '../values.js';
import { accepts } from './acceptance.js';
import { quoted } from './advice.js';
import type { KindReport } from './check.js';
import type { Finding } from './finding.js';
import type { CheckReport } from './run.js';

export type Paint = (style: 'red' | 'yellow' | 'green' | 'bold' | 'dim', text: string) => string;

const COLOURS = { error: 'red', warning: 'yellow', note: 'dim' } as const;
/** What warnings may take of a screen, with long lines wrapped. The rest is for the verdict. */
const SCREEN = { rows: 18, columns: 100 };

const plain: Paint = (_, text) => text;

/** The report as text. Errors come last, so that they are still on the screen at the end. */
export function printReport(report: CheckReport, paint: Paint = plain, isVerbose: boolean = false): string {
  const { crds } = report;
  const titleOf = ({ crd }: KindReport): string[] => (crds.length > 1 ? [paint('bold', crd)] : []);
  if (isVerbose) {
    const blocks = crds.flatMap((each) => [
      printEdges(each, paint),
      ...each.findings.toReversed().map((finding) => printFinding(finding, paint)),
    ]);
    return [...blocks, printVerdict(report, paint)].join('\n\n');
  }
  const errors = crds.flatMap((each) => {
    const found = each.findings.filter(({ severity }) => severity === 'error');
    return found.length ? [...titleOf(each), ...found.toReversed().map((finding) => printFinding(finding, paint))] : [];
  });
  const { blocks, left } = report.ok ? printWarnings(crds, paint) : { blocks: errors, left: countOf(crds, 'warning') };
  const more = left ? [`--verbose shows ${counted(left, report.ok ? 'more warning' : 'warning')}.`] : [];
  return [...blocks, [...more, printVerdict(report, paint)].join('\n')].join('\n\n');
}

/** For a pull request. Notes would bury the rest there. */
export function annotationsOf({ crds }: CheckReport): Annotation[] {
  return crds.flatMap(({ crd, findings }) =>
    findings
      .filter(({ severity }) => severity !== 'note')
      .map((finding) => {
        const { severity, code, location } = finding;
        const message = [headlineOf(finding, plain), ...detailsOf(finding, plain)].join('\n');
        return { severity, code, subject: crd, message, location };
      }),
  );
}

function printEdges({ crd, edges }: KindReport, paint: Paint): string {
  const lines = edges.flatMap(({ from, to, changes }) => [
    `  ${from} -> ${to}`,
    ...(changes.length ? changes : ['no steps']).map((line) => `    ${line}`),
  ]);
  return [paint('bold', crd), ...lines].join('\n');
}

/** As many as fit, without their objects. Those of one kind on one route are printed as one. */
function printWarnings(crds: readonly KindReport[], paint: Paint): { blocks: string[]; left: number } {
  const groups = new Map<string, { crd: string; findings: Finding[] }>();
  for (const { crd, findings } of crds) {
    for (const finding of findings.filter(({ severity }) => severity === 'warning')) {
      const key = [crd, finding.from, finding.to, finding.field ? nameOf(finding) : finding.message].join(' ');
      groups.set(key, { crd, findings: [...(groups.get(key)?.findings ?? []), finding] });
    }
  }
  // These come first, since they are about what the user has just written.
  const isOwn = ({ findings }: { findings: Finding[] }): number =>
    Number(['unused-acceptance', 'invalid-input', 'golden'].includes(findings[0]!.code));
  const blocks: string[] = [];
  let rows = 0;
  let left = 0;
  for (const { crd, findings } of [...groups.values()].sort((a, b) => isOwn(b) - isOwn(a))) {
    const print = (colour: Paint): string => printFinding(merged(findings), colour, crds.length > 1 ? `${crd}: ` : '');
    const height = print(plain)
      .split('\n')
      .reduce((sum, line) => sum + Math.ceil(line.length / SCREEN.columns), 1);
    if (rows + height > SCREEN.rows) {
      left += findings.length;
    } else {
      rows += height;
      blocks.push(print(paint));
    }
  }
  return { blocks, left };
}

/** The first warning, which names the fields of the others, with an id that accepts them all. */
function merged(findings: readonly Finding[]): Finding {
  const { object: _object, ...first } = findings[0]!;
  const others = [...new Set(findings.map(({ field }) => field))].slice(1);
  if (!others.length) return first;
  const ends = [...first.id.matchAll(/[ .[]|$/g)].map(({ index }) => first.id.slice(0, index));
  const id = ends.findLast((key) => findings.every((finding) => accepts(key, finding)))!;
  return { ...first, id, message: `${first.message} (so too ${firstFew(others, 2)})` };
}

function nameOf({ id }: Finding): string {
  return id.split(' ', 1)[0]!;
}

function printFinding(finding: Finding, paint: Paint, prefix: string = ''): string {
  const { severity, code, location } = finding;
  return [
    `${paint(COLOURS[severity], `${severity}[${code}]`)}: ${prefix}${headlineOf(finding, paint)}`,
    ...(location ? [`  at ${location.file}:${location.line}`] : []),
    ...detailsOf(finding, paint).map((line) => `  ${line}`),
  ].join('\n');
}

function headlineOf({ from, to, field, message }: Finding, paint: Paint): string {
  const versions = [from, to].filter((name) => name !== 'any').join(' -> ');
  return [printable(versions), field && paint('bold', printable(field)), printable(message)].filter(Boolean).join(': ');
}

function detailsOf({ severity, code, id, help, object, diff, seenIn, accepted }: Finding, paint: Paint): string[] {
  if (accepted !== undefined) return [`accepted: ${printable(accepted)}`];
  const others = seenIn && seenIn.count > seenIn.names.length ? ` and ${seenIn.count - seenIn.names.length} more` : '';
  const canBeAccepted = severity === 'warning' && code !== 'unused-acceptance' && code !== 'golden';
  const yaml = object ? stringifyYaml(shortened(object)).trimEnd().split('\n') : [];
  return [
    ...(seenIn ? [printable(`in ${seenIn.names.join(', ')}${others}`)] : []),
    ...(diff?.split('\n') ?? []).map((line) => `  ${paintChange(line, paint)}`),
    ...(help ? [`help: ${printable(help)}`] : []),
    ...(canBeAccepted ? [`accept: { ${quoted(id)}: REASON }`] : []),
    ...yaml.map((line) => paint('dim', `  ${line}`)),
  ];
}

/** Colours a line of a diff by its sign. */
export function paintChange(line: string, paint: Paint): string {
  if (line.startsWith('-')) return paint('red', line);
  return line.startsWith('+') ? paint('green', line) : line;
}

function printVerdict({ ok, seed, runs, crds, golden }: CheckReport, paint: Paint): string {
  const generated = crds.reduce((sum, each) => sum + each.generated, 0);
  const given = crds.reduce((sum, each) => sum + each.given, 0);
  const accepted = crds.flatMap(({ findings }) => findings.filter((finding) => finding.accepted !== undefined)).length;
  const tally = [
    counted(countOf(crds, 'error'), 'error'),
    counted(countOf(crds, 'warning'), 'warning'),
    ...(accepted ? [`${accepted} accepted`] : []),
  ];
  const tried = [
    counted(generated, 'generated object'),
    ...(given ? [`${given} of yours`] : []),
    ...(golden ? [counted(golden.checked, 'golden file')] : []),
  ];
  const verdict = ok ? paint('green', 'Passed') : paint('red', 'Failed');
  const written = golden?.written.length
    ? [`Wrote ${firstFew(golden.written, 4)}. Read what is new before you commit it.`]
    : [];
  return [
    ...written,
    `${verdict}: ${tally.join(', ')}, from ${tried.join(' and ')} (--seed ${seed} --runs ${runs})`,
  ].join('\n');
}

function countOf(crds: readonly KindReport[], wanted: Finding['severity']): number {
  return crds.flatMap(({ findings }) => findings.filter(({ severity }) => severity === wanted)).length;
}
