// Watches the pods take a CRD over, and gives it back if the apiserver cannot use them.
import { setTimeout as sleep } from 'node:timers/promises';
import { namesTarget, ownershipConflict } from '../../attach/target.js';
import { realCrdsOf, type HeldCrd } from '../../crossplane/xrd.js';
import { CrdshiftError } from '../../errors.js';
import { findHeldCrd } from '../../kube/definitions.js';
import { definitionPath, isMarkedDetached } from '../../kube/names.js';
import {
  isUndone,
  TAKEN_FROM_ANNOTATION,
  takenFromOf,
  GIVEN_BACK_ANNOTATION,
  type TakenFrom,
} from '../../kube/take-over.js';
import { isOutage } from '../../lifecycle/job/outage.js';
import type { Crd } from '../../schema/crd.js';
import { probeAll, type Outcome } from './probe.js';
import { REACH_HELP, type Webhook } from './webhook.js';

/** All in milliseconds. */
const POLL = 250;
/** How long the apiservers may go on calling the webhook that the CRD named before. */
const SETTLING = 1000;
/** An older record is of a take-over that ran with no hook. The other webhook may have gone since. */
const MAX_AGE = 3_600_000;

export async function superviseTakeOver(webhook: Webhook, name: string, patience: number): Promise<void> {
  for (const deadline = Date.now() + patience; ; await sleep(1000)) {
    try {
      return await supervise(webhook, name, deadline);
    } catch (error) {
      // To give up now could leave the CRD with pods that cannot be reached.
      if (!isOutage(error) || Date.now() >= deadline) throw error;
    }
  }
}

async function supervise(webhook: Webhook, name: string, deadline: number): Promise<void> {
  const crd = await untilTaken(webhook, name, deadline);
  const before = crd && namesTarget(crd, webhook.target) ? takenFromOf(crd) : undefined;
  if (!crd || !before || Date.now() - Date.parse(before.time) > MAX_AGE) {
    return webhook.say(name, 'there is no take-over to check');
  }

  const outcomes = await judge(webhook, crd);
  const failed = outcomes.find(({ result }) => result === 'failed');
  if (failed) {
    await giveBack(webhook, crd, before, failed.text);
    throw new CrdshiftError('check-failed', `the take-over was undone: ${failed.text}`, {
      where: name,
      help: `${REACH_HELP}. Then upgrade again. Or uninstall, since each write may wait for a guard that cannot be reached`,
    });
  }
  await annotate(webhook, crd, { [TAKEN_FROM_ANNOTATION]: null });
  for (const { text } of outcomes) webhook.say(name, text);
  webhook.say(name, 'the take-over stands');
}

/** The CRD, once the pods have nothing more to take. */
async function untilTaken(webhook: Webhook, name: string, deadline: number): Promise<Crd | undefined> {
  let crd: HeldCrd | undefined;
  for (; !crd || Date.now() < deadline; await sleep(POLL)) {
    crd = await findHeldCrd(webhook.client, name);
    if (!crd || isMarkedDetached(crd)) return undefined;
    // This run is a new attempt, so the pods may try again.
    if (isUndone(crd)) await annotate(webhook, crd, { [GIVEN_BACK_ANNOTATION]: null });
    // Crossplane takes a moment to copy an XRD's stanza to its CRDs.
    if ([crd, ...realCrdsOf(crd)].every((each) => !ownershipConflict(each, webhook.target))) return crd;
  }
  // Otherwise a pod that turns ready later would take the CRD with nobody to check.
  const message = 'no pod took the CRD over in time';
  await annotate(webhook, crd, { [GIVEN_BACK_ANNOTATION]: message });
  throw new CrdshiftError('check-failed', message, {
    where: name,
    help: 'see why the pods are not ready, and upgrade again',
  });
}

/** Probes until two runs in a row agree, so that neither one lost call nor one answer of the old webhook decides. */
async function judge({ client, target, hasGuard }: Webhook, crd: Crd): Promise<Outcome[]> {
  let hadFailed: boolean | undefined;
  for (let run = 1; ; run++) {
    await sleep(SETTLING);
    const outcomes = await probeAll(client, crd, target.service.namespace, hasGuard);
    const hasFailed = outcomes.some(({ result }) => result === 'failed');
    if (hasFailed === hadFailed || (hasFailed && run > 2)) return outcomes;
    hadFailed = hasFailed;
  }
}

async function giveBack({ client }: Webhook, crd: Crd, before: TakenFrom, reason: string): Promise<void> {
  const { strategy = 'None', webhook } = before.conversion ?? {};
  // A merge patch keeps what it does not name.
  const { url = null, service, caBundle = null } = webhook?.clientConfig ?? {};
  const clientConfig = { url, caBundle, service: service ? { path: null, ...service } : null };
  await client.patch(definitionPath(crd), 'merge', {
    metadata: {
      annotations: { ...before.annotations, [TAKEN_FROM_ANNOTATION]: null, [GIVEN_BACK_ANNOTATION]: reason },
    },
    spec: { conversion: { strategy, webhook: webhook ? { ...webhook, clientConfig } : null } },
  });
}

async function annotate({ client }: Webhook, crd: Crd, annotations: Record<string, string | null>): Promise<void> {
  await client.patch(definitionPath(crd), 'merge', { metadata: { annotations } });
}
