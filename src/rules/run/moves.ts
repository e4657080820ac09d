// Takes a value from one place and puts it in another.
import { withValueAt } from '../../json/field.js';
import {
  formatPath,
  indexOfItem,
  isSameSegment,
  isSelector,
  type ItemSelector,
  type PathPattern,
} from '../../json/path.js';
import { get, isList, isObject, withMember, type Json, type JsonObject } from '../../json/value.js';
import { mistake } from '../arguments.js';
import { reaching, type Edit, type SetMember } from './sequence.js';
import type { Transform } from '../step.js';
import { visiting } from './transforms.js';

/** A segment that leads to one value at most. */
type Segment = string | ItemSelector;

/** Cuts a move's paths into the start that they share, and what follows in each. */
export function splitMovePaths(
  from: PathPattern,
  to: PathPattern,
): { common: PathPattern; source: Segment[]; target: Segment[] } {
  const shared = from.findIndex((segment, index) => !isSameSegment(segment, to[index]));
  if (shared < 0 && from.length === to.length)
    mistake('from and to are the same', 'to change a value in place, use at');
  if (shared < 0 || shared === to.length) {
    const help = shared < 0 ? 'at(from, wrap(key))' : 'at(to, reverse(wrap(key)))';
    mistake('one path of a move cannot lie inside the other', `use ${help}`);
  }
  const restOf = (path: PathPattern): Segment[] => {
    if (path.some((segment, index) => isSelector(segment) && path[index + 1] === segment.key)) {
      mistake(`${formatPath(path)} is the field that selects its item`, 'move the item, or another field of it');
    }
    const rest = path.slice(shared);
    if (rest.every((segment) => typeof segment === 'string' || isSelector(segment))) return rest;
    return mistake(
      `${formatPath(path)} has [] or * after the two paths part`,
      'move the whole list or map and give the move steps for its contents, or use a pair on the common parent',
    );
  };
  return { common: from.slice(0, shared), source: restOf(from), target: restOf(to) };
}

/** Moves a value between two paths that differ in their first segment. A whole item leaves its selecting field behind. */
export function moving(from: readonly Segment[], to: readonly Segment[], onTheWay: Transform | undefined): Transform {
  const last = from.at(-1);
  const needsObject = isSelector(to.at(-1));
  const move: Edit = (scope, context, set) => {
    const found = from.reduce(childOf, scope);
    if (found === undefined || !hasRoom(scope, to)) return scope;
    if (to.reduce(childOf, scope) != null) return without(scope, from, 0, set);

    let value: Json | undefined = isSelector(last) ? withMember(found as JsonObject, last.key, undefined) : found;
    // The steps run under the source's path, which their refusals and `root` need. The scope stays as it is.
    if (onTheWay) {
      const convert: Transform = (original) => {
        value = onTheWay(value!, context);
        return original;
      };
      from.reduceRight(visiting, convert)(scope, context);
    }
    if (value === undefined) return without(scope, from, 0, set);
    if (needsObject && !isObject(value)) return scope;
    return withValue(without(scope, from, 0, set), to, 0, value, set);
  };
  return typeof from[0] === 'string' && typeof to[0] === 'string' ? reaching({ edits: [move] }, move) : move;
}

function childOf(holder: Json | undefined, segment: Segment): Json | undefined {
  if (typeof segment === 'string') return get(holder, segment);
  return isList(holder) ? holder[indexOfItem(holder, segment)] : undefined;
}

/** Whether each parent on the path is missing, or of the kind that the path needs. */
function hasRoom(scope: Json, path: readonly Segment[]): boolean {
  let holder: Json | undefined = scope;
  for (const segment of path) {
    if (holder === undefined) return true;
    if (typeof segment === 'string' ? !isObject(holder) : !isList(holder)) return false;
    holder = childOf(holder, segment);
  }
  return true;
}

function withChild(
  holder: Json | undefined,
  segment: Segment,
  child: Json | undefined,
  set: SetMember = withMember,
): Json {
  if (typeof segment === 'string') return set((holder ?? {}) as JsonObject, segment, child);
  const list = (holder ?? []) as readonly Json[];
  const index = indexOfItem(list, segment);
  const item =
    child && withMember({ [segment.key]: segment.value, ...(child as JsonObject) }, segment.key, segment.value);
  return index < 0 ? [...list, item!] : withValueAt(list, [index], item);
}

/** The holder without the value at the path, and without the parents that this empties. `set` is for the holder alone. */
function without(holder: Json, path: readonly Segment[], depth: number, set?: SetMember): Json {
  const segment = path[depth]!;
  const rest = depth === path.length - 1 ? undefined : without(childOf(holder, segment)!, path, depth + 1);
  return withChild(holder, segment, rest && holdsMore(rest, segment) ? rest : undefined, set);
}

/** Whether a value has any item, or any member but the one that selects it. */
function holdsMore(value: Json, segment: Segment): boolean {
  if (isList(value)) return value.length > 0;
  const selecting = isSelector(segment) ? segment.key : undefined;
  for (const key in value as JsonObject) if (key !== selecting && get(value, key) !== undefined) return true;
  return false;
}

function withValue(
  holder: Json | undefined,
  path: readonly Segment[],
  depth: number,
  value: Json,
  set?: SetMember,
): Json {
  const segment = path[depth];
  if (segment === undefined) return value;
  return withChild(holder, segment, withValue(childOf(holder, segment), path, depth + 1, value), set);
}
