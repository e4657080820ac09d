import { guardPathOf, PHASES, strictWebhookNameOf, type Phase } from '../../guard/webhooks.js';
import type { KubeClient } from '../../kube/client.js';
import {
  canRunGuard,
  configurationPath,
  FIRST_RELEASE,
  registeredNameOf,
  UNPROTECTED,
  type AdmissionWebhook,
  type WebhookConfiguration,
} from '../../kube/guard.js';
import { isBundleWrittenByCrdshift } from '../../kube/names.js';
import { ApiError, hasStatus } from '../../kube/status.js';
import { RemainderAnnotations } from '../../remainder/annotations.js';
import type { Crd } from '../../schema/crd.js';
import { commandToDelete } from '../detach/guard.js';
import { pathOf } from '../job/crd.js';
import type { Item } from '../job/objects.js';
import { hasWebhook } from '../job/versions.js';
import { finding, type DoctorFinding } from './finding.js';

/** One admission webhook of the cluster, and the configuration that has it. */
interface Registration {
  readonly configuration: string;
  readonly phase: Phase;
  readonly webhook: AdmissionWebhook;
}

/** What the listing of a CRD's objects has shown. */
export interface ObjectsSeen {
  readonly hasEntries: boolean;
  /** An object that is not being deleted, and a version that it was listed through. */
  readonly sample: { readonly item: Item; readonly version: string } | undefined;
}

/** Checks the guard of each CRD. The cluster's webhook configurations are read once. */
export class GuardCheck {
  readonly #client: KubeClient;
  #registrations: Promise<Registration[] | ApiError> | undefined;

  constructor(client: KubeClient) {
    this.#client = client;
  }

  async *diagnose(crd: Crd, { hasEntries, sample }: ObjectsSeen): AsyncGenerator<DoctorFinding> {
    const needsGuard =
      hasWebhook(crd) && crd.spec.versions.length > 1 && (hasEntries || isBundleWrittenByCrdshift(crd));
    const all = await (this.#registrations ??= this.#list());
    if (all instanceof ApiError) {
      const message = `the guard could not be checked: ${all.message}`;
      if (needsGuard) yield finding('note', 'not-checked', message, 'grant that, and run this again');
      return;
    }

    const guards = all.filter((each) => isGuardOf(crd, each));
    const fitting = guards.filter((each) => callsConverterOf(crd, each));
    const stale = guards.filter((each) => !fitting.includes(each));
    for (const name of new Set(stale.map(({ configuration }) => configuration))) yield staleFinding(crd, name);

    const isGuarded = PHASES.every((phase) => fitting.some((each) => each.phase === phase));
    if (needsGuard && !isGuarded) {
      const help = (await canRunGuard(this.#client))
        ? 'in the chart, set guard.enabled=true; otherwise see "The guard" in docs/deploying.md'
        : `upgrade the cluster: the guard needs Kubernetes ${FIRST_RELEASE}`;
      yield finding('note', 'unguarded', `the CRD has no guard, so ${UNPROTECTED}`, help);
    }
    const failure = guards.length > 0 && sample && (await this.#callGuard(crd, sample.item, sample.version));
    if (failure) {
      const message = `writes that change crdshift's annotations fail, and the others go unchecked: ${failure}`;
      const help = "check that the webhook runs, and that no firewall keeps the apiserver from the guard's port";
      yield finding('error', 'guard-unreachable', message, help);
    }
  }

  async #list(): Promise<Registration[] | ApiError> {
    const registrations: Registration[] = [];
    try {
      for (const phase of PHASES) {
        for await (const { metadata, webhooks } of this.#client.list<WebhookConfiguration>(configurationPath(phase))) {
          for (const webhook of webhooks ?? []) registrations.push({ configuration: metadata.name, phase, webhook });
        }
      }
    } catch (error) {
      if (hasStatus(error, 403)) return error;
      throw error;
    }
    return registrations;
  }

  /** Adds an entry in a dry run, for which the apiserver must call the strict webhooks. Returns why it could not. */
  async #callGuard(crd: Crd, { metadata }: Item, version: string): Promise<string | undefined> {
    const key = `${RemainderAnnotations.of(crd).prefix(version)}doctor`;
    const patch = { metadata: { annotations: { [key]: '{}' } } };
    // The guard is not called for crdshift's own field manager.
    const query = { dryRun: 'All', fieldManager: 'doctor' };
    try {
      await this.#client.patch(pathOf(crd, version, metadata), 'merge', patch, { query });
      return undefined;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const isFailedCall = error.message.includes(`failed calling webhook "${strictWebhookNameOf(crd.metadata.name)}"`);
      return isFailedCall ? error.message : undefined;
    }
  }
}

function isGuardOf(crd: Crd, { phase, webhook: { name, clientConfig } }: Registration): boolean {
  const path = clientConfig.url ?? clientConfig.service?.path ?? '';
  return name === strictWebhookNameOf(crd.metadata.name) && path.endsWith(guardPathOf('', phase));
}

function callsConverterOf(crd: Crd, { phase, webhook: { clientConfig } }: Registration): boolean {
  const { url, service } = crd.spec.conversion?.webhook?.clientConfig ?? {};
  if (url) return clientConfig.url === guardPathOf(url, phase);
  if (!service) return false;
  return clientConfig.service?.namespace === service.namespace && clientConfig.service.name === service.name;
}

function staleFinding(crd: Crd, configuration: string): DoctorFinding {
  const message = `the webhook configuration ${configuration} sends writes to a server that does not convert this CRD`;
  if (configuration === registeredNameOf(crd.metadata.name)) {
    return finding('warning', 'stale-guard', message, `run \`${commandToDelete(configuration)}\``);
  }
  // This is the usual state between `detach` and `helm uninstall`. The release's pods allow every write meanwhile.
  return finding('note', 'stale-guard', message, 'take the CRD out of the `crds` of that release, or uninstall it');
}
