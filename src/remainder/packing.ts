import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { canonicalJson, parseJson } from '../json/text.js';
import { get, isObject } from '../json/value.js';
import type { Texts } from './entry.js';

export const PACKED = 'packed-0';
// A few kilobytes can inflate to millions of values, so unpacking has limits. Packing keeps to the same ones.
const MAX_UNPACKED_BYTES = 16 * 1024 * 1024;
export const MAX_UNPACKED_VALUES = 250_000;
export const PACKING_LIMIT = `${MAX_UNPACKED_VALUES} values or ${MAX_UNPACKED_BYTES >> 20} MiB`;

export function isPacked(texts: Texts): boolean {
  return texts.has(PACKED);
}

/** One version's entries as a single compressed one, or as they are if they cannot be packed. */
export function pack(texts: Texts): Texts {
  if (texts.size === 0 || isPacked(texts)) return texts;
  const bytes = packable(texts);
  if (!bytes) return texts;
  return new Map([[PACKED, canonicalJson({ deflate: deflateRawSync(bytes).toString('base64') })]]);
}

/** The bytes to compress, unless they are over `PACKING_LIMIT`. */
export function packable(texts: Texts): Buffer | undefined {
  const members = [...texts.keys()].sort().map((name) => `${canonicalJson(name)}:${JSON.stringify(texts.get(name))}`);
  const bytes = Buffer.from(`{${members.join()}}`);
  return bytes.length > MAX_UNPACKED_BYTES || holdsTooMuch(bytes) ? undefined : bytes;
}

/** A packed entry that cannot be opened stays as it is, to be dropped like any other unreadable entry. */
export function unpack(texts: Texts): Texts {
  const text = texts.get(PACKED);
  if (text === undefined) return texts;
  try {
    const deflated = Buffer.from(get(parseJson(text), 'deflate') as string, 'base64');
    const bytes = inflateRawSync(deflated, { maxOutputLength: MAX_UNPACKED_BYTES });
    const packed = holdsTooMuch(bytes) ? undefined : parseJson(bytes.toString());
    if (!isObject(packed)) return texts;
    // A packed entry inside this one would open, unchecked, once these are written out as annotations.
    const inner = Object.entries(packed).filter(
      (pair): pair is [string, string] => pair[0] !== PACKED && typeof pair[1] === 'string',
    );
    return new Map([...inner, ...[...texts].filter(([name]) => name !== PACKED)]);
  } catch {
    return texts;
  }
}

/** Estimates the values without parsing: it counts commas, dots and opening brackets, and the escapes that may spell them. */
function holdsTooMuch(bytes: Buffer): boolean {
  const starts = /[,.[{]|\\u00[257]/g;
  const text = bytes.toString('latin1');
  let count = 0;
  while (count <= MAX_UNPACKED_VALUES && starts.test(text)) count++;
  return count > MAX_UNPACKED_VALUES;
}
