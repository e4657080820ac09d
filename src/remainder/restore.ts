import type { JsonObject } from '../values/value.js';
import { correspond, leadsTo } from './check.js';
import { decodeEntries, type Texts } from './encoding.js';
import { unpack } from './packing.js';
import { Plan, type Change } from './plan.js';
import { rebuild } from './rebuild.js';
import { search } from './search.js';
import type { Crossing } from './way.js';

const MAX_TRIES = 64;
/** Each try goes over all entries, so very large remainders get fewer of them. */
const MAX_CHARACTERS_TRIED = 64 * 1024 * 1024;

export interface Restored {
  /** `undefined` if the steps refuse the source and the entries cannot stand in for them. */
  readonly target: JsonObject | undefined;
  /** How many entries were unreadable, or overtaken by an edit. */
  readonly dropped: number;
}

/** Converts the source and puts back as much of the target version's saved data as does not contradict it. */
export function restore(
  { source, there, back, home, live }: Crossing,
  stored: Texts,
  isAcceptable: (target: JsonObject) => boolean,
): Restored {
  const texts = unpack(stored);
  const converted = there.convert(source);
  const plan = new Plan(converted ?? { metadata: source.metadata }, there.shape, decodeEntries(texts), live);

  // A retired version's schema no longer prunes what it did when the entries were saved. Nobody edits through it, so
  // what counts is that the version before it shows no change.
  const atHome = converted && home?.convert(converted);
  const goesUnseen = (candidate: JsonObject): boolean => Boolean(home && atHome && leadsTo(candidate, atHome, home));

  let target = converted;
  const accepts = (changes: readonly Change[]): boolean => {
    const candidate = rebuild(plan.root, new Set(changes)) as JsonObject;
    if (!isAcceptable(candidate)) return false;
    // With no conversion to start from, the entries must be the whole object, and give exactly this source.
    const passes = converted
      ? correspond(source, candidate, there, back) || goesUnseen(candidate)
      : leadsTo(candidate, source, back);
    if (passes) target = candidate;
    return passes;
  };

  const characters = [...texts.values()].reduce((sum, text) => sum + text.length + 64, 0);
  const maxTries = converted ? Math.min(MAX_TRIES, Math.ceil(MAX_CHARACTERS_TRIED / characters)) : 1;
  const kept = plan.changes.length ? search(plan.changes, accepts, maxTries) : [];
  return { target, dropped: texts.size - new Set(kept.flatMap((change) => [...change.entries])).size };
}
