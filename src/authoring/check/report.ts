import { counted } from '../../text/wording.js';
import { stringifyYaml } from '../../yaml/text.js';
import type { KindReport } from './check.js';
import type { Finding } from './finding.js';

export interface CheckReport {
  /** Whether there is no error. */
  readonly ok: boolean;
  readonly seed: number;
  readonly runs: number;
  readonly crds: readonly KindReport[];
}

export type Paint = (style: 'red' | 'yellow' | 'green' | 'bold' | 'dim', text: string) => string;

const COLOURS = { error: 'red', warning: 'yellow', note: 'dim' } as const;

export function reportOf(crds: readonly KindReport[], seed: number, runs: number): CheckReport {
  return { ok: !crds.some(({ findings }) => findings.some(({ severity }) => severity === 'error')), seed, runs, crds };
}

/** The report as text. Errors come last, so that they are still on the screen at the end. */
export function printReport({ ok, seed, runs, crds }: CheckReport, paint: Paint = (_, text) => text): string {
  const blocks = crds.flatMap(({ crd, edges, findings }) => [
    [
      paint('bold', crd),
      ...edges.flatMap(({ from, to, changes }) => [
        `  ${from} -> ${to}`,
        ...(changes.length ? changes : ['no steps']).map((line) => `    ${line}`),
      ]),
    ].join('\n'),
    ...findings.toReversed().map((finding) => printFinding(finding, paint)),
  ]);
  const findings = crds.flatMap((each) => each.findings);
  const generated = crds.reduce((sum, each) => sum + each.generated, 0);
  const given = crds.reduce((sum, each) => sum + each.given, 0);
  const tally = ['error', 'warning'].map((noun) =>
    counted(findings.filter(({ severity }) => severity === noun).length, noun),
  );
  const tried = `${counted(generated, 'generated object')}${given ? ` and ${given} of yours` : ''}`;
  const verdict = ok ? paint('green', 'Passed') : paint('red', 'Failed');
  return [...blocks, `${verdict}: ${tally.join(', ')}, from ${tried} (--seed ${seed} --runs ${runs})`].join('\n\n');
}

function printFinding(
  { severity, code, field, message, help, from, to, object, seenIn }: Finding,
  paint: Paint,
): string {
  const others = seenIn && seenIn.count > seenIn.names.length ? ` and ${seenIn.count - seenIn.names.length} more` : '';
  const yaml = object && stringifyYaml(object).trimEnd().replace(/^/gm, '    ');
  return [
    `${paint(COLOURS[severity], `${severity}[${code}]`)}: ${from} -> ${to}: ${field && `${paint('bold', field)}: `}${message}`,
    seenIn && `  in ${seenIn.names.join(', ')}${others}`,
    help && `  help: ${help}`,
    yaml && paint('dim', yaml),
  ]
    .filter(Boolean)
    .join('\n');
}
