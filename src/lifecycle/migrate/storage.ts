import { setTimeout as sleep } from 'node:timers/promises';
import { CrdshiftError } from '../../errors.js';
import { hasStatus } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { apiVersionOf, discover, storageVersionHashOf } from '../job/crd.js';
import { storageOf } from '../job/versions.js';
import type { Job } from '../job/job.js';
import { retryOnOutage, waitUntil } from '../job/outage.js';

const STORAGE_VERSIONS_PATH = '/apis/internal.apiserver.k8s.io/v1alpha1/storageversions';

interface StorageVersion {
  readonly status?: { readonly commonEncodingVersion?: string; readonly storageVersions?: readonly unknown[] };
}

/** Waits until every apiserver writes the storage version. One that lags could store a migrated object in the old one. */
export async function awaitStorageVersion(job: Job, crd: Crd): Promise<void> {
  const storage = apiVersionOf(crd, storageOf(crd));
  const timedOut = (source: string): CrdshiftError =>
    new CrdshiftError('migration-incomplete', `${source} does not yet show ${storage} as the storage version`, {
      where: crd.metadata.name,
      help: 'check that every apiserver is healthy, and run this again; no object was changed',
    });

  const reported = await retryOnOutage(job, () => readStorageVersion(job, crd));
  if (reported?.status?.storageVersions?.length) {
    job.progress.say(`Waiting until the StorageVersion API shows that every apiserver stores ${storage}`);
    const agreed = async (): Promise<boolean> =>
      (await readStorageVersion(job, crd))?.status?.commonEncodingVersion === storage;
    return waitUntil(job, agreed, timedOut('the StorageVersion API'));
  }

  job.progress.say(
    `Waiting until discovery shows ${storage} as stored, then ${job.settle / 1000} s for other apiservers`,
  );
  const expected = storageVersionHashOf(crd.spec.group, storageOf(crd), crd.spec.names.kind);
  const shown = async (): Promise<boolean> =>
    (await discover(job.client, crd, storageOf(crd)))?.storageVersionHash === expected;
  await waitUntil(job, shown, timedOut('discovery'));
  await sleep(job.settle);
}

/** `undefined` if the API is off, as it usually is since it is alpha, or if these credentials may not read it. */
async function readStorageVersion({ client }: Job, { spec }: Crd): Promise<StorageVersion | undefined> {
  try {
    return await client.get<StorageVersion>(`${STORAGE_VERSIONS_PATH}/${spec.group}.${spec.names.plural}`);
  } catch (error) {
    if (hasStatus(error, 403, 404)) return undefined;
    throw error;
  }
}

/** Makes a check to run on each new read of the CRD. It throws if the storage version may have changed since the last. */
export function guardStorageVersion(first: Crd): (crd: Crd) => void {
  let last = first;
  return (crd) => {
    const doubt = findStorageChange(last, crd);
    if (doubt) {
      throw new CrdshiftError('migration-incomplete', `${doubt}; status.storedVersions was left as it is`, {
        where: crd.metadata.name,
        help: 'run this again once nothing else is changing the CRD',
      });
    }
    last = crd;
  };
}

function findStorageChange(before: Crd, now: Crd): string | undefined {
  if (now.metadata.uid !== before.metadata.uid) return 'the CRD was deleted and created again';
  if (storageOf(now) !== storageOf(before)) {
    return `the storage version changed from ${storageOf(before)} to ${storageOf(now)}`;
  }
  // To change it and change it back takes two generations, so one, such as for a new caBundle, is safe.
  const changes = (now.metadata.generation ?? 0) - (before.metadata.generation ?? 0);
  if (changes <= 1) return undefined;
  return `the CRD changed ${changes} times, so its storage version may have changed and changed back`;
}
