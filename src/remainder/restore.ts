import type { Json, JsonObject } from '../values/value.js';
import { correspond, leadsTo } from './correspond.js';
import { decodeEntries, type Texts } from './encoding.js';
import { findOutgrown, onlyAdds } from './outgrown.js';
import { unpack } from './packing.js';
import { Plan, type Change } from './plan.js';
import { rebuild } from './rebuild.js';
import { search } from './search.js';
import type { Crossing } from './way.js';

const MAX_TRIES = 64;
/** Each try goes over the object and all entries, so very large ones get fewer tries. */
const MAX_VALUES_TRIED = 4_000_000;

export interface Restored {
  /** `undefined` if the steps refuse the source and the entries cannot stand in for them. */
  readonly target: JsonObject | undefined;
  /** How many entries were unreadable, or overtaken by an edit. */
  readonly dropped: number;
}

/** Converts the source and puts back as much of the target version's saved data as does not contradict it. */
export function restore(crossing: Crossing, stored: Texts, isAcceptable: (target: JsonObject) => boolean): Restored {
  const { source, there, back, home, live } = crossing;
  const texts = unpack(stored);
  const converted = there.convert(source);
  const { root, changes } = new Plan(
    converted ?? { metadata: source.metadata },
    there.shape,
    decodeEntries(texts),
    live,
  );
  const build = (chosen: readonly Change[]): JsonObject => rebuild(root, new Set(chosen)) as JsonObject;
  const restored = (target: JsonObject | undefined, kept: readonly Change[]): Restored => ({
    target,
    dropped: texts.size - new Set(kept.flatMap((change) => [...change.entries])).size,
  });
  if (changes.length === 0) return restored(converted, []);

  // A retired version's schema no longer prunes what it did when the entries were saved. Nobody edits through it, so
  // it is enough to agree with the version before it.
  const spans = home ? [crossing, home] : [crossing];
  const whole = build(changes);
  // With no conversion to start from, the entries must be the whole object, and give exactly this source.
  if (!converted) {
    const standsIn = isAcceptable(whole) && spans.some((span) => leadsTo(whole, span.source, span.back));
    return standsIn ? restored(whole, changes) : restored(undefined, []);
  }

  const passes = (candidate: JsonObject): boolean =>
    isAcceptable(candidate) && spans.some((span) => correspond(span, candidate));
  if (passes(whole)) return restored(whole, changes);

  // Either an edit contradicts some of the changes, or the steps have changed since they were saved.
  const outgrown = new Set(findOutgrown(root, crossing));
  const maxTries = Math.min(MAX_TRIES, Math.ceil(MAX_VALUES_TRIED / (countValues(whole) + 8 * changes.length)));
  const others = changes.filter((change) => !outgrown.has(change));
  const kept = search(others, (chosen) => passes(build(chosen)), maxTries, outgrown.size === 0);
  const target = build(kept);
  if (outgrown.size === 0) return restored(target, kept);

  const upgraded = build([...kept, ...outgrown]);
  const isHarmless = isAcceptable(upgraded) && onlyAdds(back.convert(target) ?? source, back.convert(upgraded));
  return isHarmless ? restored(upgraded, [...kept, ...outgrown]) : restored(target, kept);
}

function countValues(value: Json | undefined): number {
  if (typeof value !== 'object' || value === null) return 1;
  return Object.values(value).reduce((sum: number, member) => sum + countValues(member), 1);
}
