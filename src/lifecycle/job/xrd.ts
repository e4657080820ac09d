// Crossplane would undo a change to a CRD that it generates. So a job changes the XRD, and waits for the CRDs to follow.
import type { Xrd } from '../../crossplane/xrd.js';
import { CrdshiftError } from '../../errors.js';
import { findGeneratedCrds } from '../../kube/definitions.js';
import { definitionPath } from '../../kube/names.js';
import { ApiError } from '../../kube/status.js';
import type { Crd, CrdConversion, CrdVersion } from '../../schema/crd.js';
import { dryRunQuery, type Job } from './job.js';
import { waitUntil } from './outage.js';

/** A merge patch of a CRD. Under an XRD it may only remove versions, change `served`, and end the webhook. */
export interface SpecPatch {
  readonly metadata?: object;
  readonly spec: { readonly versions?: readonly CrdVersion[]; readonly conversion?: Pick<CrdConversion, 'strategy'> };
}

/** Makes the change to the XRD that `patch` would make to `crd`. */
export async function patchXrd(job: Job, crd: Crd, patch: SpecPatch, dryRun: boolean): Promise<void> {
  const path = definitionPath(crd);
  const xrd = await job.client.get<Xrd>(path);
  if (!isGeneratedFrom(crd, xrd)) {
    await awaitCrossplane(job, crd);
    throw new ApiError({ code: 409, message: 'the XRD changed after its CRD was read' }, path);
  }
  const { versions: wanted, conversion } = patch.spec;
  const versions = wanted?.map(({ name, served }) => ({
    ...xrd.spec.versions.find((version) => version.name === name),
    served,
  }));
  const metadata = { ...patch.metadata, resourceVersion: xrd.metadata.resourceVersion };
  // An XRD cannot say strategy None. It has no stanza then.
  const spec = { versions, ...(conversion && { conversion: null }) };
  await job.client.patch(path, 'merge', { metadata, spec }, { query: dryRunQuery(dryRun) });
  if (!dryRun) await awaitCrossplane(job, crd);
}

/** Whether the CRD has the versions and the webhook that its XRD has now. */
function isGeneratedFrom(crd: Crd, xrd: Xrd): boolean {
  const outlineOf = ({ spec }: Crd | Xrd, isStored: (index: number) => unknown): string => {
    const versions = spec.versions.map(({ name, served }, index) => [name, Boolean(served), Boolean(isStored(index))]);
    return JSON.stringify([versions, spec.conversion?.strategy === 'Webhook']);
  };
  const wanted = outlineOf(xrd, (index) => xrd.spec.versions[index]!.referenceable);
  return outlineOf(crd, (index) => crd.spec.versions[index]!.storage) === wanted;
}

async function awaitCrossplane(job: Job, crd: Crd): Promise<void> {
  const { client } = job;
  const hasFollowed = async (): Promise<boolean> => {
    const xrd = await client.get<Xrd>(definitionPath(crd));
    return (await findGeneratedCrds(client, xrd)).every((each) => each !== undefined && isGeneratedFrom(each, xrd));
  };
  const timedOut = new CrdshiftError('migration-incomplete', 'Crossplane has not brought the CRDs in line with the XRD', {
    where: crd.metadata.name,
    help: 'check that Crossplane runs, read the events in `kubectl describe xrd`, and run this again',
  });
  await waitUntil(job, hasFollowed, timedOut);
}
