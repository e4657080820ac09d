import { xrdOf } from '../../crossplane/xrd.js';
import { PHASES } from '../../guard/webhooks.js';
import { xrdWebhookNameOf } from '../../kube/definition-webhooks.js';
import {
  CONFIGURATION_KINDS,
  configurationPath,
  deleteConfiguration,
  registeredNameOf,
  type WebhookConfiguration,
} from '../../kube/guard.js';
import { hasStatus } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { dryRunQuery, type Job } from '../job/job.js';
import { retryOnOutage } from '../job/outage.js';

export interface GuardRemoval {
  /** Whether there was anything to delete. */
  readonly hasDeleted: boolean;
  /** What the user is left to do. */
  readonly followUp: readonly string[];
}

type Outcome = 'deleted' | 'absent' | 'forbidden';

/** Deletes the guard that `serve --attach --url` registered. `crd` is as it was before it was detached. */
export async function removeGuard(job: Job, crd: Crd, dryRun: boolean = false): Promise<GuardRemoval> {
  const name = registeredNameOf(crd.metadata.name);
  const xrd = xrdOf(crd);
  const outcomes: Outcome[] = [];
  for (const phase of PHASES) {
    const path = configurationPath(phase, name);
    const remove = (): Promise<boolean> =>
      xrd && phase === 'mutate'
        ? keepOnlyXrdWebhook(job, path, xrd.name, dryRun)
        : deleteConfiguration(job.client, path, { query: dryRunQuery(dryRun) });
    outcomes.push(await retryOnOutage(job, () => outcomeOf(remove())));
  }
  // A refusal does not show whether they exist. Only a server with a URL registers them.
  const mayBeLeft = outcomes.includes('forbidden') && crd.spec.conversion?.webhook?.clientConfig?.url !== undefined;
  const advice = `These credentials may not delete the guard. Have someone run: ${commandToDelete(name)}`;
  return { hasDeleted: outcomes.includes('deleted'), followUp: mayBeLeft ? [advice] : [] };
}

/** That webhook restores the stanza if a package brings a retired version back. Returns whether there were others. */
async function keepOnlyXrdWebhook(job: Job, path: string, xrdName: string, dryRun: boolean): Promise<boolean> {
  const { webhooks = [] } = await job.client.get<WebhookConfiguration>(path);
  const kept = webhooks.filter(({ name }) => name === xrdWebhookNameOf(xrdName));
  if (kept.length === webhooks.length) return false;
  await job.client.patch(path, 'merge', { webhooks: kept }, { query: dryRunQuery(dryRun) });
  return true;
}

async function outcomeOf(removal: Promise<boolean>): Promise<Outcome> {
  try {
    return (await removal) ? 'deleted' : 'absent';
  } catch (error) {
    if (hasStatus(error, 404)) return 'absent';
    if (hasStatus(error, 403)) return 'forbidden';
    throw error;
  }
}

export function commandToDelete(name: string): string {
  return `kubectl delete ${Object.values(CONFIGURATION_KINDS).join().toLowerCase()} ${name} --ignore-not-found`;
}
