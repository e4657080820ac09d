// Halving over a whole object costs its size for every try, so it cannot find many edits in a long list. Here each few
// changes are tried on a slice: a small object with their own list items or fields, and a little of what is around them.
import { itemShape, type Shape } from '../../schema/shape.js';
import type { RoundTrip } from '../../steps/runner.js';
import { bodyOf } from '../../steps/body.js';
import { isList, isObject, put, type Json, type JsonObject, type Members } from '../../json/value.js';
import { changesUnder, holdsList, itemsOf, type Change, type RestoreNode } from '../changes/node.js';
import { rebuild } from '../changes/rebuild.js';
import { fieldShape } from '../../schema/keyed-list.js';
import { judgeCandidate } from './correspond.js';
import { search, type Verdict } from './search.js';

/** So many changes are tried together. For no more than this, slices are not needed. */
export const CHANGES_PER_SLICE = 16;
/** How much of each list and map a slice keeps around its own items. */
const MAX_CONTEXT_VALUES = 32;
const MAX_CONTEXT_TEXT = 256;

/** Makes a whole object from the value of one node. */
type Embed = (value: Json | undefined) => JsonObject;

/** The changes that fail in their slices. Steps see less there, so a failure is a strong hint and no proof. */
export function judgeInSlices(root: RestoreNode, trips: readonly RoundTrip[]): Map<Change, Verdict> {
  const failures = new Map<Change, Verdict>();

  function visit(node: RestoreNode, embed: Embed): void {
    const context = new Context(node);
    let children: RestoreNode[] = [];
    let changes: Change[] = [];
    const judgeSlice = (): void => {
      judgeChildren(children, changes, (values) => embed(context.with(values)));
      children = [];
      changes = [];
    };
    for (const child of node.children.values()) {
      const own = changesUnder(child);
      if (own.size > CHANGES_PER_SLICE) {
        visit(child, (value) => embed(context.with([[child, value]])));
      } else if (own.size > 0) {
        children.push(child);
        changes.push(...own);
        if (changes.length >= CHANGES_PER_SLICE) judgeSlice();
      }
    }
    if (changes.length > 0) judgeSlice();
  }

  function judgeChildren(
    children: RestoreNode[],
    changes: Change[],
    sliceOf: (values: ChildValues) => JsonObject,
  ): void {
    const sliceWith = (chosen: readonly Change[]): JsonObject => {
      const selection = { changes: new Set(chosen) };
      return sliceOf(children.map((child) => [child, rebuild(child, selection)]));
    };
    // What the client wrote of this slice is what the slice converts back to with nothing restored.
    const unchanged = sliceWith([]);
    const sliceTrips = trips.flatMap((trip) => {
      const source = trip.toSource.convert(unchanged);
      return source ? [{ ...trip, source }] : [];
    });
    if (sliceTrips.length === 0) return;
    const judge = (chosen: readonly Change[]): Verdict => judgeCandidate(sliceWith(chosen), sliceTrips);
    const { contradicted, undecided } = search(changes, judge, { maxTries: Infinity });
    for (const change of contradicted) failures.set(change, 'contradicts');
    for (const change of undecided) failures.set(change, 'refused');
  }

  visit(root, (value) => bodyOf(value as JsonObject));
  return failures;
}

type ChildValues = readonly (readonly [child: RestoreNode, value: Json | undefined])[];

/** The shortened value of a node, into which the values of some children are put. */
class Context {
  readonly #node: RestoreNode;
  readonly #shortened: Json | undefined;
  /** For a list, the ids of the items in `#shortened`. */
  readonly #ids: readonly string[];

  constructor(node: RestoreNode) {
    this.#node = node;
    this.#shortened = shorten(node.current, node.shape);
    const count = isList(this.#shortened) ? this.#shortened.length : 0;
    this.#ids = count > 0 ? [...(itemsOf(node)?.keys() ?? [])].slice(0, count) : [];
  }

  with(values: ChildValues): Json | undefined {
    const shortened = this.#shortened;
    if (shortened == null && values.every(([, value]) => value === undefined)) return shortened;
    if (holdsList(this.#node)) {
      const items = new Map(this.#ids.map((id, index) => [id, isList(shortened) ? shortened[index] : undefined]));
      for (const [child, value] of values) items.set(child.id, value);
      return [...items.values()].filter((item) => item !== undefined);
    }
    const members: Members = isObject(shortened) ? { ...shortened } : {};
    for (const [child, value] of values) put(members, child.id, value);
    return members;
  }
}

/** The value with all the fields of its structs, but only the start of each list and map, and no long text. */
function shorten(value: Json | undefined, shape: Shape): Json | undefined {
  if (typeof value === 'string') return value.length > MAX_CONTEXT_TEXT ? undefined : value;
  let room = MAX_CONTEXT_VALUES;
  const takeElement = (element: Json, elementShape: Shape): Json | undefined => {
    if (room <= 0) return undefined;
    const shortened = shorten(element, elementShape);
    room -= countValues(shortened);
    return shortened;
  };
  if (isList(value)) {
    const items: Json[] = [];
    for (const item of value) {
      const shortened = takeElement(item, itemShape(shape));
      if (shortened === undefined) break;
      items.push(shortened);
    }
    return items;
  }
  if (!isObject(value)) return value;
  const members: Members = {};
  for (const [key, member] of Object.entries(value)) {
    const take = shape.fields.has(key) ? shorten : takeElement;
    put(members, key, take(member!, fieldShape(shape, key)));
  }
  return members;
}

export function countValues(value: Json | undefined): number {
  if (typeof value !== 'object' || value === null) return 1;
  return Object.values(value).reduce((sum: number, member) => sum + countValues(member), 1);
}
