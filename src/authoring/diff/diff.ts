import type { LabelledObject } from '../check/inputs.js';
import { findMismatches, findUnroutable } from '../../convert/wiring.js';
import type { JsonObject } from '../../json/value.js';
import { diffDefinition } from './definition.js';
import { findingOf, WHOLE_CRD, type DiffFinding } from './finding.js';
import { ResultComparison } from './results.js';
import { planRollout, type RolloutPlan } from './rollout.js';
import type { Side } from './side.js';
import { diffVersion } from './version.js';

export interface CrdDiff {
  readonly crd: string;
  readonly findings: readonly DiffFinding[];
  readonly rollout?: RolloutPlan;
}

/** The user's objects of one CRD. */
export interface ObjectSource {
  /** The manifests of this version, and the cluster's objects as that version shows them. */
  inVersion(version: string): AsyncIterable<LabelledObject>;
  /** The manifests of all versions. */
  readonly manifests: readonly LabelledObject[];
  /** Why the cluster's objects could not be listed, by version, for the lists that have been tried. */
  readonly unlisted: ReadonlyMap<string, string>;
  /** Some of the cluster's objects, each beside what the cluster's webhook converts it to. */
  liveConversions(versions: readonly string[]): AsyncIterable<readonly [LabelledObject, JsonObject]>;
}

export interface DiffOptions {
  readonly objects: ObjectSource;
  /** Whether to compare the results of conversion too. */
  readonly comparesResults: boolean;
}

/** What the change from one CRD to the other breaks. */
export async function diffCrd(before: Side, after: Side, { objects, comparesResults }: DiffOptions): Promise<CrdDiff> {
  const findings = [
    ...diffDefinition(before.crd, after.crd, after.config !== undefined),
    ...findNewMismatches(before, after),
  ];
  for (const { name, served, storage } of before.crd.spec.versions) {
    if (!after.has(name) || (!served && !storage)) continue;
    findings.push(...(await diffVersion(before, after, name, () => objects.inVersion(name))));
  }

  const comparison = new ResultComparison(before, after);
  if (comparesResults && after.config) {
    if (before.config) {
      comparison.tryGenerated();
      for (const manifest of objects.manifests) comparison.tryReal(manifest);
    }
    for await (const [real, converted] of objects.liveConversions(comparison.versions))
      comparison.tryLive(real, converted);
    findings.push(...(await comparison.findings()));
  }
  for (const [version, reason] of objects.unlisted) findings.push(unlistedIn(after.crd.metadata.name, version, reason));
  return { crd: after.crd.metadata.name, findings, rollout: planRollout(before, after, comparison.mapsSavedValues) };
}

function unlistedIn(crdName: string, version: string, reason: string): DiffFinding {
  const message = `its objects could not all be listed, so some are neither counted nor compared: ${reason}`;
  const help = 'repair the webhook or grant `list`, or give --against the old files';
  const fields = { severity: 'error', code: 'unlisted', field: '', message, help, from: version, to: version } as const;
  return findingOf(fields, crdName, null);
}

/** `isOfConfig`: the new CRDs are those that the config names, so this one may well still exist. */
export function removedCrd(name: string, isOfConfig: boolean): CrdDiff {
  const message = isOfConfig
    ? 'the config no longer converts this CRD; if the CRD has one version now, or another webhook, accept this'
    : 'the CRD is removed or renamed; deleting it from a cluster deletes all its objects';
  const fields = {
    severity: 'error',
    code: 'crd-removed',
    field: '',
    message,
    from: WHOLE_CRD,
    to: WHOLE_CRD,
  } as const;
  return { crd: name, findings: [findingOf(fields, name, null)] };
}

/** Where the config no longer fits the CRD. */
function findNewMismatches(before: Side, after: Side): DiffFinding[] {
  const known = new Set(mismatchesOf(before).map(({ id }) => id));
  return mismatchesOf(after).filter(({ id }) => !known.has(id));
}

function mismatchesOf({ config, compiled: { shapes }, crd }: Side): DiffFinding[] {
  if (!config) return [];
  const { conversion } = config;
  const noEdges = findUnroutable(conversion.edges, [...shapes.keys()]).map((version) => {
    const message = 'no edge leads to this version, so every request through it fails';
    return {
      code: 'no-edge',
      message,
      help: `add one, as in .between(…, '${version}')`,
      from: version,
      to: version,
    } as const;
  });
  const paths = findMismatches(conversion, shapes)
    .mistakes.slice(noEdges.length)
    .map(
      ({ message, where, help }) =>
        ({
          code: 'config-mismatch',
          message: `${message} (${where})`,
          help,
          from: WHOLE_CRD,
          to: WHOLE_CRD,
          detail: message,
        }) as const,
    );
  return [
    ...noEdges.map((fields) => findingOf({ severity: 'error', field: '', ...fields }, crd.metadata.name, null)),
    ...paths.map(({ detail, ...fields }) =>
      findingOf({ severity: 'error', field: '', ...fields }, crd.metadata.name, detail),
    ),
  ];
}
