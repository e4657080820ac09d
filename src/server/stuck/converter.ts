import type { Outcome } from '../../convert/compiled.js';
import type { Conversion } from '../../convert/define.js';
import { ConversionError, describe, splitApiVersion } from '../../convert/error.js';
import type { Registry } from '../../convert/registry.js';
import { Refusal } from '../../refusal.js';
import { hashValue } from '../../remainder/entry.js';
import { bodyOf, identityOf } from '../../steps/body.js';
import type { Json, JsonObject } from '../../json/value.js';
import type { Log } from '../telemetry/log.js';
import { Watchdog } from './watchdog.js';

/** For so long, content on which a step was stuck is refused without another try. */
const REFUSAL_MINUTES = 10;

/** Converts objects, and fails one on which a step never returns. */
export class WatchedConverter {
  readonly #registry: Registry;
  readonly #log: Log;
  readonly #isOn: boolean;
  #watchdog: Watchdog | undefined;
  /** By the hash of a conversion's input: for how many seconds a step did not return. */
  readonly #stuck = new Map<string, number>();

  constructor(registry: Registry, conversions: Iterable<Conversion>, isOn: boolean, log: Log) {
    this.#registry = registry;
    this.#log = log;
    this.#isOn = isOn;
    this.useConversions(conversions);
  }

  /** A new config may have mended a step that was stuck, or have brought the first function. */
  useConversions(conversions: Iterable<Conversion>): void {
    this.#stuck.clear();
    // Rules always end, so a config without functions is spared the thread.
    const canGetStuck = [...conversions].some(({ edges }) => hasFunction(edges, new Set()));
    if (this.#isOn && canGetStuck) this.#watchdog ??= Watchdog.start(this.#log);
  }

  /** Runs a task that calls `convert`. It may be run more than once, so it must have no effects before its last call. */
  run<T>(task: () => T): T | Promise<T> {
    return this.#watchdog ? this.#watchdog.run(task) : task();
  }

  /** Throws a ConversionError, also if a step has not returned within `seconds`. */
  convert(object: Json, version: string, seconds: number): Outcome {
    const convert = (): Outcome => this.#registry.convert(object, version);
    if (!this.#watchdog) return convert();

    // What was too slow for admission may still end within a conversion's longer limit.
    const stuckFor = this.#stuck.size > 0 ? (this.#stuck.get(keyOf(object, version)) ?? 0) : 0;
    if (stuckFor >= seconds) {
      const cause = `a step has not returned for ${stuckFor} s on this content; the webhook's log names the step`;
      throw new ConversionError(new Refusal('step-stuck', cause), object, version);
    }
    return this.#watchdog.watch(convert, seconds, (stack) => {
      const key = keyOf(object, version);
      this.#stuck.set(key, seconds);
      setTimeout(() => this.#stuck.delete(key), REFUSAL_MINUTES * 60_000).unref();
      const message = `${describe(object, version)}: a step has not returned for ${seconds} s, and was interrupted`;
      this.#log.error({ code: 'step-stuck', stack }, message);
    });
  }

  stop(): void {
    this.#watchdog?.stop();
  }
}

/** Covers all that the steps see. */
function keyOf(given: Json, version: string): string {
  const object = given as JsonObject;
  return hashValue(
    [object.apiVersion ?? null, splitApiVersion(version)[1], { ...identityOf(object) }, bodyOf(object)],
    32,
  );
}

function hasFunction(value: unknown, seen: Set<unknown>): boolean {
  if (typeof value !== 'object' || value === null) return typeof value === 'function';
  if (seen.has(value)) return false;
  seen.add(value);
  // A pair may be an instance of a class, whose methods are on its prototype.
  return (
    ('forward' in value && typeof value.forward === 'function') ||
    Object.values(value).some((member) => hasFunction(member, seen))
  );
}
