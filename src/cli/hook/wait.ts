// Tells a GitOps tool when it may apply the CRDs that go with a config.
import { setTimeout as sleep } from 'node:timers/promises';
import { findReasonsToHoldBack } from '../../attach/hold-back.js';
import { readAnnouncedConfigs } from '../../attach/lease.js';
import { namesTarget } from '../../attach/target.js';
import { fingerprintOf } from '../../config/fingerprint.js';
import { loadConfig } from '../../config/load.js';
import { prepareConversions } from '../../config/prepare.js';
import type { Conversion } from '../../convert/define.js';
import { CrdshiftError, messageOf, throwIfAny } from '../../errors.js';
import { readCrds } from '../../files/crds.js';
import { crdPath, resourcePath } from '../../kube/names.js';
import { isOutage } from '../../lifecycle/job/outage.js';
import type { Crd } from '../../schema/crd.js';
import type { Webhook } from './webhook.js';

interface EndpointSlice {
  readonly endpoints: readonly { readonly conditions?: { readonly ready?: boolean } }[] | null;
}

interface Progress {
  readonly isDone: boolean;
  readonly text: string;
}

/** `crdFile` has the CRDs that will be applied next. */
export async function waitForConfig(
  webhook: Webhook,
  configFile: string,
  crdFile: string | undefined,
  patience: number,
): Promise<void> {
  const { conversions } = await prepareConversions(await loadConfig(configFile), { live: true });
  for (const crd of crdFile === undefined ? [] : await readCrds(crdFile)) {
    const conversion = conversions.get(crd.metadata.name);
    // The CRD would not release this config, and the old pods may have no edge to its versions.
    if (conversion) throwIfAny(findReasonsToHoldBack(conversion, crd));
  }

  const fingerprints = new Map([...conversions].map(([name, each]) => [name, fingerprintOf(each, configFile)]));
  let said: string | undefined;
  for (const deadline = Date.now() + patience; ; await sleep(1000)) {
    const { isDone, text } = await progressOf(webhook, conversions, fingerprints).catch((error: unknown) => {
      if (!isOutage(error)) throw error;
      return { isDone: false, text: `waiting for the cluster: ${messageOf(error)}` };
    });
    if (text !== said) webhook.say(`${webhook.target.service.namespace}/${webhook.target.service.name}`, text);
    said = text;
    if (isDone) return;
    if (Date.now() >= deadline) {
      const help = 'see why the new pods are not ready, and that they have this same config';
      throw new CrdshiftError('check-failed', `gave up ${text}`, { where: configFile, help });
    }
  }
}

async function progressOf(
  webhook: Webhook,
  conversions: ReadonlyMap<string, Conversion>,
  fingerprints: ReadonlyMap<string, string>,
): Promise<Progress> {
  const { client, target } = webhook;
  const served: string[] = [];
  for (const [name, conversion] of conversions) {
    const crd = await client.find<Crd>(crdPath(name));
    // One CRD holds back the whole config, so the pods would never be ready.
    const [reason] = crd ? findReasonsToHoldBack(conversion, crd) : [];
    if (reason) return { isDone: true, text: `the CRD must come first, since ${reason.message}` };
    if (crd && namesTarget(crd, target)) served.push(name);
  }

  if (!(await hasReadyPod(webhook))) return { isDone: false, text: 'waiting for a ready pod' };
  // An old pod goes only after a new one is ready.
  for (const name of served) {
    const configs = await readAnnouncedConfigs(client, target.service, name);
    const isOnlyOurs = configs.length > 0 && configs.every((id) => id.startsWith(`${fingerprints.get(name)}@`));
    if (!isOnlyOurs) return { isDone: false, text: `waiting until only this config serves ${name}` };
  }
  return { isDone: true, text: 'the config has rolled out' };
}

async function hasReadyPod({ client, target: { service } }: Webhook): Promise<boolean> {
  const slices = { group: 'discovery.k8s.io', version: 'v1', plural: 'endpointslices', namespace: service.namespace };
  const query = { labelSelector: `kubernetes.io/service-name=${service.name}` };
  for await (const { endpoints } of client.list<EndpointSlice>(resourcePath(slices), { query })) {
    if (endpoints?.some(({ conditions }) => conditions?.ready !== false)) return true;
  }
  return false;
}
