import { hash } from 'node:crypto';
import { realCrdsOf, xrdOf } from '../../crossplane/xrd.js';
import { CrdshiftError } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import { withHolder } from '../../kube/definitions.js';
import { crdPath, resourcePath } from '../../kube/names.js';
import { hasStatus } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { dryRunQuery, type Job } from './job.js';
import { retryOnOutage } from './outage.js';
import { servedOf, storageOf } from './versions.js';
import { patchXrd, type SpecPatch } from './xrd.js';

export async function readCrd(client: KubeClient, name: string): Promise<Crd> {
  const crd = name ? await client.find<Crd>(crdPath(name)) : undefined;
  if (crd) return crd;
  throw new CrdshiftError('bad-usage', `the cluster has no CRD ${name}`, {
    where: client.server,
    help: 'give its full name, such as widgets.example.com; `kubectl get crds` lists them',
  });
}

/** This CRD or, if Crossplane generates it, the composite's and the claims'. Those share their versions. */
export async function withSiblings(client: KubeClient, crd: Crd): Promise<Crd[]> {
  return realCrdsOf(await withHolder(client, crd));
}

type CrdPatch = SpecPatch | { readonly status: object };

/** Makes a merge patch for the latest CRD, or none. It may throw, and it runs again after a conflict. */
type CrdPatcher = (crd: Crd) => CrdPatch | undefined;

export async function updateCrd(job: Job, name: string, patchFor: CrdPatcher, dryRun: boolean = false): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await retryOnOutage(job, async () => {
        const crd = await readCrd(job.client, name);
        const patch = patchFor(crd);
        if (!patch) return;
        if ('spec' in patch && xrdOf(crd)) return patchXrd(job, crd, patch, dryRun);
        const metadata = { ...('spec' in patch && patch.metadata), resourceVersion: crd.metadata.resourceVersion };
        const path = crdPath(name) + ('status' in patch ? '/status' : '');
        await job.client.patch(path, 'merge', { ...patch, metadata }, { query: dryRunQuery(dryRun) });
      });
    } catch (error) {
      if (!hasStatus(error, 409) || attempt === 10) throw error;
    }
  }
}

/** Throws if admission would deny this patch, so that a job finds out before its first write. */
export async function dryRunCrdPatch(job: Job, name: string, patchFor: CrdPatcher): Promise<void> {
  await updateCrd(job, name, patchFor, true).catch((cause: unknown) => {
    if (!hasStatus(cause, 400, 403, 422)) throw cause;
    throw new CrdshiftError('cluster-refused', `the CRD may not be changed: ${cause.message}`, {
      where: name,
      help: 'lift what denies that, and run this again; nothing was changed',
      cause,
    });
  });
}

/** Objects are rewritten through the storage version. Any other would convert them twice, which may lose fields. */
export function requireServedStorage(crd: Crd): void {
  if (servedOf(crd).includes(storageOf(crd))) return;
  throw new CrdshiftError('unsafe-operation', `the storage version ${storageOf(crd)} is not served`, {
    where: crd.metadata.name,
    help: 'set served: true for it while this runs; nothing was changed',
  });
}

export function apiVersionOf(crd: Crd, version: string): string {
  return `${crd.spec.group}/${version}`;
}

/** The path of one object, or of all of them. */
export function pathOf({ spec }: Crd, version: string, object?: { name: string; namespace?: string }): string {
  const { name, namespace } = object ?? {};
  return resourcePath({ group: spec.group, version, plural: spec.names.plural, namespace, name });
}

/** How discovery names a kind's storage version. */
export function storageVersionHashOf(group: string, version: string, kind: string): string {
  return hash('sha256', `${group}/${version}/${kind}`, 'buffer').subarray(0, 8).toString('base64');
}

/** What discovery says of the resource in this version. `undefined` if the apiserver does not serve it. */
export async function discover(
  client: KubeClient,
  crd: Crd,
  version: string,
): Promise<{ storageVersionHash?: string } | undefined> {
  type Listing = { resources: { name: string; storageVersionHash?: string }[] };
  const listing = await client.find<Listing>(`/apis/${apiVersionOf(crd, version)}`);
  return listing?.resources.find(({ name }) => name === crd.spec.names.plural);
}
