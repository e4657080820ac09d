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
  const outcomes = [];
  for (const phase of PHASES) {
    outcomes.push(await retryOnOutage(job, () => tryToDelete(job, configurationPath(phase, name), dryRun)));
  }
  // A refusal does not show whether they exist. Only a server with a URL registers them.
  const mayBeLeft = outcomes.includes('forbidden') && crd.spec.conversion?.webhook?.clientConfig?.url !== undefined;
  const advice = `These credentials may not delete the guard. Have someone run: ${commandToDelete(name)}`;
  return { hasDeleted: outcomes.includes('deleted'), followUp: mayBeLeft ? [advice] : [] };
}

async function tryToDelete(job: Job, path: string, dryRun: boolean): Promise<'deleted' | 'absent' | 'forbidden'> {
  try {
    return (await deleteConfiguration(job.client, path, { query: dryRunQuery(dryRun) })) ? 'deleted' : 'absent';
  } catch (error) {
    if (hasStatus(error, 403)) return 'forbidden';
    throw error;
  }
}

export function commandToDelete(name: string): string {
  return `kubectl delete ${Object.values(CONFIGURATION_KINDS).join().toLowerCase()} ${name} --ignore-not-found`;
}
