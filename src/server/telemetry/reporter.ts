import type { Phase } from '../../guard/webhooks.js';
import type { Decision } from '../../guard/write.js';
import type { Crd } from '../../schema/crd.js';
import { identityOf } from '../../steps/body.js';
import { printable } from '../../text/wording.js';
import { describe, splitApiVersion, type ConversionError } from '../../convert/error.js';
import type { Outcome } from '../../convert/compiled.js';
import type { Registry } from '../../convert/registry.js';
import { CrdshiftError, messageOf } from '../../errors.js';
import { MAX_ANNOTATION_BYTES } from '../../schema/metadata.js';
import type { Json } from '../../json/value.js';
import type { Log } from './log.js';
import { labelsOf, type KindLabels, type Metrics } from './metrics.js';
import { redact } from '../../json/redact.js';
import { Throttle } from './throttle.js';

/** The label for a kind or version that the config does not know, so that requests cannot add time series. */
const UNKNOWN = 'unknown';
const UNKNOWN_KIND: KindLabels = { group: UNKNOWN, kind: UNKNOWN };

/** Logs and counts what happens to requests. Names and field paths are logged, and values never are. */
export class Reporter {
  readonly #registry: Registry;
  readonly #log: Log;
  readonly #metrics: Metrics;
  readonly #throttle: Throttle;
  /** Attaching retries every second, so one line a minute for each fault is enough. */
  readonly #attachThrottle: Throttle;

  constructor(registry: Registry, log: Log, metrics: Metrics) {
    this.#registry = registry;
    this.#log = log;
    this.#metrics = metrics;
    this.#throttle = new Throttle(log);
    this.#attachThrottle = new Throttle(log, 1);
  }

  converted(outcome: Outcome, object: Json, version: string): KindLabels {
    const { hopResults, broken, remainderBytes } = outcome;
    const { group, kind } = labelsOf(outcome.compiled.crd);
    const to = splitApiVersion(version)[1];
    const warn = (code: string, fields: object, message: string): void => {
      const subject = describe(object, version);
      if (this.#throttle.admits('warn', code + subject)) this.#log.warn({ code, ...fields }, `${subject}: ${message}`);
    };

    this.#metrics.objects.inc({ group, kind, from: hopResults[0]?.hop.from.name ?? to, to, result: 'success' });
    if (broken[0]) {
      this.#metrics.violations.inc({ group, kind, version: to }, broken.length);
      const { field, message } = broken[0];
      warn('broken-constraint', { field, violations: broken.length }, `${field}: ${message}`);
    }
    for (const { hop, restored, unknownFields } of hopResults) {
      if (restored?.dropped) this.#metrics.droppedEntries.inc({ group, kind, version: hop.to.name }, restored.dropped);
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

    if (this.#throttle.admits('error', code + describe(object, error.to))) {
      const cause = code === 'step-failed' ? redact(reason, object) : reason;
      const message = error.message.replace(`: ${reason} [`, () => `: ${cause} [`);
      this.#log.error({ code, field: field || undefined, step, review: review.slice(0, 100) }, message);
    }
    return { group, kind };
  }

  reviewed(objects: number, succeeded: boolean, milliseconds: number, { group, kind } = UNKNOWN_KIND): void {
    const result = succeeded ? 'success' : 'failure';
    this.#metrics.reviews.inc({ group, kind, result });
    this.#metrics.duration.observe({ group, kind }, milliseconds / 1000);
    this.#log.debug({ kind, objects, result, milliseconds }, 'answered a review');
  }

  admitted({ crd, phase, object, decision, milliseconds }: Admission): void {
    const labels = labelsOf(crd);
    const result = resultOf(decision);
    this.#metrics.admissions.inc({ ...labels, phase, result });
    this.#metrics.admissionDuration.observe(labels, milliseconds / 1000);
    this.#log.debug({ kind: labels.kind, phase, result, milliseconds }, 'judged a write');
    if (!decision.denial) return;

    const { code, field } = decision.denial;
    const { namespace, name = '(unnamed)' } = identityOf(object);
    const subject = printable(`${labels.kind} ${namespace ? `${namespace}/` : ''}${name}`).slice(0, 600);
    if (this.#throttle.admits('warn', code + subject)) {
      this.#log.warn({ code, field: field.slice(0, 500) || undefined }, `${subject}: the guard refused a write`);
    }
  }

  /** A request got an HTTP error and no review. Anything but a CrdshiftError is a bug in crdshift. */
  rejected(error: unknown): void {
    if (error instanceof CrdshiftError) {
      const { code, help, message } = error;
      this.#metrics.refused.inc({ reason: code });
      if (this.#throttle.admits('warn', code)) this.#log.warn({ code, help }, `refused a request: ${message}`);
      return;
    }
    this.#metrics.refused.inc({ reason: 'internal' });
    if (this.#throttle.admits('error', 'internal')) {
      this.#log.error({ code: 'internal', err: error }, 'a bug in crdshift failed a request; please report it');
    }
  }

  attachFailed(error: unknown): void {
    const { code, where, help } = error instanceof CrdshiftError ? error : ({} as Partial<CrdshiftError>);
    const message = `cannot attach: ${messageOf(error)}`;
    if (this.#attachThrottle.admits('error', `${where} ${message}`)) this.#log.error({ code, where, help }, message);
  }
}

/** One write that the guard has judged. */
interface Admission {
  readonly crd: Crd;
  readonly phase: Phase;
  readonly object: Json;
  readonly decision: Decision;
  readonly milliseconds: number;
}

function resultOf({ denial, deleted, metadata, warnings = [] }: Decision): string {
  if (denial) return 'refused';
  if (metadata || deleted) return 'patched';
  return warnings.length > 0 ? 'warned' : 'allowed';
}
