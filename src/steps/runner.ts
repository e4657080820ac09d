import type { CompiledSteps } from '../rules/compile.js';
import { conform, type Policy } from '../schema/conform.js';
import { applyDefaults } from '../schema/defaults.js';
import type { Shape } from '../schema/shape.js';
import { valueAt } from '../json/field.js';
import { canonicalJson } from '../json/text.js';
import { Refusal } from '../refusal.js';
import { typeOf, type JsonObject } from '../json/value.js';
import { bodyOfResult, viewOf, type ObjectIdentity } from './body.js';
import type { Hop } from './hop.js';
import type { Version } from './version.js';

/** Converts one object, and the variants of it that the remainder tries, in one direction. */
export interface Runner {
  /** The shape of the version that it converts to. */
  readonly shape: Shape;
  /** Changes when the edge's steps do. */
  readonly stepsText: string;
  /** `undefined` if a step refuses. */
  convert(body: JsonObject): JsonObject | undefined;
}

/** An object, and how to convert it to another version and back. */
export interface RoundTrip {
  readonly source: JsonObject;
  readonly toTarget: Runner;
  readonly toSource: Runner;
}

/** What running steps needs to know about the object. */
export interface RunOptions {
  readonly identity: ObjectIdentity;
  /** The canonical text of the values that came with the wrong type. */
  readonly mistyped: ReadonlySet<string>;
  /** If not, a subtree that the steps leave alone needs no pruning. */
  readonly mayHaveUnknownFields: boolean;
  /** The result keeps an unknown field if this object has it too. */
  readonly keepsFieldsOf?: JsonObject | undefined;
}

interface Stage {
  readonly steps: CompiledSteps;
  readonly from: Version;
  readonly to: Version;
}

/** A search tries many objects, each as large as the whole, so only the latest results are kept. */
const MAX_CACHED_RESULTS = 8;

/** Runs the steps of one or more hops, and prunes the result. Steps are pure, so results are cached. */
export class StepRunner implements Runner {
  readonly shape: Shape;
  readonly stepsText: string;
  readonly #stages: readonly Stage[];
  readonly #options: RunOptions;
  readonly #results = new Map<JsonObject, JsonObject | Refusal>();

  static toTarget(hops: readonly Hop[], options: RunOptions): StepRunner {
    const stages = hops.map(({ toTarget, from, to }) => ({ steps: toTarget, from, to }));
    return new StepRunner(stages, options);
  }

  static toSource(hops: readonly Hop[], options: RunOptions): StepRunner {
    const stages = hops.map(({ toSource, from, to }) => ({ steps: toSource, from: to, to: from }));
    return new StepRunner(stages.reverse(), options);
  }

  private constructor(stages: readonly Stage[], options: RunOptions) {
    this.shape = stages.at(-1)!.to.shape;
    this.stepsText = stages[0]!.steps.text;
    this.#stages = stages;
    this.#options = options;
  }

  convert(body: JsonObject): JsonObject | undefined {
    const result = this.resultOf(body);
    return result instanceof Refusal ? undefined : result;
  }

  /** The converted body, or why the steps refuse it. */
  resultOf(body: JsonObject): JsonObject | Refusal {
    const cached = this.#results.get(body);
    if (cached) return cached;
    if (this.#results.size > MAX_CACHED_RESULTS) this.#results.clear();
    const result = this.#run(body);
    this.#results.set(body, result);
    return result;
  }

  #run(input: JsonObject): JsonObject | Refusal {
    const { identity, mayHaveUnknownFields } = this.#options;
    let body = input;
    try {
      for (const { steps, from, to } of this.#stages) {
        const view = viewOf(body, from.apiVersion, identity);
        const context = { metadata: view.metadata, shape: to.shape };
        const result = bodyOfResult(steps.run(view, context), view, identity);
        const conforming = mayHaveUnknownFields ? undefined : { value: body, shape: from.shape };
        body = conform(result, to.shape, policyOf(this.#options), conforming) as JsonObject;
      }
      return body;
    } catch (error) {
      if (error instanceof Refusal) return error;
      // A value can be nested too deeply, or be too long, for a library that a rule calls.
      if (error instanceof RangeError) return new Refusal('step-failed', error.message, [], error);
      throw error;
    }
  }
}

/** An object of the version that the runner converts to, as the apiserver would default it. */
export function withDefaults(body: JsonObject, { shape }: Runner): JsonObject {
  return applyDefaults(body, shape) as JsonObject;
}

/**
 * A value that came with the wrong type is left as it is, wherever the steps put it. Any other is refused, in trial
 * conversions too: saving has to know if the way back will fail.
 */
function policyOf({ mistyped, keepsFieldsOf }: RunOptions): Policy {
  return {
    keepUnknown: (path) => valueAt(keepsFieldsOf, path) !== undefined,
    keepMistyped(value, shape, path) {
      if (mistyped.has(canonicalJson(value))) return true;
      if (value === null) return false;
      throw new Refusal('wrong-type', `must be of type ${shape.type}, but the steps gave ${typeOf(value)}`, path);
    },
  };
}
