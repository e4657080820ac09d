import type { RoundTrip } from '../../steps/runner.js';
import { bodyOf } from '../../steps/body.js';
import { withoutDefaults } from '../../schema/defaults.js';
import { get, isList, isObject, mapMembers, type Json, type JsonObject } from '../../json/value.js';
import type { Entry, Segment } from '../entry.js';
import { segmentOf, seedOf } from '../../schema/keyed-list.js';
import { keysAt, NodeReader, type RestoreNode } from './node.js';

/** One spelling can serve every edit in a forged entry, and each of those costs its length. */
const MAX_SOURCE_NAME_LENGTH = 1024;

/**
 * Asks the steps why a place differs from what an entry expects. The cause may be a client's edit, but also a default
 * or a corrected config, and those must not cost the saved value.
 */
export class StepProbe {
  readonly #trip: RoundTrip;
  readonly #source: NodeReader;
  readonly #savedNames = new Map<Entry, ReadonlyMap<Json | undefined, string>>();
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

  /** Whether the source still has a list, a map or an element that the converted object lacks. Then no client deleted it. */
  isStillInSource(node: RestoreNode): boolean {
    const value = this.#source.valueAt(node);
    return typeof value === 'object' && Object.keys(value ?? {}).length > 0;
  }

  /** What the steps may now call an item of a keyed list or a value of a map, if a table for its name has changed. */
  newSegmentsOf(collection: RestoreNode, saved: Segment, { sourceNames }: Entry): Segment[] {
    const respell = (name: Json): Json => {
      const spelling = typeof name === 'string' ? get(sourceNames, name) : undefined;
      return typeof spelling === 'string' && spelling.length <= MAX_SOURCE_NAME_LENGTH ? spelling : name;
    };
    const segment = (isObject(saved) ? mapMembers(saved, respell) : respell(saved)) as Segment;
    const alone = typeof segment === 'string' ? { [segment]: {} } : [seedOf(segment)];
    const returned = readAlone(collection, this.#roundTrip(collection, alone));
    if (isList(returned)) return returned.map((item) => segmentOf(item, collection.shape));
    return isObject(returned) ? Object.keys(returned) : [];
  }

  /** What an item of an atomic list was called when the entry was saved, going by the source's name for it. */
  formerNameOf(list: RestoreNode, path: readonly string[], name: string, entry: Entry): string {
    const sourceName = this.sourceNameOf(list, path, name) ?? name;
    let savedNames = this.#savedNames.get(entry);
    savedNames ??= new Map(Object.entries(entry.sourceNames ?? {}).map(([saved, source]) => [source, saved]));
    this.#savedNames.set(entry, savedNames);
    return savedNames.get(sourceName) ?? sourceName;
  }

  /** The source version's spelling of a name: the field at `path` in a list's item or, with no path, a map's key. */
  sourceNameOf(collection: RestoreNode, path: readonly string[], name: string): string | undefined {
    const wordsWith = (text: string): Set<string> => {
      const item = path.reduceRight((inner: Json, key) => ({ [key]: inner }), text);
      return wordsIn(this.#trip.toSource.convert(placeAlone(collection, path.length > 0 ? [item] : { [text]: {} })));
    };
    // What both results have in common is not the name.
    const common = wordsWith(`${name}-other`);
    const words = [...wordsWith(name)].filter((word) => !common.has(word));
    return words.length === 1 ? words[0] : undefined;
  }

  #roundTrip(node: RestoreNode, value: Json): JsonObject | undefined {
    const source = this.#trip.toSource.convert(placeAlone(node, value));
    return source && this.#trip.toTarget.convert(source);
  }
}

/** Every key and every text in a value. */
export function wordsIn(value: Json | undefined, words: Set<string> = new Set()): Set<string> {
  if (typeof value === 'string') words.add(value);
  if (isList(value)) for (const item of value) wordsIn(item, words);
  if (isObject(value)) for (const key in value) wordsIn(value[key], words.add(key));
  return words;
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
