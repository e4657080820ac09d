import type { RoundTrip } from '../../steps/runner.js';
import { valueAt } from '../../json/field.js';
import { isObject, put, type Members } from '../../json/value.js';
import type { Change, RestoreNode } from '../changes/node.js';
import { StepProbe, wordsIn } from '../changes/probe.js';
import type { Entry } from '../entry.js';

/**
 * For each entry, how the other version spells the names of the items and map values that it belongs to, where that
 * differs. If the table for those names is corrected, the entry can then still find them.
 */
export function findSourceNames(changes: readonly Change[], wayBack: RoundTrip): Map<Entry, Members> {
  const probe = new StepProbe(wayBack);
  const found = new Map<Entry, Members>();
  const spellings = new Map<RestoreNode, (readonly [string, string])[]>();
  let words: ReadonlySet<string> | undefined;

  function spellingsAt(node: RestoreNode, collection: RestoreNode): (readonly [string, string])[] {
    return namesOf(node, collection).flatMap(({ path, name }) => {
      words ??= wordsIn(wayBack.source);
      const sourceName = words.has(name) ? name : probe.sourceNameOf(collection, path, name);
      return sourceName === undefined || sourceName === name ? [] : [[name, sourceName] as const];
    });
  }

  for (const change of changes) {
    for (let { node } = change; node.parent; node = node.parent) {
      if (!node.isElement || node.current === undefined) continue;
      const pairs = spellings.get(node) ?? spellingsAt(node, node.parent);
      spellings.set(node, pairs);
      for (const [name, sourceName] of pairs) {
        for (const entry of change.entries) {
          const names = found.get(entry) ?? {};
          put(names, name, sourceName);
          found.set(entry, names);
        }
      }
    }
  }
  return found;
}

/** The texts that name an element, each with its path in the item. A map's key has an empty path. */
function namesOf(
  { segment, current }: RestoreNode,
  collection: RestoreNode,
): { path: readonly string[]; name: string }[] {
  if (typeof segment === 'string') return [{ path: [], name: segment }];
  const paths = isObject(segment) ? Object.keys(segment).map((key) => [key]) : (collection.nameFields ?? []);
  return paths.flatMap((path) => {
    const name = valueAt(current, path);
    return typeof name === 'string' ? [{ path, name }] : [];
  });
}
