import { CrdshiftError } from '../errors.js';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const COLON = 0x3a;
const MINUS = 0x2d;
const PLUS = 0x2b;
const DOT = 0x2e;
const ZERO = 0x30;
const NINE = 0x39;
const LOWER_E = 0x65;
const LOWER_U = 0x75;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;

/** Ample for a uid or an apiVersion. */
export const MAX_TEXT = 4096;
const LITERALS = ['true', 'false', 'null'];
const ESCAPES = new Set(Buffer.from('"\\/bfnrt'));

/** Walks JSON as bytes and checks its syntax as `JSON.parse` would, but builds nothing. It does not check UTF-8. */
export class Scanner {
  readonly bytes: Buffer;
  at = 0;
  /** How many values it has passed. */
  values = 0;
  /** How many more objects and lists may be opened. */
  #room: number;
  readonly #maxDepth: number;
  #justOpened = false;
  #keyStart = 0;
  #keyEnd = 0;

  /** The outermost `wrappers` levels do not count towards the depth. */
  constructor(bytes: Buffer, maxDepth: number, wrappers = 0) {
    this.bytes = bytes;
    this.#maxDepth = maxDepth;
    this.#room = maxDepth + wrappers;
  }

  /** Moves to the start of the next token. */
  seek(): number {
    const { bytes } = this;
    let { at } = this;
    for (let byte = bytes[at]; byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09;) byte = bytes[++at];
    return (this.at = at);
  }

  /** Enters the next value if it is an object. Then call `nextKey` until it has no more. */
  openObject(): boolean {
    return this.#open(OPEN_OBJECT);
  }

  /** Enters the next value if it is a list. Then call `nextItem` until it has no more. */
  openList(): boolean {
    return this.#open(OPEN_LIST);
  }

  /** Moves to the next member's value, which must then be passed. False at the end of the object. */
  nextMember(): boolean {
    if (!this.#next(CLOSE_OBJECT)) return false;
    this.#keyStart = this.seek();
    this.#keyEnd = this.#skipKey();
    return true;
  }

  /** The key that `nextMember` last passed, if it is short. */
  key(): string | undefined {
    return this.#textOf(this.#keyStart, this.#keyEnd);
  }

  /** Passes members until one has one of these keys, and stops at its value. `undefined` at the end of the object. */
  nextKey<Key extends string>(...keys: Key[]): Key | undefined {
    for (; this.nextMember(); this.skip()) {
      for (const key of keys) if (this.#spells(key, this.#keyStart, this.#keyEnd)) return key;
    }
    return undefined;
  }

  nextItem(): boolean {
    return this.#next(CLOSE_LIST);
  }

  /** Passes one whole value. */
  skip(): void {
    const byte = this.bytes[this.seek()];
    if (byte === OPEN_OBJECT) {
      for (this.#open(byte); this.#next(CLOSE_OBJECT); this.skip()) this.#skipKey();
    } else if (byte === OPEN_LIST) {
      for (this.#open(byte); this.#next(CLOSE_LIST);) this.skip();
    } else {
      this.values++;
      if (byte === QUOTE) this.#skipString();
      else if (byte === MINUS || isDigit(byte)) this.#skipNumber();
      else this.#skipLiteral();
    }
  }

  /** Passes one whole value, and returns it if it is a short string. */
  readText(): string | undefined {
    const start = this.seek();
    this.skip();
    return this.bytes[start] === QUOTE ? this.#textOf(start, this.at) : undefined;
  }

  /** Checks that nothing follows. */
  finish(): void {
    if (this.seek() < this.bytes.length) this.#fail('nothing more');
  }

  #textOf(start: number, end: number): string | undefined {
    return end - start > MAX_TEXT ? undefined : (JSON.parse(this.bytes.toString('utf8', start, end)) as string);
  }

  /** Whether the string between these places is this ASCII word. Unless it has an escape, the bytes tell. */
  #spells(word: string, start: number, end: number): boolean {
    let length = 0;
    while (length < word.length && this.bytes[start + 1 + length] === word.charCodeAt(length)) length++;
    if (this.bytes[start + 1 + length] === BACKSLASH) return this.#textOf(start, end) === word;
    return length === word.length && start + length + 2 === end;
  }

  #open(bracket: number): boolean {
    if (this.bytes[this.seek()] !== bracket) return false;
    if (--this.#room < 0) {
      const message = `an object is nested more than ${this.#maxDepth} levels deep, at byte ${this.at}`;
      throw new CrdshiftError('too-deep', message, { help: 'the limit is --max-depth' });
    }
    this.at++;
    this.values++;
    return (this.#justOpened = true);
  }

  #next(bracket: number): boolean {
    const byte = this.bytes[this.seek()];
    const isFirst = this.#justOpened;
    this.#justOpened = false;
    if (byte === bracket) {
      this.at++;
      this.#room++;
      return false;
    }
    if (isFirst) return true;
    if (byte !== COMMA) this.#fail(`a comma or ${String.fromCharCode(bracket)}`);
    this.at++;
    return true;
  }

  /** Passes a key and its colon, and returns where the key ended. */
  #skipKey(): number {
    if (this.bytes[this.seek()] !== QUOTE) this.#fail('a key in double quotes');
    this.#skipString();
    const end = this.at;
    if (this.bytes[this.seek()] !== COLON) this.#fail('a colon');
    this.at++;
    return end;
  }

  #skipString(): void {
    const { bytes } = this;
    const { length } = bytes;
    let at = this.at + 1;
    for (; at < length; at++) {
      const byte = bytes[at]!;
      if (byte > QUOTE && byte !== BACKSLASH) continue;
      if (byte === QUOTE) return void (this.at = at + 1);
      if (byte < 0x20) break;
      if (byte === BACKSLASH) at += this.#escapeLength(at + 1);
    }
    this.at = at;
    this.#fail('a closing quote');
  }

  #escapeLength(at: number): number {
    const { bytes } = this;
    if (ESCAPES.has(bytes[at]!)) return 1;
    let length = 1;
    while (length < 5 && isHex(bytes[at + length]!)) length++;
    if (bytes[at] === LOWER_U && length === 5) return length;
    this.at = at;
    return this.#fail('a valid escape');
  }

  #skipNumber(): void {
    const { bytes, at: start } = this;
    if (bytes[this.at] === MINUS) this.at++;
    if (bytes[this.at] === ZERO) this.at++;
    else this.#skipDigits();
    if (bytes[this.at] === DOT) this.#skipDigits(1);
    const hasExponent = (bytes[this.at]! | 0x20) === LOWER_E;
    if (hasExponent) this.#skipDigits(bytes[this.at + 1] === PLUS || bytes[this.at + 1] === MINUS ? 2 : 1);
    // JSON.parse would make it Infinity, and Go refuses it.
    if ((hasExponent || this.at - start > 300) && !Number.isFinite(Number(bytes.toString('latin1', start, this.at)))) {
      this.at = start;
      this.#fail('a number that fits a float64');
    }
  }

  #skipDigits(after = 0): void {
    if (!isDigit(this.bytes[(this.at += after)])) this.#fail('a digit');
    while (isDigit(this.bytes[this.at])) this.at++;
  }

  #skipLiteral(): void {
    const { bytes, at } = this;
    const word = LITERALS.find((each) => each.charCodeAt(0) === bytes[at]) ?? this.#fail('a value');
    for (let index = 1; index < word.length; index++) {
      if (bytes[at + index] !== word.charCodeAt(index)) this.#fail('a value');
    }
    this.at += word.length;
  }

  /** Quotes nothing of the text, which may be a secret. */
  #fail(expected: string): never {
    const place = this.at < this.bytes.length ? `at byte ${this.at}` : `but the text ends after ${this.at} bytes`;
    throw new CrdshiftError('invalid-json', `not valid JSON: expected ${expected} ${place}`);
  }
}

function isDigit(byte: number | undefined): boolean {
  return byte! >= ZERO && byte! <= NINE;
}

function isHex(byte: number): boolean {
  return isDigit(byte) || ((byte | 0x20) >= 0x61 && (byte | 0x20) <= 0x66);
}
