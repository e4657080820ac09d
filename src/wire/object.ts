import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { CrdshiftError } from '../errors.js';
import { parseJson, stringifyJson } from '../json/text.js';
import type { Json, JsonObject } from '../json/value.js';
import { invalidReview } from './review.js';
import type { Scanner } from './scanner.js';

// A parsed object takes many times the memory of its text, so these are checked before parsing. The apiserver stores
// no object above 3 MiB, but JSON escapes can make that 18 MiB on the wire.
const MAX_OBJECTS = 200_000;
const MAX_OBJECT_BYTES = 24 << 20;
const MAX_OBJECT_VALUES = 1_000_000;

/** Takes the place of managedFields during conversion. It is random and never sent, so no object can contain it. */
const PLACEHOLDER = JSON.stringify(randomUUID());

/** An item of `request.objects` whose syntax has been checked, and that has not been parsed yet. */
export interface RawObject {
  readonly bytes: Buffer;
  readonly isObject: boolean;
  readonly valueCount: number;
  /** Where in `bytes` they are. They are often half of an object and no step sees them, so they are never parsed. */
  readonly managedFields: { readonly start: number; readonly end: number } | undefined;
}

/** Reads the scanner's next value. Throws only for bad syntax or too much depth. */
export function scanObject(scanner: Scanner): RawObject {
  const origin = scanner.seek();
  const countBefore = scanner.valueCount;
  let managedFields: RawObject['managedFields'];
  const isObject = scanner.readMembers((key) => {
    if (key !== 'metadata') return scanner.skip();
    // If a key is repeated, JSON.parse keeps the last value, and so must this.
    managedFields = undefined;
    scanner.readMembers((metadataKey) => {
      const start = scanner.at - origin;
      scanner.skip();
      if (metadataKey === 'managedFields') managedFields = { start, end: scanner.at - origin };
    });
  });
  const bytes = scanner.bytes.subarray(origin, scanner.at);
  return { bytes, isObject, valueCount: scanner.valueCount - countBefore, managedFields };
}

/** Returns the review's item of this index if it is safe to parse, and throws otherwise. */
export function checkObject(raw: RawObject, index: number): RawObject {
  if (index >= MAX_OBJECTS) throw new CrdshiftError('too-large', `a review may hold at most ${MAX_OBJECTS} objects`);
  if (!raw.isObject) throw invalidReview(`request.objects[${index}] is not an object`);
  if (raw.bytes.length > MAX_OBJECT_BYTES || raw.valueCount > MAX_OBJECT_VALUES) {
    const limit = `${MAX_OBJECT_BYTES >> 20} MiB or ${MAX_OBJECT_VALUES} values`;
    throw new CrdshiftError('too-large', `request.objects[${index}] is over the limit for one object, ${limit}`);
  }
  if (!isUtf8(raw.bytes)) throw new CrdshiftError('invalid-json', `request.objects[${index}] is not valid UTF-8`);
  return raw;
}

/** Parses the object, with a placeholder for its managedFields. */
export function decodeObject({ bytes, managedFields }: RawObject): Json {
  if (!managedFields) return parseJson(bytes.toString());
  const { start, end } = managedFields;
  return parseJson(bytes.toString('utf8', 0, start) + PLACEHOLDER + bytes.toString('utf8', end));
}

/** The JSON of an object that was converted from `raw`, with the managedFields of `raw` put back. */
export function encodeObject(converted: JsonObject, { bytes, managedFields }: RawObject): Buffer {
  const text = stringifyJson(converted);
  if (!managedFields) return Buffer.from(text);
  return Buffer.from(text.replace(PLACEHOLDER, () => bytes.toString('utf8', managedFields.start, managedFields.end)));
}
