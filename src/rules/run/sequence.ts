// Runs transforms one after another. Each copies the objects on its path, so many rules on one wide object would cost
// their number times its width. Neighbours therefore share one descent, and many on one object share one copy of it.
import { isSelector, type PatternSegment } from '../../json/path.js';
import { get, isObject, put, type Json, type JsonObject, type Members } from '../../json/value.js';
import type { Transform } from '../step.js';

/** Fewer transforms than this are quicker with a copy each. */
const WORTH_SHARING = 8;

/** All that a transform reads and writes of its scope. */
interface Reach {
  /** These members, if the scope is an object. */
  readonly members?: readonly string[];
  /** If it only runs `inner` under one segment: that, and how to run another transform there. */
  readonly descent?: { readonly segment: PatternSegment; readonly inner: Transform; readonly around: Descend };
}

type Descend = (inner: Transform, segment: PatternSegment) => Transform;

const reaches = new WeakMap<Transform, Reach>();

export const keep: Transform = (value) => value;

/** Declares what a transform touches. One that declares nothing always gets its whole scope. */
export function reaching(reach: Reach, transform: Transform): Transform {
  reaches.set(transform, reach);
  return transform;
}

export function inSequence(transforms: readonly Transform[]): Transform {
  const active = transforms.filter((transform) => transform !== keep);
  if (active.length < 2) return active[0] ?? keep;
  const plain = oneByOne(active);
  const joined = runsOf(active, hasSameDescent).map(withOneDescent);
  const shared = oneByOne(runsOf(joined, (a, b) => !!membersOf(a) && !!membersOf(b)).flatMap(withOneCopy));

  // An expression that reads `root` must find the object as the steps before it have left it.
  const sequence: Transform = (value, context) => (context.ancestors ? plain : shared)(value, context);
  const members = active.every(membersOf) ? [...new Set(active.flatMap((each) => membersOf(each)!))] : undefined;
  return members ? reaching({ members }, sequence) : sequence;
}

function oneByOne(transforms: readonly Transform[]): Transform {
  return (input, context) => {
    let value: Json | undefined = input;
    for (let index = 0; index < transforms.length && value !== undefined; index++) {
      value = transforms[index]!(value, context);
    }
    return value;
  };
}

function withOneDescent(run: readonly Transform[]): Transform {
  if (run.length === 1) return run[0]!;
  const descents = run.map((transform) => reaches.get(transform)!.descent!);
  const { around, segment } = descents[0]!;
  return around(inSequence(descents.map(({ inner }) => inner)), segment);
}

/** Each transform gets an object of only its own members, and its result is written into the one copy. */
function withOneCopy(run: readonly Transform[]): readonly Transform[] {
  if (run.length < WORTH_SHARING) return run;
  const steps = run.map((transform) => ({ transform, members: membersOf(transform)! }));
  const together: Transform = (scope, context) => {
    if (!isObject(scope)) return scope;
    let copy: Members | undefined;
    for (const { transform, members } of steps) {
      const part: Members = {};
      for (const key of members) put(part, key, get(copy ?? scope, key));
      const result = transform(part, context) as JsonObject;
      if (result === part) continue;
      copy ??= { ...scope };
      for (const key of members) put(copy, key, get(result, key));
    }
    return copy ?? scope;
  };
  return [together];
}

/** An earlier step may change the field by which a selector finds its item. */
function hasSameDescent(first: Transform, second: Transform): boolean {
  const [one, other] = [first, second].map((transform) => reaches.get(transform)?.descent?.segment);
  return one !== undefined && one === other && !isSelector(one);
}

function membersOf(transform: Transform): readonly string[] | undefined {
  return reaches.get(transform)?.members;
}

/** Splits a list wherever two neighbours do not belong together. */
function runsOf<T>(items: readonly T[], belongTogether: (first: T, second: T) => boolean): T[][] {
  const runs: T[][] = [];
  for (const [index, item] of items.entries()) {
    if (index > 0 && belongTogether(items[index - 1]!, item)) runs.at(-1)!.push(item);
    else runs.push([item]);
  }
  return runs;
}
