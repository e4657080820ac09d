import { shapeAt } from '../../schema/places.js';
import type { Shape } from '../../schema/shape.js';
import { childrenOf, valueAt, withValueAt, type FieldPath } from '../../json/field.js';
import type { Json, JsonObject } from '../../json/value.js';
import { plainest } from './scalars.js';

const MAX_TRIES = 1500;
const NOT_ASCII = /\P{ASCII}/u;
const FIXED = /^(apiVersion|kind|metadata|metadata,name|metadata,namespace)$/;

/**
 * The smallest object found for which `fails` still holds: nothing more can be deleted from it, and its values are
 * the plainest that will do. It needs no generator, so it shrinks manifests and live objects too.
 */
export async function shrink(
  start: JsonObject,
  fails: (object: JsonObject) => boolean | Promise<boolean>,
  root: Shape,
  isSampled: (path: FieldPath) => boolean,
): Promise<JsonObject> {
  let object = start;
  let tries = 0;
  const set = async (path: FieldPath, value: Json | undefined): Promise<boolean> => {
    const candidate = withValueAt(object, path, value);
    if (++tries > MAX_TRIES || !(await fails(candidate))) return false;
    object = candidate;
    return true;
  };
  const visit = async (path: FieldPath): Promise<void> => {
    // Last first, so that deleting an item does not shift the other indexes.
    for (const [step, child] of childrenOf(valueAt(object, path)).toReversed()) {
      const field = [...path, step];
      const isFixed = FIXED.test(field.join());
      if ((!isFixed && (await set(field, undefined))) || isSampled(field)) continue;
      const plain = plainest(child, shapeAt(root, field));
      if (plain === child) await visit(field);
      else if (!isFixed && !(await set(field, plain)) && typeof child === 'string' && NOT_ASCII.test(child)) {
        // Otherwise those characters would be taken for the cause.
        await set(field, child.replace(new RegExp(NOT_ASCII, 'gu'), 'x'));
      }
    }
  };
  for (let before; before !== object;) {
    before = object;
    await visit([]);
  }
  return object;
}
