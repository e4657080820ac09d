import { CrdshiftError } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import { crdPath, resourcePath } from '../../kube/names.js';
import { hasStatus } from '../../kube/status.js';
import { rankOf, type Crd } from '../../schema/crd.js';
import type { Job } from './job.js';
import { retryOnOutage } from './outage.js';

export async function readCrd(client: KubeClient, name: string): Promise<Crd> {
  const crd = name ? await client.find<Crd>(crdPath(name)) : undefined;
  if (crd) return crd;
  throw new CrdshiftError('bad-usage', `the cluster has no CRD ${name}`, {
    where: client.server,
    help: 'give its full name, such as widgets.example.com; `kubectl get crds` lists them',
  });
}

type CrdPatch = { metadata?: object; spec?: object; status?: object };

/** Merge-patches the CRD as it is now. `patchFor` may throw, or give nothing, and runs again if the CRD changes first. */
export async function updateCrd(
  job: Job,
  name: string,
  patchFor: (crd: Crd) => CrdPatch | undefined,
  dryRun: boolean = false,
): Promise<Crd> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await retryOnOutage(job, async () => {
        const crd = await readCrd(job.client, name);
        const patch = patchFor(crd);
        if (!patch) return crd;
        const metadata = { ...patch.metadata, resourceVersion: crd.metadata.resourceVersion };
        const [path, query] = [crdPath(name) + (patch.status ? '/status' : ''), dryRun ? { dryRun: 'All' } : {}];
        return job.client.patch<Crd>(path, 'merge', { ...patch, metadata }, { query });
      });
    } catch (error) {
      if (!hasStatus(error, 409) || attempt === 10) throw error;
    }
  }
}

/** Throws what admission would say to this patch, so that a job learns of it before its first write. */
export async function dryRunCrdPatch(
  job: Job,
  name: string,
  patchFor: (crd: Crd) => CrdPatch | undefined,
): Promise<void> {
  await updateCrd(job, name, patchFor, true).catch((cause: unknown) => {
    if (!hasStatus(cause, 400, 403, 422)) throw cause;
    throw new CrdshiftError('cluster-refused', `the CRD may not be changed: ${cause.message}`, {
      where: name,
      help: 'lift what denies that, and run this again; nothing was changed',
      cause,
    });
  });
}

/** Through any other version, a write would take the objects there and back, which may lose fields. */
export function requireServedStorage(crd: Crd): void {
  if (servedOf(crd).includes(storageOf(crd))) return;
  throw new CrdshiftError('unsafe-operation', `the storage version ${storageOf(crd)} is not served`, {
    where: crd.metadata.name,
    help: 'set served: true for it while this runs; nothing was changed',
  });
}

export function hasVersion(crd: Crd, version: string): boolean {
  return crd.spec.versions.some(({ name }) => name === version);
}

export function withoutVersion(crd: Crd, version: string): Crd {
  return { ...crd, spec: { ...crd.spec, versions: crd.spec.versions.filter(({ name }) => name !== version) } };
}

export function storageOf(crd: Crd): string {
  return crd.spec.versions.find((version) => version.storage)!.name;
}

/** The versions, other than the storage version, that etcd may still hold. */
export function oldStoredOf(crd: Crd): string[] {
  return (crd.status?.storedVersions ?? []).filter((version) => version !== storageOf(crd));
}

/** The storage version comes first, since it needs no conversion. */
export function servedOf(crd: Crd): string[] {
  const served = crd.spec.versions.filter((version) => version.served);
  return served.sort((a, b) => Number(!a.storage) - Number(!b.storage)).map((version) => version.name);
}

export function hasWebhook(crd: Crd): boolean {
  return crd.spec.conversion?.strategy === 'Webhook';
}

export function apiVersionOf(crd: Crd, version: string): string {
  return `${crd.spec.group}/${version}`;
}

/** The path of one object, or of all of them. */
export function pathOf({ spec }: Crd, version: string, object?: { name: string; namespace?: string }): string {
  const { name, namespace } = object ?? {};
  return resourcePath({ group: spec.group, version, plural: spec.names.plural, namespace, name });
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

export function isOlder(version: string, than: string): boolean {
  return rankOf(version) < rankOf(than);
}
