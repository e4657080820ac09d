import { CrdshiftError } from '../errors.js';
import { afterString, afterWord, byteAt, expected, isSpace, QUOTE } from './tokens.js';

const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;

/** The longest string, in bytes, that the scanner decodes. That is ample for a key, a uid or an apiVersion. */
export const MAX_TEXT = 4096;

/** Walks JSON as bytes and checks its syntax as `JSON.parse` would, but builds nothing. It does not check UTF-8. */
export class Scanner {
  readonly bytes: Buffer;
  /** The offset of the next byte to read. */
  at = 0;
  /** How many values it has read, objects and lists included. */
  valueCount = 0;
  readonly #maxDepth: number;
  #depth: number;

  /** The outermost `wrappers` levels do not count towards the depth. */
  constructor(bytes: Buffer, maxDepth: number, wrappers = 0) {
    this.bytes = bytes;
    this.#maxDepth = maxDepth;
    this.#depth = -wrappers;
  }

  /** Moves to the start of the next token, and returns its offset. */
  seek(): number {
    this.#peek();
    return this.at;
  }

  /** Reads one value, and says whether it was an object. `readValue` gets each key, and must read that key's value. */
  readMembers(readValue: (key: string | undefined) => void): boolean {
    if (this.#peek() !== OPEN_OBJECT) {
      this.skip();
      return false;
    }
    for (let hasMore = this.#open(CLOSE_OBJECT); hasMore; hasMore = this.#next(CLOSE_OBJECT)) {
      const start = this.seek();
      const end = this.#skipKey();
      readValue(this.#textBetween(start, end));
    }
    return true;
  }

  /** Reads one value, and says whether it was a list. `readItem` is called for each item, and must read it. */
  readItems(readItem: () => void): boolean {
    if (this.#peek() !== OPEN_LIST) {
      this.skip();
      return false;
    }
    for (let hasMore = this.#open(CLOSE_LIST); hasMore; hasMore = this.#next(CLOSE_LIST)) readItem();
    return true;
  }

  /** Reads one value, and returns it if it is a string of at most MAX_TEXT bytes. */
  readText(): string | undefined {
    const start = this.seek();
    this.skip();
    return this.bytes[start] === QUOTE ? this.#textBetween(start, this.at) : undefined;
  }

  /** Reads one value, and only checks it. The limit on depth bounds the recursion. */
  skip(): void {
    const first = this.#peek();
    if (first === OPEN_OBJECT) {
      for (let hasMore = this.#open(CLOSE_OBJECT); hasMore; hasMore = this.#next(CLOSE_OBJECT)) {
        this.#skipKey();
        this.skip();
      }
    } else if (first === OPEN_LIST) {
      for (let hasMore = this.#open(CLOSE_LIST); hasMore; hasMore = this.#next(CLOSE_LIST)) this.skip();
    } else {
      this.at = first === QUOTE ? afterString(this.bytes, this.at) : afterWord(this.bytes, this.at);
      this.valueCount++;
    }
  }

  /** Checks that nothing follows. */
  finish(): void {
    if (this.seek() < this.bytes.length) throw expected('nothing more', this.bytes, this.at);
  }

  /** Moves to the start of the next token, and returns its first byte. */
  #peek(): number {
    let byte = byteAt(this.bytes, this.at);
    while (isSpace(byte)) byte = byteAt(this.bytes, ++this.at);
    return byte;
  }

  /** Enters an object or a list, and says whether it has any content. */
  #open(closer: number): boolean {
    if (this.#depth >= this.#maxDepth) {
      const message = `an object is nested more than ${this.#maxDepth} levels deep, at byte ${this.at}`;
      throw new CrdshiftError('too-deep', message, { help: 'the limit is --max-depth' });
    }
    this.#depth++;
    this.valueCount++;
    this.at++;
    return this.#peek() === closer ? this.#next(closer) : true;
  }

  /** Reads the comma or the closing bracket after a member or an item, and says whether another follows. */
  #next(closer: number): boolean {
    const byte = this.#peek();
    if (byte !== COMMA && byte !== closer) {
      throw expected(`a comma or ${String.fromCharCode(closer)}`, this.bytes, this.at);
    }
    this.at++;
    if (byte === closer) this.#depth--;
    return byte === COMMA;
  }

  /** Reads a key and its colon, and returns the offset at which the key ends. */
  #skipKey(): number {
    if (this.#peek() !== QUOTE) throw expected('a key in double quotes', this.bytes, this.at);
    const end = afterString(this.bytes, this.at);
    this.at = end;
    if (this.#peek() !== COLON) throw expected('a colon', this.bytes, this.at);
    this.at++;
    return end;
  }

  #textBetween(start: number, end: number): string | undefined {
    if (end - start > MAX_TEXT) return undefined;
    const text = this.bytes.toString('utf8', start + 1, end - 1);
    return text.includes('\\') ? (JSON.parse(`"${text}"`) as string) : text;
  }
}
