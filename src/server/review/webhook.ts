import type { Prepared } from '../../config/prepare.js';
import { ConversionError, describe } from '../../convert/error.js';
import { Registry } from '../../convert/registry.js';
import type { Decision, Write } from '../../guard/write.js';
import { decodeObject, encodeObject, type RawObject } from '../../wire/object.js';
import { withMetadata } from '../../wire/review.js';
import { failure, SUCCESS } from '../../wire/status.js';
import { WatchedConverter } from '../stuck/converter.js';
import type { Log } from '../telemetry/log.js';
import type { KindLabels, Metrics } from '../telemetry/metrics.js';
import { Reporter } from '../telemetry/reporter.js';
import type { Share } from './budget.js';
import { limitsFrom, type Limits } from './limits.js';
import type { Formats } from './negotiate.js';

/** One HTTP request whose body has arrived. */
export interface Call {
  readonly body: Buffer;
  readonly share: Share;
  /** When its headers arrived, by `performance.now()`. */
  readonly started: number;
  /** Lets other requests run, if they are due. Throws if the caller has stopped waiting. */
  readonly pause: () => Promise<void>;
}

/** Answers reviews, from bytes to bytes. */
export class Webhook {
  readonly registry: Registry;
  readonly reporter: Reporter;
  readonly limits: Limits;
  readonly converter: WatchedConverter;
  /** The CRDs that this webhook does not convert at present, as after `detach`. The guard allows all their writes. */
  readonly unguarded = new Set<string>();
  /** Under `--attach`: answers the admission of a write to a CRD or a Crossplane XRD. */
  admitDefinition: ((write: Write) => Decision) | undefined;

  /** Logs the config's warnings, and throws if a limit is out of range. */
  constructor({ conversions, compiled, warnings }: Prepared, limits: Partial<Limits>, log: Log, metrics: Metrics) {
    for (const { code, where, help, message } of warnings) log.warn({ code, where, help }, message);
    this.registry = new Registry(compiled);
    this.reporter = new Reporter(this.registry, log, metrics);
    this.limits = limitsFrom(limits);
    this.converter = new WatchedConverter(this.registry, conversions.values(), this.limits.stepTimeoutSeconds > 0, log);
  }

  /** The parts of the reply. An object that does not convert gives a `Failure`; a body that is no review throws. */
  async answer({ body, share, started, pause }: Call, formats: Formats): Promise<Uint8Array[]> {
    const request = formats.request.read(body, this.limits.maxDepth);
    const converted: Buffer[] = [];
    let replyBytes = 0;
    let result = SUCCESS;
    let labels: KindLabels | undefined;

    for (const raw of request.objects) {
      await pause();
      const answer = await this.converter.run(() => this.#convert(raw, request.desiredAPIVersion, request.uid));
      labels = answer.labels;
      if (answer.result instanceof ConversionError) {
        result = failure(answer.result);
        break;
      }
      converted.push(answer.result);
      replyBytes += answer.result.length;
      share.hold(Math.floor(replyBytes / 2));
    }
    this.reporter.reviewed(request.objects.length, result === SUCCESS, performance.now() - started, labels);
    return formats.reply.write(request, result, result === SUCCESS ? converted : []);
  }

  #convert(raw: RawObject, version: string, uid: string): { result: Buffer | ConversionError; labels: KindLabels } {
    const object = decodeObject(raw);
    try {
      const outcome = this.converter.convert(object, version, this.limits.stepTimeoutSeconds);
      const converted = withMetadata(outcome.object);
      // An object that is already in the desired version goes back byte for byte.
      const result = converted === object ? raw.bytes : encodeObject(converted, object, raw);
      return { result, labels: this.reporter.converted(outcome, object, version) };
    } catch (error) {
      if (error instanceof ConversionError) return { result: error, labels: this.reporter.failed(error, object, uid) };
      // A bug in crdshift. The route logs it with the code `internal`.
      throw new Error(`cannot convert ${describe(object, version)}`, { cause: error });
    }
  }
}
