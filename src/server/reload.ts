// Replaces the config of a running server. One that has a mistake is refused, and the last good one serves on.
import type { Attachment, AttachSettings } from '../attach/attach.js';
import type { RunningConfig } from '../attach/rollout.js';
import type { Prepared } from '../config/prepare.js';
import { findMismatches } from '../convert/wiring.js';
import { authoredPartOf } from '../crossplane/fields.js';
import { CrdshiftError, messageOf, throwIfAny } from '../errors.js';
import type { Crd } from '../schema/crd.js';
import { shapesOf } from '../schema/shape.js';
import { useLiveCrd } from './live.js';
import type { Webhook } from './review/webhook.js';
import type { Log } from './telemetry/log.js';
import type { Metrics } from './telemetry/metrics.js';

export interface NewConfig {
  readonly prepared: Prepared;
  /** Under `--attach`. */
  readonly running: RunningConfig | undefined;
}

interface LiveCrd {
  readonly name: string;
  readonly crd: Crd;
}

/** The config that a server runs and, under `--attach`, the live CRDs that it is compiled against. */
export class ServedConfig {
  attachment: Attachment | undefined;
  readonly #webhook: Webhook;
  readonly #attached: readonly string[];
  readonly #log: Log;
  readonly #metrics: Metrics;
  /** By the name of the CRD. `name` is that of its conversion, which differs for Crossplane's claims. */
  readonly #crds = new Map<string, LiveCrd>();
  #conversions: Prepared['conversions'];
  /** A config that does not fit the live CRDs. It may have been saved before its CRD was applied. */
  #waiting: NewConfig | undefined;

  constructor(
    { conversions }: Prepared,
    settings: AttachSettings | undefined,
    webhook: Webhook,
    log: Log,
    metrics: Metrics,
  ) {
    this.#conversions = conversions;
    this.#attached = settings?.crds ?? [];
    this.#webhook = webhook;
    this.#log = log;
    this.#metrics = metrics;
  }

  useCrd(name: string, crd: Crd): void {
    this.#crds.set(crd.metadata.name, { name, crd });
    this.#compile({ name, crd });
    const waiting = this.#waiting;
    if (waiting) void this.reload(Promise.resolve(waiting));
  }

  /** Logs what came of it, and never rejects. */
  async reload(loading: Promise<NewConfig>): Promise<void> {
    this.#waiting = undefined;
    try {
      await this.#replace(await loading);
    } catch (error) {
      const { code = 'internal', where, help } = error instanceof CrdshiftError ? error : {};
      this.#log.error({ code, where, help }, `keeping the last good config: ${messageOf(error)}`);
    }
  }

  async #replace(config: NewConfig): Promise<void> {
    const { conversions, compiled, warnings } = config.prepared;
    const missing = this.#attached.find((name) => !conversions.has(name));
    if (missing) {
      const help = 'put it back, or detach that CRD and restart';
      throw new CrdshiftError('invalid-wiring', `the new one has no conversion for ${missing}, which is attached`, {
        help,
      });
    }
    const mistakes = [...this.#crds.values()].flatMap(
      ({ name, crd }) => findMismatches(conversions.get(name)!, shapesOf(authoredPartOf(crd))).mistakes,
    );
    if (mistakes.length) this.#waiting = config;
    throwIfAny(mistakes);

    const added = [...conversions.keys()].filter((name) => config.running && !this.#conversions.has(name));
    this.#conversions = conversions;
    this.#webhook.converter.useConversions(conversions.values());
    this.#webhook.registry.replaceAll(compiled);
    for (const crd of this.#crds.values()) this.#compile(crd);
    if (config.running) await this.attachment?.useConfig(config.running);

    for (const { code, where, help, message } of warnings) this.#log.warn({ code, where, help }, message);
    for (const crd of added) this.#log.warn({ crd }, 'restart to attach this CRD');
    this.#log.info({ crds: [...conversions.keys()] }, 'reloaded the config');
  }

  #compile({ name, crd }: LiveCrd): void {
    const conversion = this.#conversions.get(name);
    if (conversion) useLiveCrd(conversion, crd, this.#webhook.registry, this.#log, this.#metrics);
  }
}
