import type { KubeClient } from '../../kube/client.js';
import { ApiError, hasStatus } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { pathOf } from './crd.js';
import type { Item } from './objects.js';
import { BUSY_STATUSES } from './outage.js';
import { hasWebhook, storageOf } from './versions.js';

/**
 * Has the webhook convert objects now. A get may come from the apiserver's cache, as it does by default from
 * Kubernetes 1.38. A dry run of an empty patch is always converted, to the storage version and back.
 */
export class WebhookProbe {
  readonly #client: KubeClient;
  readonly #crd: Crd;
  /** The namespaces in which RBAC has denied a dry run. Their other objects are not tried. */
  readonly #denied = new Set<string | undefined>();

  constructor(client: KubeClient, crd: Crd) {
    this.#client = client;
    this.#crd = crd;
  }

  /** Throws if the conversion fails. Gives `undefined` if none is needed, or the dry run is refused for another reason. */
  async roundTrip({ metadata }: Item, version: string): Promise<Item | undefined> {
    const crd = this.#crd;
    if (!hasWebhook(crd) || version === storageOf(crd) || this.#denied.has(metadata.namespace)) return undefined;
    try {
      return await this.#client.patch<Item>(pathOf(crd, version, metadata), 'merge', {}, { query: { dryRun: 'All' } });
    } catch (error) {
      // The caller tries again after these, which say nothing about the object.
      if (!(error instanceof ApiError) || BUSY_STATUSES.includes(error.status.code)) throw error;
      if (hasStatus(error, 500) && error.message.includes('conversion webhook for ')) throw error;
      if (error.code === 'missing-permission') this.#denied.add(metadata.namespace);
      return undefined;
    }
  }
}
