import type { HeldCrd } from '../../crossplane/xrd.js';
import type { Phase } from '../../guard/webhooks.js';
import type { KubeClient, RequestOptions } from '../../kube/client.js';
import {
  ADMISSION_GROUP,
  CONFIGURATION_KINDS,
  configurationPath,
  deleteConfiguration,
  type AdmissionWebhook,
  type WebhookConfiguration,
} from '../../kube/guard.js';
import { ApiError, hasStatus } from '../../kube/status.js';
import { bundleOf, certificatesIn, trustsAll } from '../ca-bundle.js';
import type { Follow } from '../follow.js';
import type { AttachLog } from '../host.js';
import type { Rotation } from '../rotation.js';

const TIMEOUT = 15_000;

/**
 * How a configuration stands to the newest certificate. `pending` holds back readiness and a change of certificate.
 * `unwritable` holds back only the change, since the configuration may still trust the old certificate.
 */
export type Trust = 'trusted' | 'pending' | 'unwritable';

/** Keeps the guard's configurations right. */
export interface GuardKeeper {
  /** `crds` is as the attach loop has them: a key is missing until its watch has answered. Never throws. */
  reconcile(crds: ReadonlyMap<string, HeldCrd | undefined>): Promise<Trust[]>;
}

export interface GuardContext {
  /** By CRD, the annotation that its conversion adopts. */
  readonly stashKeys: ReadonlyMap<string, string | undefined>;
  readonly client: KubeClient;
  readonly rotation: Rotation;
  readonly log: AttachLog;
  readonly signal: AbortSignal;
  readonly report: (error: unknown) => void;
  readonly follow: Follow;
}

export interface Content {
  readonly metadata?: object;
  readonly webhooks: readonly object[];
}

/** Watches one webhook configuration, and writes to it. */
export class FollowedConfiguration {
  readonly phase: Phase;
  /** Its kind and name, for the log. */
  readonly where: string;
  state: 'unknown' | 'known' | 'unreadable' = 'unknown';
  /** Undefined unless it is known to exist. */
  current: WebhookConfiguration | undefined;
  readonly #name: string;
  readonly #path: string;
  readonly #context: GuardContext;

  /** `onUnreadable` is called once each time that the right to read it is found missing. */
  constructor(phase: Phase, name: string, context: GuardContext, onUnreadable: (error: ApiError) => void) {
    this.phase = phase;
    this.where = `${CONFIGURATION_KINDS[phase]} ${name}`;
    this.#name = name;
    this.#path = configurationPath(phase, name);
    this.#context = context;
    const onChange = (configuration: WebhookConfiguration | undefined): void => {
      context.rotation.noteBundles(bundlesOf(this.current?.webhooks), bundlesOf(configuration?.webhooks));
      this.state = 'known';
      this.current = configuration;
    };
    const onError = (error: unknown): void => {
      if (!(error instanceof ApiError && [403, 404].includes(error.status.code))) return context.report(error);
      if (this.state !== 'unreadable') onUnreadable(error);
      this.state = 'unreadable';
      this.current = undefined;
    };
    context.follow(configurationPath(phase), name, onChange, onError);
  }

  /** The caBundle that all these webhooks should have. It is the one that they have, if that will do. */
  bundleFor(webhooks: readonly AdmissionWebhook[]): string {
    const bundles = bundlesOf(webhooks);
    const { authorities, dropsOthers } = this.#context.rotation.authoritiesFor(bundles.flatMap(certificatesIn));
    const sufficient = dropsOthers ? undefined : bundles.find((bundle) => trustsAll(bundle, authorities));
    return sufficient ?? bundleOf(authorities);
  }

  /** Creates or changes the configuration. `before` are the webhooks of it that call this server now. */
  async write(content: Content, before: readonly AdmissionWebhook[]): Promise<Trust> {
    const { rotation, log } = this.#context;
    const isTrusted = bundlesOf(before).every((bundle) => trustsAll(bundle, rotation.newest?.authorities ?? []));
    const { current } = this;
    const outcome = await this.#attempt(() => (current ? this.#patch(current, content) : this.#create(content)));
    if (outcome === 'done') log.info({ where: this.where }, current ? 'updated the guard' : 'registered the guard');
    if (outcome === 'failed') return isTrusted ? 'trusted' : 'unwritable';
    // A write counts once the watch has reported it.
    return isTrusted && before.length > 0 ? 'trusted' : 'pending';
  }

  /** Deletes the configuration, unless it has changed since it was seen. */
  async remove(): Promise<void> {
    if (!this.current) return;
    const { client, log } = this.#context;
    const body = { preconditions: { resourceVersion: this.current.metadata.resourceVersion } };
    await this.#attempt(async () => {
      const existed = await deleteConfiguration(client, this.#path, { ...this.#options, body });
      if (existed) log.info({ where: this.where }, 'removed the guard');
    });
  }

  get #options(): RequestOptions {
    return { timeout: TIMEOUT, signal: this.#context.signal };
  }

  /** Uses server-side apply, because RBAC can limit that to one name, unlike a POST. */
  #create({ metadata, webhooks }: Content): Promise<unknown> {
    const head = { apiVersion: `${ADMISSION_GROUP}/v1`, kind: CONFIGURATION_KINDS[this.phase] };
    const object = { ...head, metadata: { ...metadata, name: this.#name }, webhooks };
    return this.#context.client.patch(this.#path, 'apply', object, this.#options);
  }

  #patch({ metadata: { resourceVersion } }: WebhookConfiguration, { metadata, webhooks }: Content): Promise<unknown> {
    const patch = { metadata: { ...metadata, resourceVersion }, webhooks };
    return this.#context.client.patch(this.#path, 'merge', patch, this.#options);
  }

  /** `outdated` means that someone else has changed or deleted it since it was seen. The watch will tell how. */
  async #attempt(request: () => Promise<unknown>): Promise<'done' | 'outdated' | 'failed'> {
    try {
      await request();
      return 'done';
    } catch (error) {
      if (hasStatus(error, 404, 409)) return 'outdated';
      this.#context.report(error);
      return 'failed';
    }
  }
}

/** The different caBundles of these webhooks. */
function bundlesOf(webhooks: readonly AdmissionWebhook[] = []): string[] {
  return [...new Set(webhooks.map(({ clientConfig }) => clientConfig.caBundle ?? ''))];
}
