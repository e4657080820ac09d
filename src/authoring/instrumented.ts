import { CompiledConversion } from '../convert/compiled.js';
import type { Edge } from '../convert/define.js';
import type { FieldPath } from '../json/field.js';
import type { PathPattern } from '../json/path.js';
import type { Json, JsonObject } from '../json/value.js';
import { Refusal } from '../refusal.js';
import { compileSteps, type CompiledEdge, type CompiledSteps, type EdgeRule } from '../rules/compile.js';
import type { Mention, RuleCall } from '../rules/outline.js';
import type { Direction, RunContext, Step } from '../rules/step.js';
import { currentField } from '../rules/run/transforms.js';
import type { RuleResults } from '../schema/cel/rules.js';
import { judge, type CompiledSchema, type SchemaOptions } from '../schema/compile.js';
import { applyDefaults } from '../schema/defaults.js';
import { prune } from '../schema/prune.js';
import { shapeOf } from '../schema/shape.js';
import { bodyOf, bodyOfResult, mapOf, objectOf, viewOf, withAnnotations, type ObjectIdentity } from '../steps/body.js';
import { versionOf, type Version } from '../steps/version.js';

/** One version, and what the apiserver does with its objects. */
export interface VersionSchema extends Version, Pick<CompiledSchema, 'validate' | 'unchecked'> {
  /** An object with a name and nothing else. */
  readonly blank: JsonObject;
  /** The object as it would be stored: pruned and defaulted. */
  readonly stored: (object: JsonObject) => JsonObject;
}

/** A rule as seen from the version that a route starts in. */
export interface OrientedRule {
  readonly rule: EdgeRule;
  /** Its path in that version, and in the other. */
  readonly here: PathPattern | undefined;
  readonly there: PathPattern | undefined;
  /** Whether it runs in the route's direction. */
  readonly runs: boolean;
  /** What its own expressions read. */
  readonly reads: readonly FieldRead[];
  /** What each `when` around it reads, in the route's direction. */
  readonly conditions: readonly { readonly step: string; readonly reads: readonly FieldRead[] }[];
}

/** A field that a rule reads, in the version that the route starts in. */
export interface FieldRead extends Pick<Mention, 'values' | 'isPresenceOnly'> {
  readonly path: PathPattern;
}

/** The way from one version to another. */
export interface Route {
  readonly from: VersionSchema;
  readonly to: VersionSchema;
  /** Set only if one edge joins the two, and the CRD has both. */
  readonly direct?: { readonly edge: Edge; readonly steps: CompiledSteps; readonly rules: readonly OrientedRule[] };
}

/** A rule changed a value, or a pair was called. */
export interface Firing {
  readonly rule: EdgeRule;
  /** Where the value lay in the object at that moment. */
  readonly field: FieldPath;
  readonly before: Json;
  readonly after: Json | undefined;
  /** What the rule would have made of another value. Throws a Refusal. */
  readonly again: (value: Json) => Json | undefined;
}

const ANY_OBJECT = shapeOf({ type: 'object', 'x-kubernetes-preserve-unknown-fields': true });

/** A conversion as `check` and `convert` need it. It notes which rules fire, and runs with or without the remainder. */
export class InstrumentedConversion {
  readonly compiled: CompiledConversion;
  /** Without the remainder, which would hide what the steps lose. */
  readonly stepsOnly: CompiledConversion;
  readonly fired = { forward: new Set<EdgeRule>(), backward: new Set<EdgeRule>() };
  readonly versions: ReadonlyMap<string, VersionSchema>;
  readonly routes: readonly Route[];
  readonly #edges = new Map<readonly Step[], CompiledEdge>();
  #firings: Firing[] | undefined;

  constructor({ conversion, crd, shapes }: CompiledConversion, judging: SchemaOptions = { kubernetes: 'newest' }) {
    for (const { steps } of conversion.edges) {
      const edge = compileSteps(steps, (rule, direction, call) => this.#noteFiring(rule, direction, call));
      this.#edges.set(steps, edge);
    }
    const options = { compile: (steps: readonly Step[]): CompiledEdge => this.#edges.get(steps)! };
    const { remainder = true } = conversion.options;
    this.compiled = new CompiledConversion({ ...conversion, options: { remainder } }, crd, options);
    this.stepsOnly = new CompiledConversion({ ...conversion, options: { remainder: false } }, crd, options);

    const names = new Set([...shapes.keys(), ...conversion.edges.flatMap(({ from, to }) => [from, to])]);
    const versions = [...names].map((name) => versionSchemaOf(this.compiled, name, judging));
    this.versions = new Map(versions.map((version) => [version.name, version]));
    const targets = versions.filter(({ name }) => shapes.has(name));
    this.routes = versions.flatMap((from) => targets.filter((to) => to !== from).map((to) => this.#route(from, to)));
  }

  rulesOf({ steps }: Edge): readonly EdgeRule[] {
    return this.#edges.get(steps)!.rules;
  }

  withoutRemainder(object: JsonObject): JsonObject {
    const body = bodyOf(object);
    const { own } = this.compiled.annotations.take(mapOf(body, 'annotations'));
    return objectOf(withAnnotations(body, own), object.apiVersion as string, object);
  }

  /** Runs `work`, and adds each firing to `firings` as it happens. A rule comes after those inside it. */
  trace<T>(firings: Firing[], work: () => T): T {
    this.#firings = firings;
    try {
      return work();
    } finally {
      this.#firings = undefined;
    }
  }

  #noteFiring(rule: EdgeRule, direction: Direction, { transform, before, after, context }: RuleCall): void {
    this.fired[direction].add(rule);
    if (!this.#firings) return;
    const { metadata, ancestors = [] } = context;
    const then = { metadata, ancestors: [...ancestors] };
    this.#firings.push({ rule, field: currentField(context), before, after, again: (value) => transform(value, then) });
  }

  #route(from: VersionSchema, to: VersionSchema): Route {
    const joinsBoth = (edge: Edge): boolean => [from, to].every(({ name }) => name === edge.from || name === edge.to);
    const edge = this.compiled.conversion.edges.find(joinsBoth);
    if (!edge || from.isWaypoint) return { from, to };
    const direction = edge.from === from.name ? 'forward' : 'backward';
    const readOf = (mention: Mention): FieldRead => ({
      ...mention,
      path: direction === 'forward' ? mention.from : mention.to,
    });
    const rules = this.rulesOf(edge).map((rule) => {
      const paths = direction === 'forward' ? { here: rule.from, there: rule.to } : { here: rule.to, there: rule.from };
      const reads = 'mentions' in rule ? rule.mentions.map(readOf) : [];
      const conditions = rule.conditions.map(({ step, mentions }) => ({
        step,
        reads: mentions[direction].map(readOf),
      }));
      return { rule, ...paths, runs: rule.directions.includes(direction), reads, conditions };
    });
    return { from, to, direct: { edge, steps: this.#edges.get(edge.steps)![direction], rules } };
  }
}

/** The steps' own result for a body, before pruning. Throws a Refusal. */
export function runSteps(
  steps: CompiledSteps,
  body: JsonObject,
  identity: ObjectIdentity,
  { from, to, onMissing }: { from: Version; to: Version; onMissing?: RunContext['onMissing'] },
): JsonObject {
  const view = viewOf(body, from.apiVersion, identity);
  const context = { metadata: view.metadata, shape: to.shape, ...(onMissing && { onMissing }) };
  return bodyOfResult(steps.run(view, context), view, identity);
}

/** `undefined` if the steps refuse the object. */
export function tryConvert(
  compiled: CompiledConversion,
  object: JsonObject,
  from: Version,
  to: Version,
): JsonObject | undefined {
  try {
    return compiled.convert(object, from.name, to.name).object;
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

function versionSchemaOf(
  { crd: { spec }, shapes }: CompiledConversion,
  name: string,
  judging: SchemaOptions,
): VersionSchema {
  const version = versionOf(spec.group, name, shapes);
  const root = shapes.get(name) ?? ANY_OBJECT;
  const metadata = { name: 'example', ...(spec.scope !== 'Cluster' && { namespace: 'default' }) };
  const stored = (object: JsonObject): JsonObject => applyDefaults(prune(object, root), root) as JsonObject;
  // One object is often asked about twice in a row.
  let last: { readonly object: unknown; readonly results: RuleResults } | undefined;
  const resultsOf = (object: unknown): RuleResults => {
    if (!last || last.object !== object) last = { object, results: judge(stored(object as JsonObject), root, judging) };
    return last.results;
  };
  return {
    ...version,
    blank: { apiVersion: version.apiVersion, kind: spec.names.kind, metadata },
    stored,
    validate: (object) => resultsOf(object).violations,
    unchecked: (object) => resultsOf(object).unchecked,
  };
}
