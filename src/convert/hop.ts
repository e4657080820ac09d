import { carriedGroup, overruledGroup, type Remainder } from '../remainder/annotations.js';
import { pickUpCarried } from '../remainder/carried.js';
import { encodeEntries, readEntries } from '../remainder/encoding.js';
import type { Entry } from '../remainder/entry.js';
import { restore, type Restored } from '../remainder/restore/restore.js';
import { markUnknown, save } from '../remainder/save/save.js';
import type { ObjectIdentity } from '../steps/body.js';
import type { Hop } from '../steps/hop.js';
import { inspect } from '../steps/inspect.js';
import { findBadLabel } from '../steps/labels.js';
import { StepRunner, type RoundTrip, type RunOptions } from '../steps/runner.js';
import { canonicalJson } from '../json/text.js';
import { Refusal } from '../refusal.js';
import type { JsonObject } from '../json/value.js';

/** What an object takes along its route. */
export interface RouteContext {
  readonly identity: ObjectIdentity;
  /** The hops that it has taken so far. */
  readonly earlier: readonly HopResult[];
  /** `undefined` if the conversion keeps none. Each hop updates it. */
  readonly remainder: Remainder | undefined;
  /** Whether the schemas are the cluster's own, and not a copy that may be out of date. */
  readonly live: boolean;
}

/** What became of an object at one hop. */
export interface HopResult {
  readonly hop: Hop;
  readonly identity: ObjectIdentity;
  readonly source: JsonObject;
  readonly target: JsonObject;
  /** What became of the target version's entries, if the object had any. */
  readonly restored: Restored | undefined;
  /** Fields of the source that its schema lacks. */
  readonly unknownFields: readonly string[];
}

/** Runs the steps, prunes, restores what the target left earlier, and saves what the source leaves now. */
export function takeHop(hop: Hop, body: JsonObject, { identity, earlier, remainder, live }: RouteContext): HopResult {
  const { from, to } = hop;
  const { source, unknownFields, mistyped } = inspect(body, from.shape);
  const stored = remainder?.get(to.name);
  const carried = pickUpCarried(source, from.shape, remainder?.get(carriedGroup(from.name)));

  // Under a copy of the CRD, a restored entry may bring a field that the copy lacks.
  const mayHaveUnknownFields = unknownFields.length > 0 || carried !== undefined || (stored !== undefined && !live);
  const options: RunOptions = { identity, mistyped, mayHaveUnknownFields };
  const toTarget = StepRunner.toTarget([hop], options);
  // A carried field that reaches the target needs no entry any more, so the way back does not prune it.
  const wayBack = carried ? { ...options, keepsFieldsOf: carried.withUnknownFields } : options;
  const toSource = StepRunner.toSource([hop], wayBack);
  const input = carried && toTarget.convert(carried.withUnknownFields) ? carried.withUnknownFields : source;
  const trip: RoundTrip = { source: input, toTarget, toSource };

  const converted = toTarget.resultOf(input);
  const restored = stored && restore(stored, { hop, trip, longerTrip: tripPastWaypoints(hop, earlier, options), live });
  const target = restored?.target ?? converted;
  if (target instanceof Refusal) throw blameEdge(target, hop);
  const badLabel = findBadLabel(target, source);
  if (badLabel) throw blameEdge(badLabel, hop);

  if (remainder) {
    const passing = hop.behind.flatMap((version) => readEntries(remainder.get(version)));
    const showsNewFields = restored?.showsNewFields ?? false;
    const entries = save(trip, target, { passing, carried, showsNewFields, steps: hop.toTarget });
    const saved = unknownFields.length > 0 ? markUnknown(entries, source, from.shape) : entries;
    updateRemainder(remainder, hop, saved, restored);
  }
  return { hop, identity, source, target, restored, unknownFields };
}

/** If the hop starts at a waypoint: all the hops since the last version that the CRD has, as one edge. */
function tripPastWaypoints(hop: Hop, earlier: readonly HopResult[], options: RunOptions): RoundTrip | undefined {
  if (!hop.from.isWaypoint) return undefined;
  const start = earlier.findLastIndex((result) => !result.hop.from.isWaypoint);
  const first = earlier[start];
  if (!first) return undefined;
  const hops = [...earlier.slice(start).map((result) => result.hop), hop];
  return {
    source: first.source,
    toTarget: StepRunner.toTarget(hops, options),
    toSource: StepRunner.toSource(hops, options),
  };
}

/** The target's entries are used up, and the source's are written afresh. */
function updateRemainder(remainder: Remainder, { from, to }: Hop, saved: readonly Entry[], restored?: Restored): void {
  remainder.delete(to.name);
  remainder.delete(carriedGroup(from.name));
  remainder.set(from.name, encodeEntries(saved));
  if (!restored) return;
  addEntries(remainder, carriedGroup(to.name), restored.carried);
  addEntries(remainder, overruledGroup(to.name), restored.overruled);
}

/** A path has one annotation, so a new entry for the same path keeps the old one in its `earlier` field. */
function addEntries(remainder: Remainder, group: string, entries: readonly Entry[]): void {
  if (entries.length === 0) return;
  const byPath = new Map(readEntries(remainder.get(group)).map((entry) => [canonicalJson(entry.path), entry]));
  for (const entry of entries) {
    const path = canonicalJson(entry.path);
    const earlier = byPath.get(path);
    const isNew = earlier && canonicalJson({ ...earlier, earlier: undefined }) !== canonicalJson(entry);
    byPath.set(path, isNew ? { ...entry, earlier } : (earlier ?? entry));
  }
  remainder.set(group, encodeEntries([...byPath.values()]));
}

function blameEdge(refusal: Refusal, { from, to }: Hop): Refusal {
  refusal.step = [`${from.name} -> ${to.name}`, refusal.step].filter(Boolean).join(', ');
  return refusal;
}
