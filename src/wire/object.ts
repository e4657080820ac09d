import { isUtf8 } from 'node:buffer';
import { CrdshiftError } from '../errors.js';
import { parseJson, stringifyJson } from '../json/text.js';
import { get, isObject, type Json, type JsonObject } from '../json/value.js';
import { invalidReview } from './review.js';
import type { Scanner } from './scanner.js';

// A parsed object takes many times the memory of its text, so these are checked before parsing. The apiserver stores
// no object above 3 MiB, but JSON escapes can make that 18 MiB on the wire.
const MAX_OBJECTS = 200_000;
const MAX_OBJECT_BYTES = 24 << 20;
const MAX_OBJECT_VALUES = 1_000_000;

/** From this many bytes, it is cheaper to copy an unchanged member of the spec than to write it again. */
const WORTH_COPYING = 512;

/** Where a value's text is in an object's bytes. */
type Range = readonly [start: number, end: number];

/** An item of `request.objects` whose syntax has been checked, and that has not been parsed yet. */
export interface RawObject {
  readonly bytes: Buffer;
  readonly isObject: boolean;
  readonly valueCount: number;
  /** They are often half of an object and no step sees them, so they are never parsed. */
  readonly managedFields: Range | undefined;
  /** The large members of the spec, such as a pod template. */
  readonly largeMembers: ReadonlyMap<string, Range>;
}

/** Reads the scanner's next value. Throws only for bad syntax or too much depth. */
export function scanObject(scanner: Scanner): RawObject {
  const origin = scanner.seek();
  const countBefore = scanner.valueCount;
  const skipValue = (): Range => {
    const start = scanner.seek() - origin;
    scanner.skip();
    return [start, scanner.at - origin];
  };

  // If a key is repeated, JSON.parse keeps the last value, and so must this.
  let managedFields: Range | undefined;
  const largeMembers = new Map<string, Range>();
  const readMetadataMember = (key: string | undefined): void => {
    const range = skipValue();
    if (key === 'managedFields') managedFields = range;
  };
  const readSpecMember = (key: string | undefined): void => {
    const [start, end] = skipValue();
    if (key === undefined) return;
    if (end - start >= WORTH_COPYING) largeMembers.set(key, [start, end]);
    else largeMembers.delete(key);
  };
  const isJsonObject = scanner.readMembers((key) => {
    if (key === 'metadata') {
      managedFields = undefined;
      scanner.readMembers(readMetadataMember);
    } else if (key === 'spec') {
      largeMembers.clear();
      scanner.readMembers(readSpecMember);
    } else {
      scanner.skip();
    }
  });

  const bytes = scanner.bytes.subarray(origin, scanner.at);
  return { bytes, isObject: isJsonObject, valueCount: scanner.valueCount - countBefore, managedFields, largeMembers };
}

/** Returns the ConversionReview's item of this index if it is safe to parse, and throws otherwise. */
export function checkItem(raw: RawObject, index: number): RawObject {
  if (index >= MAX_OBJECTS) throw new CrdshiftError('too-large', `a review may hold at most ${MAX_OBJECTS} objects`);
  if (!raw.isObject) throw invalidReview(`request.objects[${index}] is not an object`);
  return checkObject(raw, `request.objects[${index}]`);
}

/** Returns the object if it is safe to parse, and throws otherwise. */
export function checkObject(raw: RawObject, place: string): RawObject {
  if (raw.bytes.length > MAX_OBJECT_BYTES || raw.valueCount > MAX_OBJECT_VALUES) {
    const limit = `${MAX_OBJECT_BYTES >> 20} MiB or ${MAX_OBJECT_VALUES} values`;
    throw new CrdshiftError('too-large', `${place} is over the limit for one object, ${limit}`);
  }
  if (!isUtf8(raw.bytes)) throw new CrdshiftError('invalid-json', `${place} is not valid UTF-8`);
  return raw;
}

/** Parses the object, with `null` in place of its managedFields. */
export function decodeObject({ bytes, managedFields }: RawObject): Json {
  if (!managedFields) return parseJson(bytes.toString());
  const [start, end] = managedFields;
  return parseJson(`${bytes.toString('utf8', 0, start)}null${bytes.toString('utf8', end)}`);
}

/** The JSON of an object that was converted from `decoded`. What it shares with that is copied from `raw`. */
export function encodeObject(converted: JsonObject, decoded: Json, raw: RawObject): Buffer {
  const parts: Buffer[] = [];
  let text = '';
  const copy = (range: Range): void => {
    parts.push(Buffer.from(text), raw.bytes.subarray(...range));
    text = '';
  };
  const writeMembers = (object: JsonObject, writeValue: (key: string, value: Json) => void): void => {
    let separator = '';
    text += '{';
    for (const [key, value] of Object.entries(object)) {
      if (value === undefined) continue;
      text += `${separator}${JSON.stringify(key)}:`;
      separator = ',';
      writeValue(key, value);
    }
    text += '}';
  };
  const unchangedRange = (section: string, key: string, value: Json): Range | undefined => {
    if (section === 'metadata') return key === 'managedFields' ? raw.managedFields : undefined;
    return Object.is(value, get(get(decoded, 'spec'), key)) ? raw.largeMembers.get(key) : undefined;
  };

  writeMembers(converted, (section, members) => {
    const mayCopy = section === 'metadata' ? raw.managedFields : section === 'spec' && raw.largeMembers.size > 0;
    if (!mayCopy || !isObject(members)) return void (text += stringifyJson(members));
    writeMembers(members, (key, value) => {
      const range = unchangedRange(section, key, value);
      if (range) copy(range);
      else text += stringifyJson(value);
    });
  });
  return Buffer.concat([...parts, Buffer.from(text)]);
}
