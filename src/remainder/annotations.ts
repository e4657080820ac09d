import { xrdOf } from '../crossplane/xrd.js';
import { kindsOf, type Crd } from '../schema/crd.js';
import { annotationBytes, MAX_ANNOTATION_BYTES } from '../schema/metadata.js';
import { put, type JsonObject, type Members } from '../json/value.js';
import { hashText, type Texts } from './entry.js';
import { pack } from './packing.js';

/** The entries that an object has, by group. A version's ordinary entries are the group of its own name. */
export type Remainder = Map<string, Texts>;

/** The group for a version's values that could not be put back yet. No version has a dot in its name. */
export function carriedGroup(version: string): string {
  return `${version}.carried`;
}

/** The group for a version's values whose field holds another value now. They are never put back. */
export function overruledGroup(version: string): string {
  return `${version}.overruled`;
}

/** The version whose data a group holds. */
export function versionOfGroup(group: string): string {
  return group.split('.', 1)[0]!;
}

/** Keeps one kind's entries under keys of the form `<kind>.<version>.<hash of the group>.crdshift1/<name>`. */
export class RemainderAnnotations {
  /** Entries are written under the first, and read under all. */
  readonly #heads: readonly string[];
  readonly #tail: string;

  /** What the keys of all the group's kinds have between the version and the name. */
  static suffixFor(group: string): string {
    return `.${hashText(group, 6)}.crdshift1/`;
  }

  /**
   * Crossplane copies a claim's annotations to its composite. The two kinds share their keys, under the XRD's plural,
   * so the copy holds for the composite too. Format 1 also allows keys under their own kinds.
   */
  static of(crd: Crd): RemainderAnnotations {
    const sharedName = xrdOf(crd)?.name.split('.', 1) ?? [];
    return new RemainderAnnotations(crd.spec.group, ...sharedName, ...kindsOf(crd));
  }

  constructor(group: string, ...kinds: string[]) {
    this.#heads = kinds.map((kind) => `${kind.toLowerCase()}.`);
    this.#tail = RemainderAnnotations.suffixFor(group);
  }

  prefix(group: string): string {
    return this.#heads[0] + group + this.#tail;
  }

  /** The group and the name of the entry that a key holds, if it holds one of this kind. */
  parseKey(key: string): { group: string; name: string } | undefined {
    const head = this.#heads.find((each) => key.startsWith(each));
    const end = head ? key.indexOf(this.#tail, head.length) : -1;
    return end < 0 ? undefined : { group: key.slice(head!.length, end), name: key.slice(end + this.#tail.length) };
  }

  /** Separates this kind's entries from the user's own annotations. Those of other kinds or formats count as the user's. */
  take(annotations: JsonObject): { own: JsonObject; remainder: Remainder } {
    const remainder = new Map<string, Map<string, string>>();
    let room = MAX_ANNOTATION_BYTES;
    const own: Members = {};
    let hasEntries = false;
    for (const key in annotations) {
      const text = annotations[key];
      const place = this.parseKey(key);
      if (!place || typeof text !== 'string') {
        put(own, key, text);
        continue;
      }
      hasEntries = true;
      // Entries past the limit cannot have been stored. They get here because a write is converted before it is refused.
      if (key.length + text.length > room) continue;
      room -= key.length + text.length;
      const texts = remainder.get(place.group) ?? new Map<string, string>();
      const isOutranked = texts.has(place.name) && !key.startsWith(this.#heads[0]!);
      if (!isOutranked) remainder.set(place.group, texts.set(place.name, text));
    }
    return { own: hasEntries ? own : annotations, remainder };
  }

  /** The groups as they are stored: in order, and packed one by one for as long as they exceed `room`. */
  fit(remainder: Remainder, room: number): { stored: Remainder; bytes: number } {
    const stored = new Map([...remainder].sort(([a], [b]) => (a < b ? -1 : 1)));
    let bytes = 0;
    for (const [group, texts] of stored) bytes += this.#bytesOf(group, texts);
    for (const [group, texts] of stored) {
      if (bytes <= room) break;
      const packed = pack(texts);
      const saving = this.#bytesOf(group, texts) - this.#bytesOf(group, packed);
      if (saving <= 0) continue;
      stored.set(group, packed);
      bytes -= saving;
    }
    return { stored, bytes };
  }

  /** The user's own annotations, and those of a remainder that is packed as far as they need the room. */
  write(own: JsonObject, remainder: Remainder): JsonObject {
    return this.writeFitted(own, this.fit(remainder, MAX_ANNOTATION_BYTES - annotationBytes(own)).stored);
  }

  writeFitted(own: JsonObject, stored: Remainder): JsonObject {
    const annotations: Members = {};
    for (const key in own) put(annotations, key, own[key]);
    for (const [group, texts] of stored) {
      const prefix = this.prefix(group);
      for (const [name, text] of texts) annotations[prefix + name] = text;
    }
    return annotations;
  }

  #bytesOf(group: string, texts: Texts): number {
    let bytes = Buffer.byteLength(this.prefix(group)) * texts.size;
    for (const [name, text] of texts) bytes += Buffer.byteLength(name) + Buffer.byteLength(text);
    return bytes;
  }
}
