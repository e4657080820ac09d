import { CrdshiftError } from '../../errors.js';
import { countsAsEntry, PHASES, strictWebhookNameOf } from '../../guard/webhooks.js';
import { FIRST_RELEASE, installedNameOf, UNPROTECTED, type AdmissionWebhook } from '../../kube/guard.js';
import type { ServiceTarget } from '../target.js';
import { FollowedConfiguration, type GuardContext, type GuardKeeper, type Trust } from './configuration.js';

/** With `--service`: keeps the caBundle of the two configurations that the chart has made, and changes nothing else. */
export class InstalledGuard implements GuardKeeper {
  readonly #service: ServiceTarget;
  readonly #context: GuardContext;
  readonly #configurations: readonly FollowedConfiguration[];
  /** Those that the log has called missing, and that have not been seen since. */
  readonly #missing = new Set<FollowedConfiguration>();

  constructor(service: ServiceTarget, context: GuardContext, name: string = installedNameOf(service)) {
    this.#service = service;
    this.#context = context;
    const help = `allow get, list, watch and patch on it, or pass --no-guard. Without the guard, ${UNPROTECTED}`;
    this.#configurations = PHASES.map(
      (phase) =>
        new FollowedConfiguration(phase, name, context, ({ where, message }) =>
          context.log.warn({ where, help }, `cannot keep the guard's caBundle: ${message}`),
        ),
    );
  }

  reconcile(): Promise<Trust[]> {
    return Promise.all(this.#configurations.map((configuration) => this.#fill(configuration)));
  }

  async #fill(configuration: FollowedConfiguration): Promise<Trust> {
    const { state, current } = configuration;
    if (state === 'unknown') return 'pending';
    if (!current) {
      if (state === 'known') this.#warnOfMissing(configuration);
      return 'trusted';
    }
    this.#missing.delete(configuration);

    const { webhooks = [] } = current;
    const own = webhooks.filter((webhook) => this.#isOwn(webhook));
    const uncovered = this.#findUncoveredStash(own);
    if (uncovered) {
      this.#context.report(uncovered.within(configuration.where));
      return 'pending';
    }
    const caBundle = configuration.bundleFor(own);
    if (own.every(({ clientConfig }) => clientConfig.caBundle === caBundle)) return 'trusted';
    const filled = webhooks.map((webhook) =>
      own.includes(webhook) ? { ...webhook, clientConfig: { ...webhook.clientConfig, caBundle } } : webhook,
    );
    return configuration.write({ webhooks: filled }, own);
  }

  /** The chart cannot read the config. If the guard is not called for a stash, writers could drop or forge it. */
  #findUncoveredStash(webhooks: readonly AdmissionWebhook[]): CrdshiftError | undefined {
    for (const [crdName, key] of this.#context.stashKeys) {
      const strict = webhooks.find(({ name }) => name === strictWebhookNameOf(crdName));
      if (!key || !strict || countsAsEntry(strict, key)) continue;
      const help = `add it to the chart's guard.adoptedAnnotations; until then this replica is not ready`;
      return new CrdshiftError('attach-refused', `the config adopts ${key}, which the guard does not cover`, { help });
    }
    return undefined;
  }

  #isOwn({ clientConfig: { service } }: AdmissionWebhook): boolean {
    return service?.namespace === this.#service.namespace && service.name === this.#service.name;
  }

  #warnOfMissing(configuration: FollowedConfiguration): void {
    if (this.#missing.has(configuration)) return;
    this.#missing.add(configuration);
    const help = `the chart makes it from Kubernetes ${FIRST_RELEASE}. Without it, ${UNPROTECTED}`;
    this.#context.log.warn({ where: configuration.where, help }, "the guard's configuration does not exist");
  }
}
