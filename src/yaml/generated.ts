import { put, type Json, type Members } from '../json/value.js';
import { readPlainScalar } from './scalars.js';

const ODD_CHARACTER = /[^\n\t -~\xa1-\u2027\u202a-\ufefe\uff00-\ufffd]/;
const KEY = /^([\w$][\w$./-]{0,200}):(?: (?! )|$)/;
const PLAIN_START = /^(?:[^-?:,[\]{}#&*!|>'"%@`]|-\w)/;
const MAX_DEPTH = 200;

class Unusual extends Error {}

/**
 * The documents of YAML in the plain block style that programs write, or `undefined` for anything else, errors
 * included. CRDs are large and nearly always generated, and this reads them over ten times faster than the library.
 */
export function parseGeneratedYaml(text: string): Json[] | undefined {
  if (ODD_CHARACTER.test(text) || !text.endsWith('\n')) return undefined;
  try {
    return text.split(/(?<=^|\n)---\n/).flatMap((document) => new Reader(document).document());
  } catch (error) {
    if (error instanceof Unusual || error instanceof SyntaxError) return undefined;
    throw error;
  }
}

function expect(condition: unknown): asserts condition {
  if (!condition) throw new Unusual();
}

class Reader {
  /** Without their indentation. */
  readonly #lines: string[];
  readonly #indents: number[];
  #at = 0;

  constructor(text: string) {
    const lines = text.split('\n');
    this.#indents = lines.map((line) => line.search(/[^ ]/));
    this.#lines = lines.map((line, index) => line.slice(this.#indents[index]));
    expect(this.#lines.every((line) => line !== ' '));
  }

  document(): Json[] {
    if (this.#nextIndent() < 0) return [];
    const root = this.#map(0, 0);
    expect(this.#nextIndent() < 0);
    return [root];
  }

  /** Passes empty lines and comments. -1 at the end. */
  #nextIndent(): number {
    while (this.#lines[this.#at] === '' || this.#lines[this.#at]?.startsWith('#')) this.#at++;
    return this.#indents[this.#at] ?? -1;
  }

  #isItem(): boolean {
    return this.#lines[this.#at]!.startsWith('- ');
  }

  #map(indent: number, depth: number): Json {
    expect(depth < MAX_DEPTH);
    const members: Members = {};
    while (this.#nextIndent() === indent) {
      const line = this.#lines[this.#at++]!;
      const [head, key] = KEY.exec(line) ?? [];
      expect(head && readPlainScalar(key!) === key);
      put(
        members,
        key!,
        head === line ? this.#nested(indent, depth + 1) : this.#scalar(line.slice(head.length), indent),
      );
    }
    return members;
  }

  #nested(parent: number, depth: number): Json {
    const indent = this.#nextIndent();
    if (indent >= parent && this.#isItem()) return this.#list(indent, depth);
    return indent > parent ? this.#map(indent, depth) : null;
  }

  #list(indent: number, depth: number): Json {
    const items: Json[] = [];
    while (this.#nextIndent() === indent && this.#isItem()) {
      const content = (this.#lines[this.#at] = this.#lines[this.#at]!.slice(2));
      if (KEY.test(content)) items.push(this.#map((this.#indents[this.#at] = indent + 2), depth));
      else items.push(this.#scalar(this.#lines[this.#at++]!, indent));
    }
    return items;
  }

  /** A scalar that starts with `first`, and goes on for as long as lines are indented past its parent. */
  #scalar(first: string, parent: number): Json {
    const start = this.#at;
    while (this.#lines[this.#at] === '' || this.#indents[this.#at]! > parent) this.#at++;
    while (this.#at > start && this.#lines[this.#at - 1] === '') this.#at--;
    const rest = this.#lines.slice(start, this.#at);

    if (first === '|' || first === '|-') {
      const margin = this.#indents[start]!;
      expect(rest[0] && !rest[0].startsWith('\t'));
      const lines = rest.map((line, index) => {
        const extra = this.#indents[start + index]! - margin;
        expect(line === '' || extra >= 0);
        return line && ' '.repeat(extra) + line;
      });
      return lines.join('\n') + (first === '|' ? '\n' : '');
    }

    const text = [first, ...rest].join('\n');
    expect(!/\t|^\s| $| \n|\n#/.test(text));
    if (text === '{}' || text === '[]') return JSON.parse(text) as Json;
    if (/^'[^']*(?:''[^']*)*'$/.test(text)) return fold(text.slice(1, -1)).replaceAll("''", "'");
    if (text.startsWith('"')) return readDoubleQuoted(text);
    expect(PLAIN_START.test(text) && !/:\s|:$| #/.test(text));
    const value = readPlainScalar(fold(text));
    expect(typeof value !== 'number' || Number.isFinite(value));
    return value;
  }
}

/** One line break is a space, and each further one a line break. */
function fold(text: string, lineBreak = '\n'): string {
  return text.replace(/\n+/g, (breaks) => lineBreak.repeat(breaks.length - 1) || ' ');
}

/** To JSON's escapes, generators add only an escaped line end and an escaped space. */
function readDoubleQuoted(text: string): string {
  expect(!text.includes('\\\n\n'));
  const joined = text.replace(/\\[^]/g, (escape) => (escape === '\\\n' ? '' : escape === '\\ ' ? ' ' : escape));
  expect(joined.endsWith('"'));
  return JSON.parse(fold(joined, '\\n')) as string;
}
