import { ApiError, hasStatus } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { AffectedObjects } from '../job/affected.js';
import type { Job } from '../job/job.js';
import { findByName, namespacedName, type Item } from '../job/objects.js';
import { retryOnOutage } from '../job/outage.js';
import { sweep } from '../job/sweep.js';
import { servedOf } from '../job/versions.js';
import { findKinds, type KindChoice } from './kinds.js';

export interface SearchResult {
  /** The kinds that could not be listed, each with the reason. */
  readonly unlisted: AffectedObjects;
  /** The objects whose visit failed. */
  readonly failed: AffectedObjects;
}

/** An object's metadata, and where it was found. */
export interface Found {
  readonly item: Item;
  readonly kind: Crd;
  /** The version to patch it through: the stored one, if that is served. */
  readonly through: string;
}

/** Visits the metadata of every object of these kinds that has an owner. It holds one page at a time. */
export async function searchDependents(
  job: Job,
  choice: KindChoice,
  visit: (found: Found) => Promise<void> | void,
): Promise<SearchResult> {
  const result = { unlisted: new AffectedObjects(), failed: new AffectedObjects() };
  const { kinds, undiscovered } = await retryOnOutage(job, () => findKinds(job.client, choice));
  for (const [name, reason] of undiscovered) result.unlisted.add(name, reason);

  // Progress is counted in kinds, since the number of objects is not known.
  const quiet = { ...job, progress: { say: (text: string) => job.progress.say(text), count() {} } };
  for (const [index, kind] of kinds.entries()) {
    const through = servedOf(kind)[0]!;
    try {
      const { failed } = await sweep(quiet, kind, {
        through,
        brief: true,
        visit: (item) => (item.metadata.ownerReferences ? visit({ item, kind, through }) : undefined),
        reread: (item) => findByName(job.client, kind, through, item),
        nameOf: (item) => nameOfDependent({ item, kind }),
      });
      result.failed.addAll(failed);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      // After a 404 the kind is gone, and its objects with it.
      if (!hasStatus(error, 404)) result.unlisted.add(kind.metadata.name, reasonOf(error));
    }
    job.progress.count(index + 1, kinds.length);
  }
  return result;
}

/** Such as `deployments.apps default/web`. */
export function nameOfDependent({ item, kind }: Pick<Found, 'item' | 'kind'>): string {
  return `${kind.metadata.name} ${namespacedName(item)}`;
}

function reasonOf(error: ApiError): string {
  const verb = error.code === 'missing-permission' && / cannot (\w+) resource /.exec(error.message)?.[1];
  return verb ? `these credentials may not ${verb} it` : error.message;
}
