import { diffCrd } from '../../src/authoring/diff/diff.js';
import { objectSourceOf } from '../../src/authoring/diff/objects.js';
import { Side } from '../../src/authoring/diff/side.js';
import { fingerprintOf } from '../../src/config/fingerprint.js';

/** What `diff` finds, in this process. A side is a CRD, or a conversion that has one. */
export function diffOf(before: any, after: any, objects: any[] = []) {
  const [old, now] = [before, after].map((given) =>
    given.edges
      ? new Side(given.options.crd, { conversion: given, fingerprint: fingerprintOf(given, '') })
      : new Side(given),
  ) as [Side, Side];
  const source = objectSourceOf(
    old,
    objects.map((object) => ({ object })),
    undefined,
  );
  return diffCrd(old, now, { objects: source, comparesResults: true });
}

export const summaryOf = ({ findings }: { findings: readonly any[] }) =>
  findings.map(({ severity, code, field }) => `${severity} ${code} ${field}`.trim()).sort();
