// Carried entries hold what could not be put back when an object was converted to their version. They stay on that
// object, and become ordinary entries when it is next converted to another version.
import { withoutDefaults } from '../schema/defaults.js';
import type { Shape } from '../schema/shape.js';
import type { Json, JsonObject } from '../json/value.js';
import { NodeReader, type RestoreNode } from './changes/node.js';
import { Plan } from './changes/plan.js';
import { withChangesAsSaved } from './changes/rebuild.js';
import { readEntries } from './encoding.js';
import type { Entry, Texts } from './entry.js';

/** An object, with what its carried entries hold. */
export interface Carried {
  /** With all the carried values. This is what has to be saved. */
  readonly withAll: JsonObject;
  /** With the carried fields that its schema lacks. The steps see these, since the next version may have them. */
  readonly withUnknownFields: JsonObject;
  /** The entries that still have no place in it. */
  readonly unplaced: readonly Entry[];
}

/** A carried value is left out if a client has since set its field, or deleted its parent. */
export function pickUpCarried(source: JsonObject, shape: Shape, texts: Texts | undefined): Carried | undefined {
  if (!texts) return undefined;
  const written = new NodeReader(withoutDefaults(source, shape));
  const probe = { valueWithoutDefaults: (node: RestoreNode): Json | undefined => written.valueAt(node) };
  const { root, changes, unplaced } = new Plan(source, shape, readEntries(texts), { probe });
  const unedited = changes.filter(({ edit }) => !edit);
  return {
    withAll: withChangesAsSaved(root, unedited),
    withUnknownFields: withChangesAsSaved(
      root,
      unedited.filter(({ node }) => node.isUnknown),
    ),
    unplaced: [...unplaced],
  };
}
