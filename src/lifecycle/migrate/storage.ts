import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { CrdshiftError } from '../../errors.js';
import { hasStatus } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { apiVersionOf, discover, storageOf } from '../job/crd.js';
import type { Job } from '../job/job.js';
import { retryOnOutage, waitUntil } from '../job/outage.js';

const STORAGE_VERSIONS_PATH = '/apis/internal.apiserver.k8s.io/v1alpha1/storageversions';

interface StorageVersion {
  readonly status?: { readonly commonEncodingVersion?: string; readonly storageVersions?: readonly unknown[] };
}

/** Waits until every apiserver writes the storage version. A write before that could undo the migration unseen. */
export async function awaitStorageVersion(job: Job, crd: Crd): Promise<void> {
  const storage = apiVersionOf(crd, storageOf(crd));
  const timedOut = (source: string): CrdshiftError =>
    new CrdshiftError('migration-incomplete', `${source} does not yet show ${storage} as the storage version`, {
      where: crd.metadata.name,
      help: 'check that every apiserver is healthy, and run this again; no object was changed',
    });

  if ((await retryOnOutage(job, () => readStorageVersion(job, crd)))?.status?.storageVersions?.length) {
    job.progress.say(`Waiting until the StorageVersion API shows that every apiserver stores ${storage}`);
    const agreed = async (): Promise<boolean> =>
      (await readStorageVersion(job, crd))?.status?.commonEncodingVersion === storage;
    return waitUntil(job, agreed, timedOut('the StorageVersion API'));
  }

  job.progress.say(
    `Waiting until discovery shows ${storage} as stored, then ${job.settle / 1000} s for other apiservers`,
  );
  const expected = hash('sha256', `${storage}/${crd.spec.names.kind}`, 'buffer').subarray(0, 8).toString('base64');
  const shown = async (): Promise<boolean> =>
    (await discover(job.client, crd, storageOf(crd)))?.storageVersionHash === expected;
  await waitUntil(job, shown, timedOut('discovery'));
  await sleep(job.settle);
}

/** The API is alpha, so it is usually off, and few may read it. */
async function readStorageVersion({ client }: Job, { spec }: Crd): Promise<StorageVersion | undefined> {
  try {
    return await client.get<StorageVersion>(`${STORAGE_VERSIONS_PATH}/${spec.group}.${spec.names.plural}`);
  } catch (error) {
    if (hasStatus(error, 403, 404)) return undefined;
    throw error;
  }
}

/**
 * Makes a check for successive reads of a CRD, which throws if its storage version may have been another in between.
 * Changing it and changing it back takes two generations, so a single step, as for a new caBundle, is safe.
 */
export function guardStorageVersion(first: Crd): (crd: Crd) => void {
  let last = first;
  return (crd) => {
    const [before, now] = [storageOf(last), storageOf(crd)];
    const steps = (crd.metadata.generation ?? 0) - (last.metadata.generation ?? 0);
    const doubt =
      (crd.metadata.uid !== last.metadata.uid && 'the CRD was deleted and created again') ||
      (now !== before && `the storage version changed from ${before} to ${now}`) ||
      (steps > 1 && `the CRD changed ${steps} times, so its storage version may have changed and changed back`);
    if (doubt) {
      throw new CrdshiftError('migration-incomplete', `${doubt}; status.storedVersions was left as it is`, {
        where: crd.metadata.name,
        help: 'run this again once nothing else is changing the CRD',
      });
    }
    last = crd;
  };
}
