import { mapOf, objectOf, bodyOf, withAnnotations } from '../steps/body.js';
import type { Edge } from '../convert/define.js';
import { CompiledConversion } from '../convert/compiled.js';
import { versionOf, type Version } from '../steps/version.js';
import { compileSteps, type CompiledEdge, type CompiledSteps, type EdgeRule } from '../rules/compile.js';
import { Refusal } from '../refusal.js';
import type { Step } from '../rules/step.js';
import { compileSchema, type CompiledSchema } from '../schema/compile.js';
import type { PathPattern } from '../json/path.js';
import type { JsonObject } from '../json/value.js';

/** One version, as the apiserver treats its objects. */
export interface Side extends Version, Pick<CompiledSchema, 'validate' | 'unchecked'> {
  /** An object with a name and nothing else. */
  readonly blank: JsonObject;
  /** Pruned and defaulted. */
  stored(object: JsonObject): JsonObject;
}

/** A rule as seen from the version that a passage starts in. */
export interface Facing {
  readonly rule: EdgeRule;
  readonly here: PathPattern | undefined;
  readonly there: PathPattern | undefined;
  /** Whether it runs on the way there. */
  readonly runs: boolean;
}

/** From one version to another. */
export interface Passage {
  readonly from: Side;
  readonly to: Side;
  /** Only if one edge joins the two, and the CRD has both. */
  readonly direct?: { readonly edge: Edge; readonly steps: CompiledSteps; readonly rules: readonly Facing[] };
}

/** A conversion on the test bench: its steps are watched, and it runs with and without the remainder. */
export class Bench {
  readonly kind: CompiledConversion;
  /** Without the remainder, which would hide what the steps lose. */
  readonly bare: CompiledConversion;
  readonly fired = { forward: new Set<EdgeRule>(), backward: new Set<EdgeRule>() };
  readonly sides: ReadonlyMap<string, Side>;
  readonly passages: readonly Passage[];
  readonly #compiled = new Map<readonly Step[], CompiledEdge>();

  constructor({ conversion, crd, shapes }: CompiledConversion) {
    for (const { steps } of conversion.edges)
      this.#compiled.set(
        steps,
        compileSteps(steps, (rule, way) => this.fired[way].add(rule)),
      );
    const kindWith = (remainder: boolean): CompiledConversion =>
      new CompiledConversion({ ...conversion, options: { remainder } }, crd, {
        compile: (steps) => this.#compiled.get(steps)!,
      });
    this.kind = kindWith(conversion.options.remainder ?? true);
    this.bare = kindWith(false);

    const names = new Set([...shapes.keys(), ...conversion.edges.flatMap(({ from, to }) => [from, to])]);
    const sides = [...names].map((name) => sideOf(this.kind, name));
    this.sides = new Map(sides.map((side) => [side.name, side]));
    const targets = sides.filter(({ name }) => shapes.has(name));
    this.passages = sides.flatMap((from) => targets.filter((to) => to !== from).map((to) => this.#passage(from, to)));
  }

  rulesOf({ steps }: Edge): readonly EdgeRule[] {
    return this.#compiled.get(steps)!.rules;
  }

  withoutRemainder(object: JsonObject): JsonObject {
    const body = bodyOf(object);
    const { own } = this.kind.annotations.take(mapOf(body, 'annotations'));
    return objectOf(withAnnotations(body, own), object.apiVersion as string, object);
  }

  #passage(from: Side, to: Side): Passage {
    const edge = this.kind.conversion.edges.find((each) =>
      [from, to].every(({ name }) => name === each.from || name === each.to),
    );
    if (!edge || !this.kind.shapes.has(from.name)) return { from, to };
    const way = edge.from === from.name ? 'forward' : 'backward';
    const rules = this.rulesOf(edge).map((rule) => {
      const [here, there] = way === 'forward' ? [rule.from, rule.to] : [rule.to, rule.from];
      return { rule, here, there, runs: rule.directions.includes(way) };
    });
    return { from, to, direct: { edge, steps: this.#compiled.get(edge.steps)![way], rules } };
  }
}

/** `undefined` if the steps refuse the object. */
export function attempt(kind: CompiledConversion, object: JsonObject, from: Side, to: Side): JsonObject | undefined {
  try {
    return kind.convert(object, from.name, to.name).object;
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

function sideOf({ crd: { spec }, shapes }: CompiledConversion, name: string): Side {
  const version = versionOf(spec.group, name, shapes);
  const given = spec.versions.find((each) => each.name === name)?.schema?.openAPIV3Schema;
  const schema = compileSchema(given ?? { type: 'object', 'x-kubernetes-preserve-unknown-fields': true });
  const metadata = { name: 'example', ...(spec.scope !== 'Cluster' && { namespace: 'default' }) };
  return {
    ...version,
    blank: { apiVersion: version.apiVersion, kind: spec.names.kind, metadata },
    stored: (object) => schema.applyDefaults(schema.prune(object)),
    validate: (object) => schema.validate(object),
    unchecked: (object) => schema.unchecked(object),
  };
}
