import { itemShape, type Shape } from '../../schema/shape.js';
import { withDefaults, type RoundTrip, type Runner } from '../../steps/runner.js';
import { equal, get, isList, isObject, keysOf, mapItems, mapMembers } from '../../json/value.js';
import type { Json, JsonObject } from '../../json/value.js';
import { byKey, fieldShape } from '../../schema/keyed-list.js';
import type { Verdict } from './search.js';

/**
 * Whether a candidate, the converted object with some saved values put back, still agrees with what the client wrote.
 * A saved value that would undo an edit does not, which is what makes edits win.
 */
export function judgeCandidate(candidate: JsonObject, trips: readonly RoundTrip[]): Verdict {
  if (trips.some((trip) => correspond(trip, candidate))) return 'passes';
  return trips.some((trip) => trip.toSource.convert(candidate)) ? 'contradicts' : 'refused';
}

/**
 * Whether two objects can be the same one, seen through two versions. The test is symmetric, so a pair that passed on
 * the way out passes on the way back.
 */
function correspond({ source, toTarget, toSource }: RoundTrip, target: JsonObject): boolean {
  if (convertsTo(target, source, toSource) || convertsTo(source, target, toTarget)) return true;
  return nearlyConvertsTo(target, source, toSource, toTarget) && nearlyConvertsTo(source, target, toTarget, toSource);
}

function convertsTo(start: JsonObject, end: JsonObject, runner: Runner): boolean {
  const result = convertLike(start, end, runner);
  return result !== undefined && equal(withDefaults(result, runner), withDefaults(end, runner));
}

/** Whether `start` converts to `end`, except for what a round trip would change in `end` anyway. */
function nearlyConvertsTo(start: JsonObject, end: JsonObject, runner: Runner, opposite: Runner): boolean {
  const result = convertLike(start, end, runner);
  const away = convertLike(end, start, opposite);
  if (!result || !away) return false;
  const forms = [end, runner.convert(away), runner.convert(withDefaults(away, opposite))];
  const allowed = forms.flatMap((form) => (form ? [withDefaults(form, runner)] : []));
  return agrees(withDefaults(result, runner), allowed, runner.shape);
}

/** Converts, and spells an empty parent as `null` wherever `model` does: that is how apply leaves a nullable one. */
function convertLike(body: JsonObject, model: JsonObject, runner: Runner): JsonObject | undefined {
  const result = runner.convert(body);
  return result && (withNullsOf(result, model) as JsonObject);
}

function withNullsOf(value: Json, model: Json | undefined): Json {
  if (value === model || typeof value !== 'object' || typeof model !== 'object') return value;
  if (model === null) return holdsNothing(value) ? null : value;
  if (isObject(value)) return mapMembers(value, (member, key) => withNullsOf(member, get(model, key)));
  return isList(value) && isList(model) ? mapItems(value, (item, index) => withNullsOf(item, model[index])) : value;
}

function holdsNothing(value: Json | undefined): boolean {
  if (isList(value)) return value.length === 0;
  return isObject(value) && Object.values(value).every(holdsNothing);
}

/** Whether every leaf has the value that one of `allowed` has there. */
function agrees(value: Json | undefined, allowed: readonly (Json | undefined)[], shape: Shape): boolean {
  if (allowed.some((other) => equal(value, other))) return true;

  // Apply and Go clients drop empty lists and maps, so a missing one counts as empty.
  const empty = shape.type === 'array' || shape.items ? [] : shape.values && {};
  if (empty && (value === undefined || allowed.includes(undefined))) {
    const [filled, ...others] = [value, ...allowed].map((each) => (each === undefined ? empty : each));
    return agrees(filled, others, shape);
  }
  if (isList(value)) return listAgrees(value, allowed.filter(isList), shape);
  if (!isObject(value) || !allowed.some(isObject)) return false;
  return keysOf([value, ...allowed]).every((key) => {
    const members = allowed.map((other) => get(other, key));
    return agrees(get(value, key), members, fieldShape(shape, key));
  });
}

function listAgrees(list: readonly Json[], allowed: readonly (readonly Json[])[], shape: Shape): boolean {
  const items = byKey(list, shape);
  const others = allowed.map((other) => byKey(other, shape));
  if (items && others.every((other) => other !== undefined)) {
    const itemsWith = (id: string): (Json | undefined)[] => others.map((other) => other.get(id));
    const hasSameKeys = others.some((other) => equal([...other.keys()], [...items.keys()]));
    return hasSameKeys && [...items].every(([id, item]) => agrees(item, itemsWith(id), itemShape(shape)));
  }
  const equallyLong = allowed.filter((other) => other.length === list.length);
  const itemsAt = (index: number): (Json | undefined)[] => equallyLong.map((other) => other[index]);
  return equallyLong.length > 0 && list.every((item, index) => agrees(item, itemsAt(index), itemShape(shape)));
}
