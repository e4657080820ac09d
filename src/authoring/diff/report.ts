import { counted, printable } from '../../text/wording.js';
import type { JsonObject } from '../../json/value.js';
import { stringifyYaml } from '../../yaml/text.js';
import { bySeverity } from '../check/finding.js';
import type { Paint } from '../check/report.js';
import { shortened } from '../values.js';
import { ACCEPTANCE_FILE, withAcceptance, type Acceptances } from './acceptance.js';
import type { CrdDiff } from './diff.js';
import { WHOLE_CRD, type DiffFinding } from './finding.js';

export interface DiffReport {
  /** Whether there is no error. */
  readonly ok: boolean;
  readonly crds: readonly CrdDiff[];
  /** The ids in the file of acceptances that no finding has. */
  readonly unusedAcceptances: readonly string[];
}

const COLOURS = { error: 'red', warning: 'yellow', note: 'dim' } as const;

/** `mayBreak` gives the versions of a CRD that need no acceptance. */
export function diffReportOf(
  diffs: readonly CrdDiff[],
  acceptances: Acceptances,
  mayBreak: (crd: string) => readonly string[],
): DiffReport {
  const crds = diffs.map((diff) => {
    const findings = diff.findings.map((finding) => withAcceptance(finding, acceptances, mayBreak(diff.crd)));
    return {
      ...diff,
      findings: findings.sort(bySeverity),
    };
  });
  const findings = crds.flatMap((each) => each.findings);
  const ids = new Set(findings.map(({ id }) => id));
  const unusedAcceptances = [...acceptances.keys()].filter((id) => !ids.has(id));
  return { ok: findings.every(({ severity }) => severity !== 'error'), crds, unusedAcceptances };
}

/** The report as text. Errors come last, so that they are still on the screen at the end. */
export function printDiffReport({ ok, crds, unusedAcceptances }: DiffReport, paint: Paint): string {
  const blocks = crds.flatMap(({ crd, findings, rollout }) => {
    // Applying the CRD, with nothing before or after, goes without saying.
    const steps = /^Apply the [CX]RD\.$/.test(rollout?.steps.join() ?? '') ? [] : (rollout?.steps ?? []);
    if (findings.length + steps.length === 0) return [];
    const plan = [
      'To roll this out:',
      ...steps.map((step, index) => `  ${index + 1}. ${step}`),
      ...(rollout?.needsMigrate ? [] : ['  `migrate` is not needed.']),
    ];
    return [
      paint('bold', crd),
      ...(steps.length > 0 ? [plan.join('\n')] : []),
      ...findings.toReversed().map((finding) => printFinding(finding, paint)),
    ];
  });
  const unused = unusedAcceptances.map((id) => `No longer needed among the accepted findings: ${printable(id)}`);

  const findings = crds.flatMap((each) => each.findings);
  const count = (wanted: string): number => findings.filter(({ severity }) => severity === wanted).length;
  const tally = [
    counted(count('error'), 'error'),
    counted(count('warning'), 'warning'),
    ...(count('note') ? [`${count('note')} accepted`] : []),
  ];
  const verdict = `${ok ? paint('green', 'Passed') : paint('red', 'Failed')}: ${tally.join(', ')}, in ${counted(crds.length, 'CRD')}`;
  const howToAccept = ok
    ? []
    : [`To accept a finding, put its accept line into ${ACCEPTANCE_FILE}, with a reason after the colon.`];
  return [...blocks, ...(unused.length > 0 ? [unused.join('\n')] : []), [...howToAccept, verdict].join('\n')].join(
    '\n\n',
  );
}

function printFinding(finding: DiffFinding, paint: Paint): string {
  const { severity, code } = finding;
  return [
    `${paint(COLOURS[severity], `${severity}[${code}]`)}: ${headlineOf(finding)}`,
    ...detailsOf(finding).map((line) => `  ${line}`),
  ].join('\n');
}

export function headlineOf({ from, to, field, message }: DiffFinding): string {
  const versions = from === to ? (from === WHOLE_CRD ? '' : from) : `${from} -> ${to}`;
  return printable([versions, field, message].filter(Boolean).join(': '));
}

export function detailsOf({ id, code, help, object, oldObject, seenIn, accepted }: DiffFinding): string[] {
  if (accepted !== undefined) return [`accepted: ${printable(accepted)}`];
  const others = seenIn && seenIn.count > seenIn.names.length ? ` and ${seenIn.count - seenIn.names.length} more` : '';
  const shown = (title: string, value: JsonObject | undefined): string[] =>
    value
      ? [
          title,
          ...stringifyYaml(shortened(value))
            .trimEnd()
            .split('\n')
            .map((line) => `  ${line}`),
        ]
      : [];
  const title =
    code === 'conversion'
      ? 'for this object:'
      : oldObject
        ? 'can no longer be updated to:'
        : 'this was valid, and is refused now:';
  return [
    ...(seenIn ? [printable(`hits ${counted(seenIn.count, 'object')}: ${seenIn.names.join(', ')}${others}`)] : []),
    ...shown('this object:', oldObject),
    ...shown(title, object),
    ...(help ? [`help: ${printable(help)}`] : []),
    `accept: ${JSON.stringify(id)}:`,
  ];
}
