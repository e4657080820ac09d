import type { Conforming } from '../../schema/conform.js';
import { itemShape, type Shape } from '../../schema/shape.js';
import { canonicalJson, parseJson } from '../../json/text.js';
import { isList, isObject, type Json } from '../../json/value.js';
import type { Entry, EntryPath, Segment } from '../entry.js';
import { byKey, fieldShape } from '../../schema/keyed-list.js';

/**
 * The structs of the source that the target lacks, and that entries of a version further back may need as a parent.
 * Say v1 has `retries`, v2 `retry.count` and v3 also `retry.backoff`: deleting `retries` must leave v2 a `retry`.
 */
export function findDissolvedParents(source: Conforming, target: Conforming, passing: readonly Entry[]): EntryPath[] {
  const structs = structsOf(source.value, source.shape);
  const created = new Set(passing.filter((entry) => entry.create).map((entry) => canonicalJson(entry.path)));
  const needed = new Set<string>();
  // If a parent has another name in this version, it could be any struct. Then all of them count as needed.
  let renamed = false;
  for (const { path } of passing) {
    for (const [depth, segment] of path.slice(0, MAX_PARENTS).entries()) {
      const parent = canonicalJson(path.slice(0, depth));
      if (created.has(parent)) break;
      if (structs.has(parent)) needed.add(parent);
      else renamed ||= typeof segment === 'string';
    }
  }
  const surviving = structsOf(target.value, target.shape);
  return [...structs]
    .filter(([id, path]) => typeof path.at(-1) === 'string' && !surviving.has(id) && (renamed || needed.has(id)))
    .map(([, path]) => path);
}

/** Bounds the work that a forged path can cause. */
const MAX_PARENTS = 32;

function structsOf(root: Json, rootShape: Shape): Map<string, EntryPath> {
  const structs = new Map<string, EntryPath>();
  const walk = (value: Json, shape: Shape, path: EntryPath): void => {
    if (isObject(value) && !shape.atomic) {
      structs.set(canonicalJson(path), path);
      for (const key of Object.keys(value)) walk(value[key]!, fieldShape(shape, key), [...path, key]);
    } else if (isList(value) && shape.listKeys) {
      for (const [id, item] of byKey(value, shape) ?? [])
        walk(item, itemShape(shape), [...path, parseJson(id) as Segment]);
    }
  };
  walk(root, rootShape, []);
  return structs;
}
