import { messageOf } from '../errors.js';
import type { KubeClient } from '../kube/client.js';
import { definitionPath } from '../kube/names.js';
import { hasStatus } from '../kube/status.js';
import type { Crd } from '../schema/crd.js';
import type { AttachHost } from './host.js';
import type { PlannedChange } from './rollout.js';
import { patchFor, ownershipConflict, type CrdChange, type Target } from './target.js';

const TIMEOUT = 15_000;
/** The kubelet kills a pod that takes too long to exit. */
const TIMEOUT_AT_EXIT = 2000;

/** Makes the writes to CRDs, and logs what they did. */
export class CrdWriter {
  readonly #client: KubeClient;
  readonly #target: Target;
  readonly #host: AttachHost;

  constructor(client: KubeClient, target: Target, host: AttachHost) {
    this.#client = client;
    this.#target = target;
    this.#host = host;
  }

  /** `outdated` means that someone else has changed or deleted the CRD since it was read. The watch will tell how. */
  async write(crd: Crd, change: PlannedChange | undefined, signal: AbortSignal): Promise<'done' | 'outdated'> {
    if (!change?.caBundle && !change?.annotations) return 'done';
    const patch = patchFor(crd, this.#target, change);
    try {
      await this.#client.patch(definitionPath(crd), 'merge', patch, { timeout: TIMEOUT, signal });
    } catch (error) {
      if (hasStatus(error, 404, 409)) return 'outdated';
      throw error;
    }
    if (change.caBundle) this.#logNewBundle(crd, change);
    return 'done';
  }

  /** Reads the CRD afresh, since its watch has ended. Never throws. */
  async writeBeforeExit(lastSeen: Crd, plan: (crd: Crd) => CrdChange | undefined): Promise<void> {
    const { name, ownerReferences = [] } = lastSeen.metadata;
    const signal = AbortSignal.timeout(TIMEOUT_AT_EXIT);
    try {
      let outcome = 'outdated';
      while (outcome === 'outdated') {
        const holder = await this.#client.get<Crd>(definitionPath(lastSeen), { signal });
        const crd = { ...holder, metadata: { ...holder.metadata, ownerReferences } };
        outcome = await this.write(crd, plan(crd), signal);
      }
    } catch (error) {
      this.#host.log.info({ crd: name }, `left the CRD's record of configs as it was: ${messageOf(error)}`);
    }
  }

  #logNewBundle(before: Crd, { replaces, undone }: PlannedChange): void {
    const { log } = this.#host;
    const { name } = before.metadata;
    if (undone) {
      this.#host.countUndoing(before);
      const help =
        'have that writer keep spec.conversion: until each repair, writes in other versions fail or lose fields';
      log.warn({ crd: name, by: undone.by, count: undone.count, help }, 'put back a stanza that had been undone');
    } else if (replaces) {
      this.#host.countRefill(before);
      log.info(
        { crd: name, replaces },
        "refilled the apiserver's watch cache, since another config has served and gone",
      );
    } else if (before.spec.conversion?.strategy !== 'Webhook' && before.spec.versions.length > 1) {
      const help = 'declare strategy Webhook in the manifest: under None, a write in another version loses fields';
      log.warn({ crd: name, help }, 'attached a CRD whose conversion strategy was None');
    } else if (ownershipConflict(before, this.#target)) {
      log.info({ crd: name }, 'took the CRD over');
    } else {
      log.info({ crd: name }, "updated the CRD's conversion settings");
    }
  }
}
