import {
  authoredPartOf,
  crossplaneFieldsOf,
  withFieldsOf,
  withoutFields,
  type CrossplaneField,
} from '../crossplane/fields.js';
import { RemainderAnnotations, versionOfGroup, type Remainder } from '../remainder/annotations.js';
import { isPacked, packable, PACKING_LIMIT } from '../remainder/packing.js';
import { largestFields } from '../remainder/largest.js';
import { compileSteps, type CompiledSteps } from '../rules/compile.js';
import { Refusal } from '../refusal.js';
import type { Crd } from '../schema/crd.js';
import { annotationBytes, MAX_ANNOTATION_BYTES } from '../schema/metadata.js';
import { shapesOf, type Shape } from '../schema/shape.js';
import { isObject, type JsonObject } from '../json/value.js';
import { bodyOf, identityOf, mapOf, objectOf, withAnnotations } from '../steps/body.js';
import type { Hop } from '../steps/hop.js';
import { adoptStash } from './adopt.js';
import { findBrokenConstraints, type BrokenConstraint } from './constraints.js';
import type { Conversion } from './define.js';
import { versionNameOf } from './error.js';
import { takeHop, type HopResult } from './hop.js';
import { planRoutes, type Routes } from './routes.js';

/** A converted object, and all that happened to it. */
export interface Outcome {
  readonly compiled: CompiledConversion;
  readonly object: JsonObject;
  readonly hopResults: readonly HopResult[];
  readonly broken: readonly BrokenConstraint[];
  /** The size of the annotations that hold its remainder. */
  readonly remainderBytes: number;
}

export interface CompileOptions {
  /** The CRD is the cluster's own, and not a copy that may be out of date. */
  readonly live?: boolean;
  /** Lets `check` watch the steps run. */
  readonly compile?: typeof compileSteps;
}

/** A conversion with no mistakes in its edges, made ready to run against its CRD. */
export class CompiledConversion {
  readonly conversion: Conversion;
  readonly crd: Crd;
  /** The root shape of each version that the CRD has. */
  readonly shapes: ReadonlyMap<string, Shape>;
  /** The same without Crossplane's own fields, as the steps see them. */
  readonly authoredShapes: ReadonlyMap<string, Shape>;
  readonly annotations: RemainderAnnotations;
  readonly isLive: boolean;
  readonly #crossplaneFields: readonly CrossplaneField[];
  readonly #routes: Routes;

  constructor(conversion: Conversion, crd: Crd, { live = false, compile = compileSteps }: CompileOptions = {}) {
    this.conversion = conversion;
    this.crd = crd;
    this.shapes = shapesOf(crd);
    this.#crossplaneFields = crossplaneFieldsOf(crd);
    this.authoredShapes = this.#crossplaneFields.length > 0 ? shapesOf(authoredPartOf(crd)) : this.shapes;
    this.annotations = RemainderAnnotations.of(crd);
    this.#routes = planRoutes(
      conversion.edges,
      crd.spec.group,
      this.authoredShapes,
      pruning(this.#crossplaneFields, compile),
    );
    this.isLive = live;
  }

  /** The same conversion for a CRD that lacks Crossplane's own fields, so that no made-up object has them. */
  authoredPart(): CompiledConversion {
    return this.#crossplaneFields.length > 0 ? new CompiledConversion(this.conversion, authoredPartOf(this.crd)) : this;
  }

  /** Whether the CRD or an edge names this version. */
  knows(version: string): boolean {
    return this.#routes.has(version);
  }

  /** The shape that conversion gives a version, with what the rules say about its lists. */
  shapeOf(version: string): Shape {
    const [route] = [...(this.#routes.get(version)?.values() ?? [])].filter((hops) => hops.length > 0);
    return route?.[0]?.from.shape ?? this.shapes.get(version)!;
  }

  /** The hops from one version to another, if edges lead there. */
  routeOf(from: string, to: string): readonly Hop[] | undefined {
    return this.#routes.get(from)?.get(to);
  }

  /** Takes one object along its route. Throws a Refusal. */
  convert(object: JsonObject, from: string, to: string): Outcome {
    const route = this.routeOf(from, to);
    if (!route) throw this.#noRoute(from, to);
    if (route.length === 0) return { compiled: this, object, hopResults: [], broken: [], remainderBytes: 0 };
    const { adopt, enforce, remainder: keepsRemainder = true } = this.conversion.options;

    // Steps never see the remainder, nor Crossplane's own fields.
    let body = withoutFields(bodyOf(adopt ? this.adoptStash(object) : object), this.#crossplaneFields);
    const { own, remainder } = keepsRemainder ? this.annotations.take(mapOf(body, 'annotations')) : {};
    if (own) body = withAnnotations(body, own);

    const hopResults: HopResult[] = [];
    const context = { identity: identityOf(object), earlier: hopResults, remainder, live: this.isLive };
    for (const hop of route) {
      const result = takeHop(hop, body, context);
      hopResults.push(result);
      body = result.target;
    }

    const broken = findBrokenConstraints(hopResults);
    const fatal = enforce === 'constraints' && broken.find((violation) => violation.introduced);
    if (fatal) throw new Refusal('broken-constraint', fatal.message, fatal.path);

    body = withFieldsOf(object, body, this.#crossplaneFields);
    const { annotations, remainderBytes } = this.#withRemainder(mapOf(body, 'annotations'), remainder, to);
    const converted = objectOf(withAnnotations(body, annotations), route.at(-1)!.to.apiVersion, object);
    return { compiled: this, object: converted, hopResults, broken, remainderBytes };
  }

  /** The object with entries in place of the annotation that `adopt` names. */
  adoptStash(object: JsonObject): JsonObject {
    return adoptStash(this, object, (source, version) => {
      try {
        return this.convert(source, versionNameOf(source), version).object;
      } catch (error) {
        if (error instanceof Refusal) return undefined;
        throw error;
      }
    });
  }

  #withRemainder(
    own: JsonObject,
    remainder: Remainder | undefined,
    to: string,
  ): { annotations: JsonObject; remainderBytes: number } {
    if (!remainder || [...remainder.values()].every((texts) => texts.size === 0))
      return { annotations: own, remainderBytes: 0 };
    const room = MAX_ANNOTATION_BYTES - annotationBytes(own);
    const { stored, bytes: remainderBytes } = this.annotations.fit(remainder, room);
    if (remainderBytes <= room) return { annotations: this.annotations.writeFitted(own, stored), remainderBytes };

    const known = new Map([...remainder].filter(([group]) => this.knows(versionOfGroup(group))));
    const largest = largestFields(known).join(', ');
    const sizes = [...stored.values()].every((texts) => isPacked(texts) || packable(texts))
      ? `takes ${remainderBytes} bytes even when packed, and the annotations have room for ${Math.max(room, 0)}`
      : `is over the ${PACKING_LIMIT} that can be packed`;
    throw new Refusal(
      'remainder-too-large',
      `what ${to} cannot hold ${sizes}; shrink the largest fields, or add them to ${to}: ${largest}`,
    );
  }

  #noRoute(from: string, to: string): Refusal {
    const unknown = [from, to].find((version) => !this.knows(version));
    const known = [...this.#routes.keys()].join(', ');
    const cause =
      unknown === undefined ? `no edges lead from ${from} to ${to}` : `unknown version ${unknown} (known: ${known})`;
    return new Refusal('no-route', `${cause}; give the webhook an edge for a version before the CRD gains it`);
  }
}

/** A free-form `spec` would take a value that steps put under one of Crossplane's names. Pruned here, it gets an entry. */
function pruning(fields: readonly CrossplaneField[], compile: typeof compileSteps): typeof compileSteps {
  if (fields.length === 0) return compile;
  const pruned = (steps: CompiledSteps): CompiledSteps => ({
    ...steps,
    run(value, context) {
      const result = steps.run(value, context);
      return isObject(result) ? withoutFields(result, fields) : result;
    },
  });
  return (...args) => {
    const edge = compile(...args);
    return { ...edge, forward: pruned(edge.forward), backward: pruned(edge.backward) };
  };
}
