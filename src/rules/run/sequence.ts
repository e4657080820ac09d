// Runs transforms one after another. Each copies the objects on its path, so many rules on one wide object would cost
// their number times its width. Neighbours therefore share one descent, and many on one object share one copy of it.
import { isSelector, type PatternSegment } from '../../json/path.js';
import { put, withMember, type Json, type Members } from '../../json/value.js';
import type { RunContext, Transform } from '../step.js';

/** Fewer transforms than this are quicker with a copy each. */
const WORTH_SHARING = 8;

/** Gives the object with one member set, or deleted for `undefined`. It may change the object itself. */
export type SetMember = typeof withMember;

/** A transform that changes its scope only through `set`, and keeps no hold of it. By default, `set` makes a copy. */
export type Edit = (scope: Json, context: RunContext, set?: SetMember) => Json | undefined;

/** What a transform does to its scope. */
interface Reach {
  /** If it only changes members of an object: the edits that do the same. */
  readonly edits?: readonly Edit[];
  /** If it only runs `inner` under one segment: that, and how to run another transform there. */
  readonly descent?: { readonly segment: PatternSegment; readonly inner: Transform; readonly around: Descend };
}

type Descend = (inner: Transform, segment: PatternSegment) => Transform;

const reaches = new WeakMap<Transform, Reach>();

export const keep: Transform = (value) => value;

/** Declares what a transform touches. One that declares nothing shares no work with its neighbours. */
export function reaching(reach: Reach, transform: Transform): Transform {
  reaches.set(transform, reach);
  return transform;
}

export function inSequence(transforms: readonly Transform[]): Transform {
  const active = transforms.filter((transform) => transform !== keep);
  if (active.length < 2) return active[0] ?? keep;
  const plain = oneByOne(active);
  const joined = runsOf(active, hasSameDescent).map(withOneDescent);
  const shared = oneByOne(runsOf(joined, (a, b) => !!editsOf(a) && !!editsOf(b)).flatMap(withOneCopy));

  // An expression that reads `root` must find the object as the steps before it have left it.
  const sequence: Transform = (value, context) => (context.ancestors ? plain : shared)(value, context);
  return joined.every(editsOf) ? reaching({ edits: joined.flatMap((each) => editsOf(each)!) }, sequence) : sequence;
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

/** The first change copies the scope, and the later ones are written into that copy. */
function withOneCopy(run: readonly Transform[]): readonly Transform[] {
  if (run.length < WORTH_SHARING) return run;
  const edits = run.flatMap((transform) => editsOf(transform)!);
  const together: Transform = (scope, context) => {
    const set: SetMember = (object, key, value) => {
      if (object === scope) return withMember(object, key, value);
      put(object as Members, key, value);
      return object;
    };
    return edits.reduce((object, edit) => edit(object, context, set)!, scope);
  };
  return [together];
}

/** An earlier step may change the field by which a selector finds its item. */
function hasSameDescent(first: Transform, second: Transform): boolean {
  const [one, other] = [first, second].map((transform) => reaches.get(transform)?.descent?.segment);
  return one !== undefined && one === other && !isSelector(one);
}

function editsOf(transform: Transform): readonly Edit[] | undefined {
  return reaches.get(transform)?.edits;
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
