import { afterAll } from 'vitest';
import type { ServeOptions } from '../../src/server/index.js';
import { guardPathOf, PHASES, webhooksFor } from '../../src/guard/webhooks.js';
import { configurationPath } from '../../src/kube/guard.js';
import { startWebhook, type Webhook } from '../support/server.js';
import { until, type Cluster } from './support.js';

/** Returns how to serve conversions and install their CRDs, pointed at them. The webhooks end with the `describe`. */
export function useWebhooks(cluster: Cluster) {
  const started: Webhook[] = [];
  afterAll(() => Promise.all(started.map((webhook) => webhook.close())));
  return async (conversions: ServeOptions['conversions'], crds: object[], options?: Partial<ServeOptions>) => {
    const webhook = await startWebhook(conversions, options);
    started.push(webhook);
    for (const crd of crds) await cluster.installCrd(crd, webhook);
    return webhook;
  };
}

/** Has the apiserver call the guard at this URL for one CRD, in place of any earlier one, and waits until it does. */
export async function registerGuard(
  cluster: Cluster,
  crd: any,
  webhook: Pick<Webhook, 'url' | 'ca' | 'metrics'>,
  stashKeys: string[] = [],
) {
  const { name } = crd.metadata;
  for (const phase of PHASES) {
    const webhooks = webhooksFor(
      name,
      phase,
      { url: guardPathOf(webhook.url, phase), caBundle: btoa(webhook.ca) },
      undefined,
      stashKeys,
    );
    await cluster.request('DELETE', configurationPath(phase, name));
    const { code, text } = await cluster.request('POST', configurationPath(phase), { metadata: { name }, webhooks });
    if (code !== 201) throw new Error(text);
  }
  const { group, names, scope, versions } = crd.spec;
  const apiVersion = `${group}/${versions[0].name}`;
  const path = `/apis/${apiVersion}${scope === 'Cluster' ? '' : '/namespaces/default'}/${names.plural}?dryRun=All`;
  await until(async () => {
    await cluster.request('POST', path, { apiVersion, kind: names.kind, metadata: { name: 'probe' } });
    return (await webhook.metrics()).includes(`group="${group}",kind="${names.kind}",phase="validate"`);
  });
}
