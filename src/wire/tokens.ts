// Each `after` function takes the offset of a JSON token, checks it as `JSON.parse` would, and returns the offset after it.
import { CrdshiftError } from '../errors.js';

const SPACE = 0x20;
export const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const MINUS = 0x2d;
const PLUS = 0x2b;
const DOT = 0x2e;
const ZERO = 0x30;
const NINE = 0x39;
const UPPER_E = 0x45;
const LOWER_E = 0x65;
const LOWER_U = 0x75;

const LITERALS = ['true', 'false', 'null'].map((word) => [...Buffer.from(word)]);
const HEX_DIGITS = new Set(Buffer.from('0123456789abcdefABCDEF'));
const ESCAPES = new Set(Buffer.from('"\\/bfnrt'));

/** Returns 0 past the end. After one read out of bounds, V8 would recompile the scanner's loops to slower code. */
export function byteAt(bytes: Buffer, at: number): number {
  return at < bytes.length ? (bytes[at] as number) : 0;
}

export function afterString(bytes: Buffer, start: number): number {
  const { length } = bytes;
  let at = start + 1;
  while (at < length) {
    const byte = bytes[at] as number;
    // Lower-case letters are the most common, and are past all three special cases.
    if (byte > BACKSLASH) at++;
    else if (byte === QUOTE) return at + 1;
    else if (byte < SPACE) break;
    else at = byte === BACKSLASH ? afterEscape(bytes, at) : at + 1;
  }
  throw expected('a closing quote', bytes, at);
}

function afterEscape(bytes: Buffer, at: number): number {
  const letter = byteAt(bytes, at + 1);
  if (ESCAPES.has(letter)) return at + 2;
  let end = at + 2;
  while (end < at + 6 && HEX_DIGITS.has(byteAt(bytes, end))) end++;
  if (letter === LOWER_U && end === at + 6) return end;
  throw expected('a valid escape', bytes, at + 1);
}

/** A number, `true`, `false` or `null`. */
export function afterWord(bytes: Buffer, at: number): number {
  const first = byteAt(bytes, at);
  if (first === MINUS || isDigit(first)) return afterNumber(bytes, at);
  for (const word of LITERALS) {
    if (word.every((byte, index) => byteAt(bytes, at + index) === byte)) return at + word.length;
  }
  throw expected('a value', bytes, at);
}

function afterNumber(bytes: Buffer, start: number): number {
  let at = byteAt(bytes, start) === MINUS ? start + 1 : start;
  at = byteAt(bytes, at) === ZERO ? at + 1 : afterDigits(bytes, at);
  if (byteAt(bytes, at) === DOT) at = afterDigits(bytes, at + 1);
  const hasExponent = byteAt(bytes, at) === LOWER_E || byteAt(bytes, at) === UPPER_E;
  if (hasExponent) at = afterDigits(bytes, at + ([PLUS, MINUS].includes(byteAt(bytes, at + 1)) ? 2 : 1));
  // JSON.parse turns a number beyond a float64 into Infinity, and Go refuses it. Only these two forms can be so large.
  if ((hasExponent || at - start > 300) && !Number.isFinite(Number(bytes.toString('latin1', start, at)))) {
    throw expected('a number that fits a float64', bytes, start);
  }
  return at;
}

function afterDigits(bytes: Buffer, at: number): number {
  if (!isDigit(byteAt(bytes, at))) throw expected('a digit', bytes, at);
  while (isDigit(byteAt(bytes, at))) at++;
  return at;
}

/** A syntax error. It gives the offset and not the text, which may hold a secret. */
export function expected(what: string, bytes: Buffer, at: number): CrdshiftError {
  const place = at < bytes.length ? `at byte ${at}` : `but the text ends after ${at} bytes`;
  return new CrdshiftError('invalid-json', `not valid JSON: expected ${what} ${place}`);
}

export function isSpace(byte: number): boolean {
  return byte <= SPACE && (byte === SPACE || byte === 0x0a || byte === 0x0d || byte === 0x09);
}

function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= NINE;
}
