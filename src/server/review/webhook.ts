import { ConversionError } from '../../convert/error.js';
import type { Registry } from '../../convert/registry.js';
import type { Json } from '../../json/value.js';
import type { Task } from '../../wire/format.js';
import { decodeObject, encodeObject } from '../../wire/object.js';
import { lengthOf, Output } from '../../wire/output.js';
import { withMetadata } from '../../wire/review.js';
import { failure, SUCCESS } from '../../wire/status.js';
import type { Limits } from './limits.js';
import type { KindLabels } from '../telemetry/metrics.js';
import type { Formats } from './negotiate.js';
import type { Reporter } from '../telemetry/reporter.js';

/** Answers reviews, from bytes to bytes. */
export class Webhook {
  readonly registry: Registry;
  readonly reporter: Reporter;
  readonly limits: Limits;
  /** What is being converted at this moment, for the watchdog. */
  current: { readonly object: Json; readonly version: string; readonly since: number } | undefined;

  constructor(registry: Registry, reporter: Reporter, limits: Limits) {
    this.registry = registry;
    this.reporter = reporter;
    this.limits = limits;
  }

  /**
   * Throws if the body is no review. `started` is when the request came, by `performance.now()`. `makeRoom` hears how
   * large the reply has grown, and may throw.
   */
  *answer(body: Buffer, formats: Formats, started: number, makeRoom: (bytes: number) => void): Task<Buffer[]> {
    const request = yield* formats.request.read(body, this.limits.maxDepth);
    const { uid, desiredAPIVersion: version } = request;
    let output = new Output(body);
    let result = SUCCESS;
    let kind: KindLabels | undefined;

    for (const [index, raw] of request.objects.entries()) {
      yield;
      const object = decodeObject(raw);
      this.current = { object, version, since: performance.now() };
      try {
        const outcome = this.registry.convert(object, version);
        const parts = encodeObject(withMetadata(outcome.object), object, raw);
        const length = lengthOf(parts);
        makeRoom(output.length + length);
        const before = formats.reply.beforeObject(index, length);
        output.add([before, ...parts], before.length + length, raw.bytes);
        kind = this.reporter.converted(outcome, object, version);
      } catch (error) {
        if (!(error instanceof ConversionError)) throw error;
        kind = this.reporter.failed(error, object, uid);
        [output, result] = [new Output(body), failure(error)];
        break;
      } finally {
        this.current = undefined;
      }
    }
    this.reporter.reviewed(request, kind, result, performance.now() - started);
    return output.enclose(...formats.reply.around(request, result, output.length));
  }
}
