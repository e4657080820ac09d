import { Lexer } from 'yaml';
import { CrdshiftError } from '../errors.js';
import { equal, type Json } from '../json/value.js';
import { parseYaml, readYaml, stringifyYaml } from '../yaml/text.js';
import { Editor } from '../yaml/editor.js';
import type { Origins } from '../yaml/matching.js';
import { decodeText } from './text.js';

export interface Revision {
  readonly value: Json;
  readonly origins?: Origins;
}

export interface Revised {
  readonly text: string;
  /** What of the file's form could not be kept. */
  readonly warnings: readonly string[];
}

/** A YAML or JSON file that can be given new values, and keeps its form. */
export class ManifestFile {
  readonly path: string;
  /** With `\n` for every line end, and no byte order mark. */
  readonly text: string;
  /** One for each document. An empty one is `null`. */
  readonly values: readonly Json[];
  readonly #original: string;
  readonly #encoding: 'utf-8' | 'utf-16le' | 'utf-16be';
  readonly #hasMark: boolean;
  readonly #documents: ReturnType<typeof readYaml>;
  readonly #nodes = new Map<unknown, Json>();

  constructor(path: string, bytes: Buffer) {
    const head = bytes.toString('hex', 0, 3);
    this.path = path;
    // As in kubectl, a byte order mark says UTF-16.
    this.#encoding = head.startsWith('fffe') ? 'utf-16le' : head.startsWith('feff') ? 'utf-16be' : 'utf-8';
    this.#hasMark = this.#encoding !== 'utf-8' || head === 'efbbbf';
    this.#original = decodeText(bytes, path, this.#encoding);
    this.text = this.#original.replace(/\r\n?/g, '\n');
    try {
      this.#documents = readYaml(this.text, this.#nodes);
    } catch (error) {
      throw error instanceof CrdshiftError ? error.within(path) : error;
    }
    this.values = this.#documents.map(({ value }) => value);
  }

  get isJson(): boolean {
    return /^\s*(\[\s*)?\{\s*"/.test(this.text);
  }

  /** The text with these documents' values, changed only where it must be. */
  revise(revisions: readonly Revision[]): Revised {
    const warnings: string[] = [];
    let [text, offset] = ['', 0];
    for (const [index, { document, value: old }] of this.#documents.entries()) {
      const { value, origins } = revisions[index]!;
      if (equal(old, value)) continue;
      let { start, end, replacement } = new Editor(this.text, document.contents!, this.#nodes, this.isJson).edit(
        value,
        origins,
      );
      // Form is worth less than meaning, so every edit is read back.
      const [first, , last] = document.range;
      if (!spells(this.text.slice(first, start) + replacement + this.text.slice(end, last), value)) {
        [start, end, replacement] = [first, last, `${first ? '---\n' : ''}${stringifyYaml(value)}`];
        warnings.push(`document ${index + 1} uses YAML that cannot be edited in place, so it was written anew`);
      }
      text += this.text.slice(offset, start) + replacement;
      offset = end;
    }
    text += this.text.slice(offset);
    const lost = offset && countComments(this.text) - countComments(text);
    if (lost > 0) warnings.push(`${lost} comment${lost > 1 ? 's' : ''} went with fields that are gone`);
    return { text, warnings };
  }

  /** Text in this file's encoding and line ends. Where those are mixed, each old line keeps its own. */
  encode(text: string): Buffer {
    const lines = [...this.#original.matchAll(/([^\r\n]*)(\r\n?|\n)/g)];
    const endings = new Map<string, string[]>();
    for (const [, line = '', ending] of lines) {
      if (!endings.has(line)) endings.set(line, []);
      endings.get(line)!.push(ending!);
    }
    const usual = lines[0]?.[2] ?? '\n';
    const ended = text.replace(/([^\n]*)\n/gy, (_, line: string) => line + (endings.get(line)?.shift() ?? usual));
    const bytes = Buffer.from((this.#hasMark ? '\ufeff' : '') + ended, this.#encoding === 'utf-8' ? 'utf8' : 'utf16le');
    return this.#encoding === 'utf-16be' ? bytes.swap16() : bytes;
  }
}

function spells(text: string, value: Json): boolean {
  try {
    return equal(parseYaml(text), value);
  } catch {
    return false;
  }
}

function countComments(text: string): number {
  return [...new Lexer().lex(text)].filter((token, index, all) => token.startsWith('#') && all[index - 1] !== '\x1f')
    .length;
}
