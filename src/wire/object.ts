import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { CrdshiftError } from '../errors.js';
import { parseJson, stringifyJson } from '../json/text.js';
import { get, put, type Json, type JsonObject, type Members } from '../json/value.js';
import type { Part } from './output.js';
import { invalidReview } from './review.js';
import type { Scanner } from './scanner.js';

// Parsing costs many times the memory of the text, so these bound it. The apiserver takes no object above 3 MiB,
// which escapes can make 18.
const MAX_OBJECTS = 200_000;
const MAX_OBJECT_BYTES = 24 << 20;
const MAX_OBJECT_VALUES = 1_000_000;

/** Below this many bytes, writing a value anew costs no more than finding and copying its text. */
const WORTH_COPYING = 1024;
/** Stands for a range of the request in the text of the reply. No client ever sees it, so no data can imitate it. */
const MARKER = randomUUID();

type Range = readonly [start: number, end: number];

/** An object that has been checked and not yet parsed. */
export interface RawObject {
  readonly bytes: Buffer;
  /** Where its managedFields lie. Often half of it, and no step sees them, so they are never parsed. */
  readonly managed: Range | undefined;
  /** The large members of its spec, such as a pod template, which steps mostly leave as they are. */
  readonly large: ReadonlyMap<string, Range> | undefined;
}

/** Passes the review's object of this index. */
export function scanObject(scanner: Scanner, index: number): RawObject {
  if (index >= MAX_OBJECTS) throw new CrdshiftError('too-large', `a review may hold at most ${MAX_OBJECTS} objects`);
  const start = scanner.seek();
  const valuesBefore = scanner.values;
  if (!scanner.openObject()) {
    scanner.skip();
    throw invalidReview(`request.objects[${index}] is not an object`);
  }
  // Of a repeated key, the last counts.
  let managed: RawObject['managed'];
  let large: RawObject['large'];
  for (let key; (key = scanner.nextKey('metadata', 'spec'));) {
    if (key === 'metadata') managed = scanMetadata(scanner, start);
    else large = scanSpec(scanner, start);
  }
  const bytes = scanner.bytes.subarray(start, scanner.at);
  if (bytes.length > MAX_OBJECT_BYTES || scanner.values - valuesBefore > MAX_OBJECT_VALUES) {
    const limit = `${MAX_OBJECT_BYTES >> 20} MiB or ${MAX_OBJECT_VALUES} values`;
    throw new CrdshiftError('too-large', `request.objects[${index}] is over the limit for one object, ${limit}`);
  }
  if (!isUtf8(bytes)) throw new CrdshiftError('invalid-json', `request.objects[${index}] is not valid UTF-8`);
  return { bytes, managed, large };
}

function scanMetadata(scanner: Scanner, origin: number): RawObject['managed'] {
  let managed: RawObject['managed'];
  if (!scanner.openObject()) scanner.skip();
  else {
    while (scanner.nextKey('managedFields')) {
      const start = scanner.at;
      scanner.skip();
      managed = [start - origin, scanner.at - origin];
    }
  }
  return managed;
}

function scanSpec(scanner: Scanner, origin: number): RawObject['large'] {
  let large: Map<string, Range> | undefined;
  if (!scanner.openObject()) scanner.skip();
  else {
    while (scanner.nextMember()) {
      const start = scanner.at;
      scanner.skip();
      const isLarge = scanner.at - start >= WORTH_COPYING;
      const key = isLarge || large ? scanner.key() : undefined;
      if (key === undefined) continue;
      if (isLarge) (large ??= new Map()).set(key, [start - origin, scanner.at - origin]);
      else large?.delete(key);
    }
  }
  return large;
}

export function decodeObject({ bytes, managed }: RawObject): Json {
  if (!managed) return parseJson(bytes.toString());
  const [start, end] = managed;
  return parseJson(`${bytes.toString('utf8', 0, start)}"${MARKER}0"${bytes.toString('utf8', end)}`);
}

/** The text of the result. What it still has of `object`, which was decoded from `raw`, is copied from there. */
export function encodeObject(result: JsonObject, object: Json, { bytes, managed, large }: RawObject): Part[] {
  if (result === object) return [bytes];
  const ranges = [managed];
  let spec: Members | undefined;
  for (const [key, range] of large ?? []) {
    if (!Object.is(get(result.spec, key), get(get(object, 'spec'), key))) continue;
    put((spec ??= { ...(result.spec as JsonObject) }), key, MARKER + ranges.length);
    ranges.push(range);
  }
  const [first, ...pieces] = stringifyJson(spec ? { ...result, spec } : result).split(`"${MARKER}`);
  const parts: Part[] = [first!];
  for (const piece of pieces)
    parts.push(bytes.subarray(...ranges[parseInt(piece)]!), piece.slice(piece.indexOf('"') + 1));
  return parts;
}
