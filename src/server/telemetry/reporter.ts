import { describe, splitApiVersion, type ConversionError } from '../../convert/error.js';
import type { CompiledConversion, Outcome } from '../../convert/compiled.js';
import type { Registry } from '../../convert/registry.js';
import { CrdshiftError } from '../../errors.js';
import { MAX_ANNOTATION_BYTES } from '../../schema/metadata.js';
import type { Json } from '../../json/value.js';
import type { ReviewRequest } from '../../wire/review.js';
import type { Status } from '../../wire/status.js';
import type { Log } from './log.js';
import { labelsOf, type KindLabels, type Metrics } from './metrics.js';
import { redact } from './redact.js';
import { Throttle } from './throttle.js';

/** The label for a kind or version that only a request names. */
const UNKNOWN = 'unknown';
const UNKNOWN_KIND: KindLabels = { group: UNKNOWN, kind: UNKNOWN };

/** Tells the log and the metrics what happens. Names and fields are logged, values never. */
export class Reporter {
  readonly #registry: Registry;
  readonly #log: Log;
  readonly #metrics: Metrics;
  readonly #throttle: Throttle;

  constructor(registry: Registry, log: Log, metrics: Metrics) {
    this.#registry = registry;
    this.#log = log;
    this.#metrics = metrics;
    this.#throttle = new Throttle(log);
  }

  converted(outcome: Outcome & { readonly kind: CompiledConversion }, object: Json, version: string): KindLabels {
    const { hopResults, broken, remainderBytes } = outcome;
    const { group, kind } = labelsOf(outcome.kind.crd);
    const to = splitApiVersion(version)[1];
    const warn = (code: string, fields: object, message: string): void => {
      const subject = describe(object, version);
      if (this.#throttle.admits(code + subject)) this.#log.warn({ code, ...fields }, `${subject}: ${message}`);
    };

    this.#metrics.objects.inc({ group, kind, from: hopResults[0]?.hop.from.name ?? to, to, result: 'success' });
    if (broken.length > 0) {
      this.#metrics.violations.inc({ group, kind, version: to }, broken.length);
      const { field, message } = broken[0]!;
      warn('broken-constraint', { field, violations: broken.length }, `${field}: ${message}`);
    }
    for (const { hop, dropped, unknownFields } of hopResults) {
      if (dropped > 0) this.#metrics.droppedEntries.inc({ group, kind, version: hop.to.name }, dropped);
      if (unknownFields.length === 0) continue;
      const message = `the schema of ${hop.from.name} lacks ${unknownFields[0]}; is the webhook's copy of the CRD old?`;
      warn('unknown-field', { field: unknownFields[0], fields: unknownFields.length }, message);
    }
    if (remainderBytes > 0) this.#metrics.remainderBytes.observe({ group, kind }, remainderBytes);
    if (remainderBytes >= MAX_ANNOTATION_BYTES / 2) {
      const message = `the remainder takes ${remainderBytes} of the ${MAX_ANNOTATION_BYTES} bytes that annotations may`;
      warn('remainder-too-large', { bytes: remainderBytes }, message);
    }
    return { group, kind };
  }

  failed(error: ConversionError, object: Json, review: string): KindLabels {
    const { code, field, step, reason } = error;
    const known = this.#registry.find(error.object.group, error.object.kind);
    const { group, kind } = known ? labelsOf(known.crd) : UNKNOWN_KIND;
    const label = (version: string): string => (known?.knows(version) ? version : UNKNOWN);
    this.#metrics.objects.inc({ group, kind, from: label(error.from), to: label(error.to), result: 'failure' });

    if (this.#throttle.admits(code + describe(object, error.to))) {
      const cause = code === 'step-failed' ? redact(reason, object) : reason;
      const message = error.message.replace(`: ${reason} [`, () => `: ${cause} [`);
      this.#log.error({ code, field: field || undefined, step, review: review.slice(0, 100) }, message);
    }
    return { group, kind };
  }

  reviewed(
    { objects }: ReviewRequest<unknown>,
    { group, kind } = UNKNOWN_KIND,
    { status }: Status,
    milliseconds: number,
  ): void {
    const result = status === 'Success' ? 'success' : 'failure';
    this.#metrics.reviews.inc({ group, kind, result });
    this.#metrics.duration.observe({ group, kind }, milliseconds / 1000);
    this.#log.debug({ kind, objects: objects.length, result, milliseconds }, 'answered a review');
  }

  /** A request was not taken up. Anything but a CrdshiftError is a bug. */
  rejected(error: unknown): void {
    const code = error instanceof CrdshiftError ? error.code : 'internal';
    this.#metrics.refused.inc({ reason: code });
    if (!this.#throttle.admits(code)) return;
    if (error instanceof CrdshiftError)
      this.#log.warn({ code, help: error.help }, `refused a request: ${error.message}`);
    else this.#log.error({ code, err: error }, 'crdshift failed on a request');
  }
}
