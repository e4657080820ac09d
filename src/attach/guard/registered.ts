import { realCrdsOf, type HeldCrd } from '../../crossplane/xrd.js';
import { guardPathOf, PHASES, webhooksFor, type Phase } from '../../guard/webhooks.js';
import { equal, type JsonObject } from '../../json/value.js';
import { stanzaWebhookFor, xrdWebhookFor } from '../../kube/definition-webhooks.js';
import { canRunGuard, FIRST_RELEASE, registeredNameOf, UNPROTECTED } from '../../kube/guard.js';
import { FIELD_MANAGER, MANAGED_BY_LABEL } from '../../kube/names.js';
import type { ApiError } from '../../kube/status.js';
import { isGuardedBy, ownershipConflict } from '../target.js';
import { FollowedConfiguration, type GuardContext, type GuardKeeper, type Trust } from './configuration.js';

/** How often to ask again whether a cluster that is too old has been upgraded, in milliseconds. */
const RECHECK_RELEASE = 300_000;
const TIMEOUT = 15_000;

/** With `--url`: registers two configurations for each CRD that this server converts, and removes those it has ceased to. */
export class RegisteredGuard implements GuardKeeper {
  readonly #url: string;
  readonly #isOn: boolean;
  readonly #context: GuardContext;
  readonly #configurations: readonly { readonly crdName: string; readonly configuration: FollowedConfiguration }[];
  #release: { readonly isSupported: boolean; readonly checkedAt: number } | undefined;

  constructor(url: string, crds: readonly string[], isOn: boolean, context: GuardContext) {
    this.#url = url;
    this.#isOn = isOn;
    this.#context = context;
    const help = `allow get, list, watch, create, patch and delete on it, or pass --no-guard. Without the guard, ${UNPROTECTED}`;
    const warn = ({ where, message }: ApiError): void => {
      if (isOn) context.log.warn({ where, help }, `cannot register the guard: ${message}`);
    };
    this.#configurations = crds.flatMap((crdName) =>
      PHASES.map((phase) => ({
        crdName,
        configuration: new FollowedConfiguration(phase, registeredNameOf(crdName), context, warn),
      })),
    );
  }

  async reconcile(crds: ReadonlyMap<string, HeldCrd | undefined>): Promise<Trust[]> {
    if (this.#isOn) await this.#checkRelease().catch(this.#context.report);
    if (this.#isOn && !this.#release) return ['unwritable'];
    const known = this.#configurations.filter(({ crdName }) => crds.has(crdName));
    return Promise.all(known.map(({ crdName, configuration }) => this.#keep(configuration, crds.get(crdName))));
  }

  async #checkRelease(): Promise<void> {
    const { client, signal, log } = this.#context;
    const before = this.#release;
    if (before && (before.isSupported || performance.now() - before.checkedAt < RECHECK_RELEASE)) return;
    const isSupported = await canRunGuard(client, { timeout: TIMEOUT, signal });
    this.#release = { isSupported, checkedAt: performance.now() };
    if (!isSupported && !before)
      log.warn({}, `the guard needs Kubernetes ${FIRST_RELEASE}. Without it, ${UNPROTECTED}`);
  }

  async #keep(configuration: FollowedConfiguration, crd: HeldCrd | undefined): Promise<Trust> {
    const { phase, state, current } = configuration;
    if (state !== 'known') return state === 'unknown' ? 'pending' : 'trusted';
    const url = guardPathOf(this.#url, phase);
    const own = current?.webhooks?.filter(({ clientConfig }) => clientConfig.url === url) ?? [];

    const target = { url: this.#url };
    const isOurCrd = crd !== undefined && isGuardedBy(crd, target);
    // A detached XRD keeps its own webhook, since a package may bring a retired version back.
    const keepsXrdWebhook =
      phase === 'mutate' && crd?.generated && !ownershipConflict(crd, target) && (!current || own.length > 0);
    if (!(isOurCrd || keepsXrdWebhook) || !this.#release?.isSupported) {
      // One that names another URL is left to the server that has taken the CRD over.
      if (isOurCrd || own.length > 0) await configuration.remove();
      return 'trusted';
    }
    // The garbage collector would delete it again.
    if (!current && crd.metadata.deletionTimestamp) return 'trusted';

    const realCrds = realCrdsOf(crd);
    const { name, uid } = realCrds[0]!.metadata;
    const clientConfig = { url, caBundle: configuration.bundleFor(own) };
    const xrdName = crd.generated && name;
    const stashKey = this.#context.stashKeys.get(crd.metadata.name);
    const stashKeys = stashKey ? [stashKey] : [];
    const guardedNames = isOurCrd ? realCrds.map(({ metadata }) => metadata.name) : [];
    // The configuration goes when its CRD is deleted or detached, so it needs no webhook for a new stanza.
    const forDefinitions = [
      ...(isOurCrd ? [stanzaWebhookFor(guardedNames, clientConfig)] : []),
      ...(xrdName ? [xrdWebhookFor(xrdName, clientConfig)] : []),
    ];
    const webhooks = [
      ...guardedNames.flatMap((crdName) => webhooksFor(crdName, phase, clientConfig, xrdName, stashKeys)),
      ...(phase === 'mutate' ? forDefinitions : []),
    ].map((webhook) => asStored(webhook, phase));
    const isOwned = current?.metadata.ownerReferences?.some((owner) => owner.uid === uid);
    if (isOwned && equal(current?.webhooks, webhooks)) return 'trusted';

    const owner = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', name, uid };
    const metadata = { labels: { [MANAGED_BY_LABEL]: FIELD_MANAGER }, ownerReferences: [owner] };
    return configuration.write({ metadata, webhooks }, own);
  }
}

/** A webhook with the apiserver's defaults, so that it can be compared with a stored one. */
function asStored(webhook: JsonObject, phase: Phase): JsonObject {
  const defaults = { namespaceSelector: {}, objectSelector: {} };
  return { ...defaults, ...(phase === 'mutate' && { reinvocationPolicy: 'Never' }), ...webhook };
}
