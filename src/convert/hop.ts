import { decodeEntries, encodeEntries } from '../remainder/encoding.js';
import type { Remainder } from '../remainder/annotations.js';
import type { Entry } from '../remainder/entry.js';
import { unpack } from '../remainder/packing.js';
import { restore } from '../remainder/restore.js';
import { markUnknown, save } from '../remainder/save.js';
import { Way, type Span } from '../remainder/way.js';
import type { Direction } from '../rules/compile.js';
import { Refusal } from '../rules/refusal.js';
import { conform, type Policy } from '../schema/conform.js';
import { formatField } from '../values/field.js';
import { canonicalJson } from '../values/json.js';
import { typeOf, type JsonObject } from '../values/value.js';
import { bodyOfResult, viewOf, type Identity } from './body.js';
import { findBadLabel } from './labels.js';
import type { Version } from './version.js';

/** An edge, taken in one direction. */
export interface Hop {
  readonly from: Version;
  readonly to: Version;
  readonly there: Direction;
  readonly back: Direction;
  /** The versions on this side of the edge, but for `from`. Their entries pass through. */
  readonly behind: readonly string[];
}

/** What an object takes along its route. */
export interface Journey {
  readonly identity: Identity;
  /** The hops that it has taken so far. */
  readonly legs: readonly Leg[];
  /** `undefined` if the conversion keeps none. */
  readonly remainder: Remainder | undefined;
  readonly live: boolean;
}

/** What became of an object at one hop. */
export interface Leg {
  readonly hop: Hop;
  readonly source: JsonObject;
  readonly target: JsonObject;
  /** What the target could not hold of the source. */
  readonly saved: readonly Entry[];
  /** How many of the target's entries were not restored. */
  readonly dropped: number;
  /** Fields of the source that its schema lacks. */
  readonly unknownFields: readonly string[];
}

/** Runs the steps, prunes, restores what the target left earlier, and saves what the source leaves now. */
export function takeHop(hop: Hop, body: JsonObject, { identity, legs, remainder, live }: Journey): Leg {
  const { from, to } = hop;
  const { source, unknownFields, mistyped } = inspect(body, from);
  const stored = remainder?.get(to.name);
  // A shared subtree needs no pruning, unless fields that the schemas lack may be in it.
  const trusted = unknownFields.length === 0 && ![...(stored?.values() ?? [])].some(mayHoldUnknown);

  const policy = typePolicy(mistyped);
  const run = (direction: Direction, input: JsonObject, start: Version, end: Version): JsonObject => {
    const view = viewOf(input, start.apiVersion, identity);
    const result = bodyOfResult(direction.run(view, { metadata: view.metadata }), view, identity);
    return conform(result, end.shape, policy, trusted ? { value: input, shape: start.shape } : undefined) as JsonObject;
  };

  let converted: JsonObject | undefined;
  let failure: unknown;
  try {
    converted = run(hop.there, source, from, to);
    failure = findBadLabel(converted, source);
  } catch (error) {
    failure = error;
  }
  if (failure) converted = undefined;
  const crossing = {
    source,
    live,
    there: new Way(to.shape, (input) => (input === source ? converted : run(hop.there, input, from, to))),
    back: new Way(from.shape, (input) => run(hop.back, input, to, from)),
    home: from.isWaypoint ? spanFromHome() : undefined,
  };

  const { target, dropped } = stored?.size
    ? restore(crossing, stored, isAcceptable)
    : { target: converted, dropped: 0 };
  if (!target) throw onEdge(failure, hop);
  if (!remainder) return { hop, source, target, saved: [], dropped, unknownFields };

  const passing = hop.behind.flatMap((version) => decodeEntries(unpack(remainder.get(version) ?? new Map())));
  const entries = save(crossing, target, passing);
  const saved = unknownFields.length ? markUnknown(entries, source, from.shape) : entries;
  remainder.delete(to.name);
  remainder.set(from.name, encodeEntries(saved));
  return { hop, source, target, saved, dropped, unknownFields };

  function spanFromHome(): Span | undefined {
    const start = legs.findLastIndex((leg) => !leg.hop.from.isWaypoint);
    const home = legs[start];
    if (!home) return undefined;
    const hops = [...legs.slice(start).map((leg) => leg.hop), hop];
    const trace = (input: JsonObject): JsonObject =>
      hops.reduce((result, each) => run(each.there, result, each.from, each.to), input);
    const retrace = (input: JsonObject): JsonObject =>
      hops.reduceRight((result, each) => run(each.back, result, each.to, each.from), input);
    return { source: home.source, there: new Way(to.shape, trace), back: new Way(home.hop.from.shape, retrace) };
  }

  function isAcceptable(candidate: JsonObject): boolean {
    return !findBadLabel(candidate, source);
  }
}

/** The apiserver converts objects before it has validated them, and its schema may be newer than ours. */
function inspect(
  body: JsonObject,
  { shape }: Version,
): { source: JsonObject; unknownFields: string[]; mistyped: string[] } {
  const unknownFields: string[] = [];
  const mistyped: string[] = [];
  const source = conform(body, shape, {
    nullIsEmpty: true,
    keepUnknown: (path) => unknownFields.push(formatField(path)) > 0,
    keepMistyped: (value) => mistyped.push(canonicalJson(value)) > 0,
  });
  return { source: source as JsonObject, unknownFields, mistyped };
}

/**
 * A value that came with the wrong type is left as it is, wherever the steps put it. Any other is refused, in trials
 * too: if the way back will fail, saving has to know.
 */
function typePolicy(mistyped: readonly string[]): Policy {
  let inherited: Set<string> | undefined;
  return {
    keepMistyped(value, shape, path) {
      if ((inherited ??= new Set(mistyped)).has(canonicalJson(value))) return true;
      if (value === null) return false;
      throw new Refusal('wrong-type', `must be of type ${shape.type}, but the steps gave ${typeOf(value)}`, path);
    },
  };
}

function mayHoldUnknown(text: string): boolean {
  return text.includes('unknown') || text.includes('deflate') || text.includes('\\u');
}

function onEdge(failure: unknown, { from, to }: Hop): unknown {
  if (failure instanceof Refusal)
    failure.step = [`${from.name} -> ${to.name}`, failure.step].filter(Boolean).join(', ');
  return failure;
}
