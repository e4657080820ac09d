import type { RoundTrip } from '../../steps/runner.js';
import { bodyOf } from '../../steps/body.js';
import { withoutDefaults } from '../../schema/defaults.js';
import { fieldsOf } from '../../values/field.js';
import { get, isList, isObject, type Json, type JsonObject } from '../../values/value.js';
import type { Segment } from '../entry.js';
import { segmentOf, seedOf } from '../keyed-list.js';
import { keysAt, NodeReader, type RestoreNode } from './node.js';

/**
 * Asks the steps why a place differs from what an entry expects. The cause may be a client's edit, but also a default
 * or a corrected config, and those must not cost the saved value.
 */
export class StepProbe {
  readonly #trip: RoundTrip;
  readonly #source: NodeReader;
  #withoutDefaults: NodeReader | undefined;

  constructor(trip: RoundTrip) {
    this.#trip = trip;
    this.#source = new NodeReader(trip.source);
  }

  /** What the steps would give at the node, if the source had none of the values that its defaults give. */
  valueWithoutDefaults(node: RestoreNode): Json | undefined {
    const { source, toTarget, toSource } = this.#trip;
    if (!toSource.shape.hasDefaults) return node.current;
    this.#withoutDefaults ??= new NodeReader(
      toTarget.convert(withoutDefaults(source, toSource.shape) as JsonObject) ?? toTarget.convert(source),
    );
    return this.#withoutDefaults.valueAt(node);
  }

  /** Whether the source still has a list or map that the converted object lacks. Then no client deleted it. */
  isStillInSource(collection: RestoreNode): boolean {
    const value = this.#source.valueAt(collection);
    return typeof value === 'object' && Object.keys(value ?? {}).length > 0;
  }

  /** What the steps now call an item of a keyed list or a value of a map, as when the config has gained a table. */
  newSegmentOf(collection: RestoreNode, segment: Segment): Segment | undefined {
    const alone = typeof segment === 'string' ? { [segment]: {} } : [seedOf(segment)];
    const returned = readAlone(collection, this.#roundTrip(collection, alone));
    if (isList(returned)) return returned.length === 1 ? segmentOf(returned[0]!, collection.shape) : undefined;
    const keys = isObject(returned) ? Object.keys(returned) : [];
    return keys.length === 1 ? keys[0] : undefined;
  }

  /** The source version's spellings of the values in a list item. Before a table was written, the item had those. */
  sourceValuesOf(list: RestoreNode, item: Json): Json[] {
    const source = this.#trip.toSource.convert(placeAlone(list, [item]));
    return fieldsOf(source ?? {}).flatMap(([, value]) => (typeof value === 'object' ? [] : [value]));
  }

  #roundTrip(node: RestoreNode, value: Json): JsonObject | undefined {
    const source = this.#trip.toSource.convert(placeAlone(node, value));
    return source && this.#trip.toTarget.convert(source);
  }
}

/** An object that has nothing but this value at the node, and the keys of the items around it. */
function placeAlone({ parent, segment }: RestoreNode, value: Json): JsonObject {
  if (!parent) return bodyOf(value as JsonObject);
  return placeAlone(parent, typeof segment === 'string' ? { ...keysAt(parent), [segment]: value } : [value]);
}

/** The opposite of `placeAlone`. */
function readAlone({ parent, segment }: RestoreNode, object: Json | undefined): Json | undefined {
  if (!parent) return object;
  const container = readAlone(parent, object);
  if (typeof segment === 'string') return get(container, segment);
  return isList(container) ? container[0] : undefined;
}
