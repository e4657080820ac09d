// What `helm test` runs.
import { setTimeout as sleep } from 'node:timers/promises';
import { isAttached, ownershipConflict } from '../../attach/target.js';
import { realCrdsOf } from '../../crossplane/xrd.js';
import { CrdshiftError } from '../../errors.js';
import { findHeldCrd } from '../../kube/definitions.js';
import { probeAll } from './probe.js';
import { REACH_HELP, type Webhook } from './webhook.js';

/** Throws unless the apiserver converts through this webhook. A Service takes a while to route to new pods, so it retries. */
export async function testCrd(webhook: Webhook, name: string, patience: number): Promise<void> {
  for (const deadline = Date.now() + patience; ; await sleep(1000)) {
    try {
      for (const text of await testOnce(webhook, name)) webhook.say(name, text);
      return;
    } catch (error) {
      if (!(error instanceof CrdshiftError) || Date.now() >= deadline) throw error;
    }
  }
}

async function testOnce({ client, target, hasGuard }: Webhook, name: string): Promise<string[]> {
  const failure = (message: string, help: string): CrdshiftError =>
    new CrdshiftError('check-failed', message, { where: name, help });
  const crd = await findHeldCrd(client, name);
  if (!crd) throw failure('the CRD does not exist', 'apply it');
  const conflict = ownershipConflict(crd, target);
  if (conflict) throw conflict;
  if (!realCrdsOf(crd).every((each) => isAttached(each, target, [])))
    throw failure('the CRD is not attached to this webhook', "read the pods' log");

  const outcomes = await probeAll(client, crd, target.service.namespace, hasGuard);
  const failed = outcomes.find(({ result }) => result === 'failed');
  if (failed) throw failure(failed.text, REACH_HELP);
  const untried = outcomes.find(({ result }) => result === 'untried');
  if (untried) throw failure(untried.text, `create one ${crd.spec.names.kind} in any version, and test again`);
  return outcomes.map(({ text }) => text);
}
