import { itemShape, type Shape } from '../schema/shape.js';
import { equal, get, isList, isObject, keysOf, type Json, type JsonObject } from '../values/value.js';
import { byKey, fieldShape } from './keyed-list.js';
import type { Span, Way } from './way.js';

/**
 * Whether two objects can be the same one, seen through two versions. This is what makes edits win: saved data comes
 * back only if the result still is what the client wrote. It is symmetric, so what passed going out passes coming back.
 */
export function correspond({ source, there, back }: Span, target: JsonObject): boolean {
  if (leadsTo(target, source, back) || leadsTo(source, target, there)) return true;
  return comesClose(target, source, back, there) && comesClose(source, target, there, back);
}

export function leadsTo(start: JsonObject, end: JsonObject, way: Way): boolean {
  const result = way.convert(start);
  return result !== undefined && equal(way.defaulted(result), way.defaulted(end));
}

/** Whether `start` converts to `end`, but for what a round trip would change in `end` anyway. */
function comesClose(start: JsonObject, end: JsonObject, way: Way, opposite: Way): boolean {
  const [result, away] = [way.convert(start), opposite.convert(end)];
  if (!result || !away) return false;
  const forms = [end, way.convert(away), way.convert(opposite.defaulted(away))];
  const allowed = forms.flatMap((form) => (form ? [way.defaulted(form)] : []));
  return agrees(way.defaulted(result), allowed, way.shape);
}

/** Whether every leaf has the value that one of `allowed` has there. */
function agrees(value: Json | undefined, allowed: readonly (Json | undefined)[], shape: Shape): boolean {
  if (allowed.some((other) => equal(value, other))) return true;

  // Apply and Go clients drop empty lists and maps.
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
  const [items, ...others] = [list, ...allowed].map((each) => byKey(each, shape));
  if (items && others.every((other) => other !== undefined)) {
    const itemsAgree = ([id, item]: [string, Json]): boolean =>
      agrees(
        item,
        others.map((other) => other.get(id)),
        itemShape(shape),
      );
    return others.some((other) => equal([...other.keys()], [...items.keys()])) && [...items].every(itemsAgree);
  }
  const alike = allowed.filter((other) => other.length === list.length);
  return (
    alike.length > 0 &&
    list.every((item, index) =>
      agrees(
        item,
        alike.map((other) => other[index]),
        itemShape(shape),
      ),
    )
  );
}
