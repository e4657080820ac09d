// Watches the pods take a CRD over, and gives it back if the apiserver cannot use them.
import { setTimeout as sleep } from 'node:timers/promises';
import { namesTarget, ownershipConflict } from '../../attach/target.js';
import { realCrdsOf } from '../../crossplane/xrd.js';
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
import { hasStatus } from '../../kube/status.js';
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
/** How long pods that are ready may need to take a CRD again. */
const RETAKING = 20_000;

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
  const failed = failureIn(outcomes);
  if (failed) throw await undo(webhook, crd, before, failed);
  await annotate(webhook, crd, { [TAKEN_FROM_ANNOTATION]: null });
  for (const { text } of outcomes) webhook.say(name, text);
  webhook.say(name, 'the take-over stands');
}

/** Gives the CRD back, unless it is worse off there. Returns the error to report. */
async function undo(webhook: Webhook, crd: Crd, before: TakenFrom, ours: Outcome): Promise<CrdshiftError> {
  const { name } = crd.metadata;
  await giveBack(webhook, crd, before, ours.text);

  // The upgrade that brought these pods may have removed the other webhook. If that cannot be told, it keeps the CRD.
  const theirs = await judge({ ...webhook, hasGuard: false }, crd).then(failureIn, () => undefined);
  const service = before.conversion?.webhook?.clientConfig?.service;
  const hasGone = service && theirs?.text.includes(`service "${service.name}" not found`);
  if (theirs && (hasGone || ours.isOfGuard)) {
    await untilTaken(webhook, name, Date.now() + RETAKING);
    const message = `the take-over failed: ${ours.text}. It stands, since the former webhook fails too: ${theirs.text}`;
    return new CrdshiftError('check-failed', message, { where: name, help: `${REACH_HELP}. Then upgrade again` });
  }
  const more = theirs ? `. The former webhook fails too: ${theirs.text}` : '';
  return new CrdshiftError('check-failed', `the take-over was undone: ${ours.text}${more}`, {
    where: name,
    help: `${REACH_HELP}. Then upgrade again. Or uninstall, since each write may wait for a guard that cannot be reached`,
  });
}

/** The CRD, once the pods have nothing more to take. */
async function untilTaken(webhook: Webhook, name: string, deadline: number): Promise<Crd | undefined> {
  for (; ; await sleep(POLL)) {
    const crd = await findHeldCrd(webhook.client, name);
    if (!crd || isMarkedDetached(crd)) return undefined;
    // This run is a new attempt, so the pods may try again.
    if (isUndone(crd)) await annotate(webhook, crd, { [GIVEN_BACK_ANNOTATION]: null });
    // Crossplane takes a moment to copy an XRD's stanza to its CRDs.
    if ([crd, ...realCrdsOf(crd)].every((each) => !ownershipConflict(each, webhook.target))) return crd;
    if (Date.now() < deadline) continue;

    // Otherwise a pod that turns ready later would take the CRD with nobody to check.
    const message = 'no pod took the CRD over in time';
    const metadata = {
      resourceVersion: crd.metadata.resourceVersion,
      annotations: { [GIVEN_BACK_ANNOTATION]: message },
    };
    try {
      await webhook.client.patch(definitionPath(crd), 'merge', { metadata });
    } catch (error) {
      // A pod may have taken it just now.
      if (hasStatus(error, 409)) continue;
      throw error;
    }
    throw new CrdshiftError('check-failed', message, {
      where: name,
      help: 'see why the pods are not ready, and upgrade again',
    });
  }
}

function failureIn(outcomes: readonly Outcome[]): Outcome | undefined {
  return outcomes.find(({ result }) => result === 'failed');
}

/** Probes until two runs in a row agree, so that neither one lost call nor one answer of the old webhook decides. */
async function judge({ client, target, hasGuard }: Webhook, crd: Crd): Promise<Outcome[]> {
  let hadFailed: boolean | undefined;
  for (let run = 1; ; run++) {
    await sleep(SETTLING);
    const outcomes = await probeAll(client, crd, target.service.namespace, hasGuard);
    const hasFailed = failureIn(outcomes) !== undefined;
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
