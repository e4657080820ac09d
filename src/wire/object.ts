import { isUtf8 } from 'node:buffer';
import { CrdshiftError } from '../errors.js';
import { parseJson, stringifyJson } from '../values/json.js';
import type { Json, JsonObject } from '../values/value.js';
import type { Part } from './output.js';
import { invalidReview } from './review.js';
import type { Scanner } from './scanner.js';

// Parsing costs many times the memory of the text, so these bound it. The apiserver takes no object above 3 MiB,
// which escapes can make 18.
const MAX_OBJECTS = 200_000;
const MAX_OBJECT_BYTES = 24 << 20;
const MAX_OBJECT_VALUES = 1_000_000;

/** An object that has been checked and not yet parsed. */
export interface RawObject {
  readonly bytes: Buffer;
  /** Where in `bytes` its managedFields lie. Often half of it, and no step sees them, so they are never parsed. */
  readonly managed: readonly [start: number, end: number] | undefined;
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
  while (scanner.nextKey('metadata')) managed = scanMetadata(scanner, start);
  const bytes = scanner.bytes.subarray(start, scanner.at);
  if (bytes.length > MAX_OBJECT_BYTES || scanner.values - valuesBefore > MAX_OBJECT_VALUES) {
    const limit = `${MAX_OBJECT_BYTES >> 20} MiB or ${MAX_OBJECT_VALUES} values`;
    throw new CrdshiftError('too-large', `request.objects[${index}] is over the limit for one object, ${limit}`);
  }
  if (!isUtf8(bytes)) throw new CrdshiftError('invalid-json', `request.objects[${index}] is not valid UTF-8`);
  return { bytes, managed };
}

function scanMetadata(scanner: Scanner, origin: number): RawObject['managed'] {
  if (!scanner.openObject()) {
    scanner.skip();
    return undefined;
  }
  let managed: RawObject['managed'];
  while (scanner.nextKey('managedFields')) {
    const start = scanner.at;
    scanner.skip();
    managed = [start - origin, scanner.at - origin];
  }
  return managed;
}

export function decodeObject({ bytes, managed }: RawObject): Json {
  if (!managed) return parseJson(bytes.toString());
  return parseJson(`${bytes.toString('utf8', 0, managed[0])}0${bytes.toString('utf8', managed[1])}`);
}

/** The text of what became of `raw`, with its managedFields back in place. */
export function encodeObject(object: JsonObject, { bytes, managed }: RawObject): Part[] {
  if (!managed) return [stringifyJson(object)];
  const { apiVersion, kind, metadata, ...body } = object;
  const { managedFields: _unparsed, ...rest } = metadata as JsonObject;
  // Written last in the metadata, so that its place is known without a marker that data could imitate.
  const head = stringifyJson({ apiVersion, kind, metadata: { ...rest, managedFields: 0 } }).slice(0, -'0}}'.length);
  const tail = stringifyJson(body);
  return [head, bytes.subarray(...managed), tail === '{}' ? '}}' : `},${tail.slice(1)}`];
}
