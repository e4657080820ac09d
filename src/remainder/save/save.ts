import type { CompiledSteps } from '../../rules/compile.js';
import { conform } from '../../schema/conform.js';
import type { Shape } from '../../schema/shape.js';
import { withDefaults, type RoundTrip } from '../../steps/runner.js';
import { canonicalJson } from '../../json/text.js';
import { equal, get, isList, type Json, type JsonObject } from '../../json/value.js';
import type { Carried } from '../carried.js';
import type { Entry, EntryPath } from '../entry.js';
import { byKey, fieldShape, isKeyed, type KeyedItems } from '../../schema/keyed-list.js';
import { findDifferences } from './diff.js';
import { findDissolvedParents } from './parents.js';
import { markEntries, markWholeObject } from './marks.js';

export interface SaveOptions {
  /** The entries of the versions further back on the route. */
  readonly passing: readonly Entry[];
  /** What the source carried, if anything. */
  readonly carried: Carried | undefined;
  /** Restoring gave the target values that the source's version can show, and that the source lacks. */
  readonly showsNewFields: boolean;
  readonly steps: Pick<CompiledSteps, 'actsAround'>;
}

/** The entries that would bring the source back from this target. */
export function save(trip: RoundTrip, target: JsonObject, options: SaveOptions): Entry[] {
  const { passing, carried, showsNewFields, steps } = options;
  const { source, toTarget, toSource } = trip;
  // The apiserver may add the target's defaults before it asks for the way back, or may not.
  const forms = [...new Set([target, withDefaults(target, toTarget)])];
  const returned = forms.map((form) => toSource.convert(form));
  // If the way back refuses the target, everything is saved.
  const bases = returned.map((base) => base ?? { metadata: target.metadata });
  let entries = findDifferences(carried?.withAll ?? source, bases, toSource.shape, {
    isCarried: carried !== undefined,
  });

  // Far from every rule, the steps map nothing and rename nothing. But restoring may have changed the target there.
  const isNearRule = ({ path }: Entry): boolean => steps.actsAround(membersAbove(path, toSource.shape));
  const wasRestored = target !== toTarget.convert(source);
  if (returned.includes(undefined)) {
    entries = markWholeObject(entries, target, toTarget);
  } else if (entries.length > 0 && !carried && (wasRestored || entries.some(isNearRule))) {
    // A carried value may be one that the steps can map, though no other field hides it. So it must get no mark.
    entries = markEntries(entries, { trip, target, base: bases.at(-1)!, isFinal: showsNewFields });
  }
  if (passing.length === 0 && !carried) return entries;

  const parents = findDissolvedParents(
    { value: source, shape: toSource.shape },
    { value: target, shape: toTarget.shape },
    passing,
  );
  const more = [...parents.map((path): Entry => ({ path, create: true })), ...(carried?.unplaced ?? [])];
  const taken = new Set(entries.map((entry) => canonicalJson(entry.path)));
  return [...entries, ...more.filter((entry) => !taken.has(canonicalJson(entry.path)))];
}

/** The start of a path, up to the first list or map. A rule on one element may concern all that lies in it. */
function membersAbove(path: EntryPath, root: Shape): string[] {
  const members: string[] = [];
  let shape: Shape | undefined = root;
  for (const segment of path) {
    shape = typeof segment === 'string' ? shape.fields.get(segment) : undefined;
    if (!shape) break;
    members.push(segment as string);
  }
  return members;
}

/** Marks the entries that hold fields which the shape lacks, as when our copy of the CRD is older than the cluster's. */
export function markUnknown(entries: readonly Entry[], source: JsonObject, shape: Shape): Entry[] {
  const inSource = pathReader(source, shape);
  const inKnownPart = pathReader(conform(source, shape, { keepMistyped: () => true }), shape);
  return entries.map((entry) =>
    equal(inSource(entry.path), inKnownPart(entry.path)) ? entry : { ...entry, unknown: true },
  );
}

/** Reads an object at the paths of entries. Each list is indexed once. */
function pathReader(root: Json | undefined, rootShape: Shape): (path: EntryPath) => Json | undefined {
  const indexes = new Map<Json, KeyedItems | undefined>();
  return (path) => {
    let value = root;
    let shape = rootShape;
    for (const segment of path) {
      if (typeof segment === 'string') {
        value = get(value, segment);
        shape = fieldShape(shape, segment);
      } else if (isList(value) && isKeyed(shape)) {
        if (!indexes.has(value)) indexes.set(value, byKey(value, shape));
        value = indexes.get(value)?.get(canonicalJson(segment));
        shape = shape.items ?? shape;
      }
    }
    return value;
  };
}
