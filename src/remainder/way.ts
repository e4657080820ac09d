import { applyDefaults } from '../schema/defaults.js';
import type { Shape } from '../schema/shape.js';
import type { JsonObject } from '../values/value.js';

/** An object, and the ways between its version and another. */
export interface Span {
  readonly source: JsonObject;
  readonly there: Way;
  readonly back: Way;
}

/** An object at one hop of its route. */
export interface Crossing extends Span {
  /** If the source is at a waypoint: all from the last version that the CRD has to the target, as one edge. */
  readonly home?: Span | undefined;
  /** Whether the schemas are the cluster's own, and not a copy that may be out of date. */
  readonly live: boolean;
}

/** One direction of an edge, for the span of one hop. Steps are pure, so none has to run twice on the same object. */
export class Way {
  /** The shape of the version that it leads to. */
  readonly shape: Shape;
  readonly #convert: (body: JsonObject) => JsonObject | undefined;
  readonly #results = new Map<JsonObject, JsonObject | undefined>();

  constructor(shape: Shape, convert: (body: JsonObject) => JsonObject | undefined) {
    this.shape = shape;
    this.#convert = convert;
  }

  /** `undefined` if a step refuses. */
  convert(body: JsonObject): JsonObject | undefined {
    if (this.#results.has(body)) return this.#results.get(body);
    // A search tries many objects, each as large as the whole, and soon has no use for the older ones.
    if (this.#results.size > 8) this.#results.clear();
    try {
      this.#results.set(body, this.#convert(body));
    } catch {
      this.#results.set(body, undefined);
    }
    return this.#results.get(body);
  }

  /** An object of the version that it leads to, as the apiserver would default it. */
  defaulted(body: JsonObject): JsonObject {
    return applyDefaults(body, this.shape) as JsonObject;
  }
}
