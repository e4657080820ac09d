import { PHASES } from '../../guard/webhooks.js';
import { CONFIGURATION_KINDS, configurationPath, deleteConfiguration, registeredNameOf } from '../../kube/guard.js';
import { hasStatus } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { dryRunQuery, type Job } from '../job/job.js';
import { retryOnOutage } from '../job/outage.js';

export interface GuardRemoval {
  /** Whether a configuration was there to delete. */
  readonly hasDeleted: boolean;
  /** What the user is left to do. */
  readonly followUp: readonly string[];
}

/** Deletes the configurations that `serve --attach --url` registered. `crd` is as it was before it was detached. */
export async function removeGuard(job: Job, crd: Crd, dryRun: boolean = false): Promise<GuardRemoval> {
  const name = registeredNameOf(crd.metadata.name);
  let hasDeleted = false;
  try {
    for (const phase of PHASES) {
      const path = configurationPath(phase, name);
      const existed = await retryOnOutage(job, () =>
        deleteConfiguration(job.client, path, { query: dryRunQuery(dryRun) }),
      );
      hasDeleted ||= existed;
    }
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    // A refusal does not show whether they exist. Only a server with a URL registers them.
    const hasUrl = crd.spec.conversion?.webhook?.clientConfig?.url !== undefined;
    const advice = `These credentials may not delete the guard. Have someone run: ${commandToDelete(name)}`;
    return { hasDeleted, followUp: hasUrl ? [advice] : [] };
  }
  return { hasDeleted, followUp: [] };
}

export function commandToDelete(name: string): string {
  return `kubectl delete ${Object.values(CONFIGURATION_KINDS).join().toLowerCase()} ${name} --ignore-not-found`;
}
