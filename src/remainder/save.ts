import { conform } from '../schema/conform.js';
import type { Shape } from '../schema/shape.js';
import { canonicalJson } from '../values/json.js';
import { equal, get, isList, type Json, type JsonObject } from '../values/value.js';
import { findDifferences } from './diff.js';
import type { Entry, EntryPath } from './entry.js';
import { byKey, fieldShape, isKeyed } from './keyed-list.js';
import { findDissolvedParents } from './parents.js';
import type { Crossing } from './way.js';

/** The entries that would bring the source back from this target. `passing` are those of versions further back. */
export function save({ source, there, back }: Crossing, target: JsonObject, passing: readonly Entry[]): Entry[] {
  // The apiserver may add the target's defaults before it asks for the way back, or may not.
  const forms = new Set([target, there.defaulted(target)]);
  const bases = [...forms].map((form) => back.convert(form) ?? { metadata: target.metadata });
  const entries = findDifferences(source, bases, back.shape);
  if (passing.length === 0) return entries;

  const taken = new Set(entries.map((entry) => canonicalJson(entry.path)));
  const parents = findDissolvedParents(
    { value: source, shape: back.shape },
    { value: target, shape: there.shape },
    passing,
  );
  const missing = parents.filter((path) => !taken.has(canonicalJson(path)));
  return [...entries, ...missing.map((path): Entry => ({ path, create: true }))];
}

/** Marks the entries that hold fields which the shape lacks, as when our copy of the CRD is older than the cluster's. */
export function markUnknown(entries: readonly Entry[], source: JsonObject, shape: Shape): Entry[] {
  const [inSource, inKnown] = [source, conform(source, shape, { keepMistyped: () => true })].map((root) =>
    finder(root, shape),
  );
  return entries.map((entry) =>
    equal(inSource!(entry.path), inKnown!(entry.path)) ? entry : { ...entry, unknown: true },
  );
}

function finder(root: Json | undefined, rootShape: Shape): (path: EntryPath) => Json | undefined {
  const indexes = new Map<Json, ReturnType<typeof byKey>>();
  return (path) => {
    let [value, shape] = [root, rootShape];
    for (const segment of path) {
      if (typeof segment === 'string') [value, shape] = [get(value, segment), fieldShape(shape, segment)];
      else if (isList(value) && isKeyed(shape)) {
        if (!indexes.has(value)) indexes.set(value, byKey(value, shape));
        [value, shape] = [indexes.get(value)?.get(canonicalJson(segment)), shape.items ?? shape];
      }
    }
    return value;
  };
}
