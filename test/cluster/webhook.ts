import { afterAll } from 'vitest';
import type { ServeOptions } from '../../src/server/index.js';
import { startWebhook, type Webhook } from '../support/server.js';
import type { Cluster } from './support.js';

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
