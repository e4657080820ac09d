import { CrdshiftError } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import { ApiError, hasStatus } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { counted, printable } from '../../text/wording.js';
import { hasWebhook, servedOf } from '../job/versions.js';
import { listObjects, namespacedName, readObject, type Item } from '../job/objects.js';
import { isWebhookDown, OVERLOAD_TEXT } from '../job/outage.js';
import type { WebhookProbe } from '../job/probe.js';
import { forEachConcurrently } from '../job/sweep.js';
import { AffectedObjects } from '../job/affected.js';
import { finding, type DoctorFinding } from './finding.js';

/** The search ends once about this many objects have failed. */
const ENOUGH = 100;

/** Remedies for a failed webhook call, by the apiserver's text for it. The first match wins. */
const REMEDIES: readonly (readonly [RegExp, string])[] = [
  [OVERLOAD_TEXT, 'the webhook is overloaded: add replicas'],
  [
    /^(an error on )?the server /,
    'a proxy may be answering for the webhook: see its log, and check that the webhook is up',
  ],
  [
    /expired or is not yet valid/,
    "the webhook's certificate or its CA has expired: renew it, and restart a webhook that does not reload it",
  ],
  [
    /unknown authority|root certificates/,
    "the caBundle does not hold the CA of the webhook's certificate: add it, and keep old and new CA together during a change",
  ],
  [/x509: /, "issue the webhook's certificate for the name that spec.conversion uses"],
  [
    /tls: |HTTP response to HTTPS|EOF|reset/,
    'the webhook does not finish a TLS handshake: check its port, and that it is ready only once it has a certificate',
  ],
  [/deadline|[Tt]imeout/, "the webhook is too slow, or a firewall or NetworkPolicy drops the apiserver's calls"],
];
const DEFAULT_REMEDY = 'start the webhook, or correct its address in spec.conversion';

/** Lists one version, and finds the objects that do not convert to it. Throws if the list is not permitted. */
export async function diagnoseListing(
  client: KubeClient,
  crd: Crd,
  version: string,
  probe: WebhookProbe | undefined,
  see: (item: Item) => void,
): Promise<DoctorFinding | undefined> {
  const versions = [...new Set([version, ...servedOf(crd)])];
  const failed = new AffectedObjects();
  const read = async (item: Item): Promise<void> => {
    try {
      const view = await readObject(client, crd, version, item);
      await probe?.roundTrip(item, version);
      see(view ?? item);
    } catch (error) {
      if (!hasStatus(error, 500) || isWebhookDown(error)) throw error;
      failed.add(namespacedName(item), error.message);
      see(item);
    }
  };

  let more = false;
  try {
    for await (const page of listObjects(client, crd, { versions, brief: true })) {
      // A list may come from the apiserver's cache, and so says nothing of the webhook as it is now.
      if (page.version === version && !hasWebhook(crd)) page.items.forEach(see);
      else await forEachConcurrently(page.items, 8, read);
      more = failed.count >= ENOUGH && Boolean(page.metadata.continue);
      if (more) break;
    }
  } catch (error) {
    if (!(error instanceof ApiError) || error.code === 'missing-permission') throw error;
    return explainFailure(error, version);
  }
  if (failed.count === 0) return undefined;

  const objects = `${more ? 'at least ' : ''}${counted(failed.count, 'object')}`;
  const message = `${version} cannot be listed or watched, because ${objects} cannot be converted to it`;
  const help =
    'edit or delete them through a version that reads them, or fix the converter and try it with `crdshift check --cluster`';
  const reasons = failed.objects.map(({ reason }) => reason);
  return finding('error', 'unconvertible', message, help + noteOnCorruption(reasons), failed);
}

function explainFailure(error: CrdshiftError, version: string): DoctorFinding {
  const message = `${version} cannot be listed: ${printable(error.message)}`;
  if (isWebhookDown(error)) {
    // Skip the URL, since its query has the word `timeout`.
    const cause = error.message.replace(/^.*? failed: (Post "[^"]*")?/s, '');
    const remedy = REMEDIES.find(([text]) => text.test(cause))?.[1] ?? DEFAULT_REMEDY;
    return finding('error', 'webhook-unreachable', message, remedy + noteOnCorruption([message]));
  }
  const help =
    'if objects are stored in a version that the CRD has lost, add it back with served: false and run `crdshift retire`';
  return finding('error', 'unlistable', message, `${help}; otherwise see the logs of the webhook and the apiserver`);
}

/** From Kubernetes 1.37, the apiserver has this name for any object that it failed to convert. */
function noteOnCorruption(messages: readonly string[]): string {
  const isNamed = messages.some((message) => message.includes('corrupt object'));
  return isNamed ? '. A "corrupt object" is intact in etcd: do not force its deletion' : '';
}
