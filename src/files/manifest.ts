import { Lexer } from 'yaml';
import { CrdshiftError } from '../errors.js';
import { equal, type Json } from '../json/value.js';
import { counted } from '../text/wording.js';
import { Editor } from '../yaml/editor.js';
import type { Origins } from '../yaml/matching.js';
import { parseYaml, readYaml, stringifyYaml, type YamlDocument } from '../yaml/text.js';
import { addDocumentMarkers, isJsonText, removeDocumentMarkers } from './documents.js';
import { decodeText, encodeLike } from './text.js';

/** The new value of one document. */
export interface Revision {
  readonly value: Json;
  readonly origins?: Origins;
}

/** A YAML or JSON file that can be given new values, and keeps its comments, layout and encoding. */
export class ManifestFile {
  readonly path: string;
  /** With `\n` for every line end, and no byte order mark. */
  readonly text: string;
  readonly isJson: boolean;
  /** One for each document. An empty one is `null`. */
  readonly values: readonly Json[];
  readonly #bytes: Buffer;
  /** The text with a marker before each document, to which the parser's offsets refer. */
  readonly #yaml: string;
  readonly #documents: YamlDocument[];
  readonly #nodeValues = new Map<unknown, Json>();

  constructor(path: string, bytes: Buffer) {
    this.path = path;
    this.#bytes = bytes;
    this.text = decodeText(bytes, path).replace(/\r\n?/g, '\n');
    this.isJson = isJsonText(this.text);
    this.#yaml = addDocumentMarkers(this.text);
    try {
      this.#documents = readYaml(this.#yaml, { nodeValues: this.#nodeValues });
    } catch (error) {
      throw error instanceof CrdshiftError ? error.within(path) : error;
    }
    this.values = this.#documents.map(({ value }) => value);
  }

  /** The text with these documents' values, changed only where it must be. The warnings say what was not kept. */
  revise(revisions: readonly Revision[]): { text: string; warnings: string[] } {
    const yaml = this.#yaml;
    const warnings: string[] = [];
    let text = '';
    let copiedUpTo = 0;
    for (const [index, { document, value: oldValue }] of this.#documents.entries()) {
      const { value, origins } = revisions[index] ?? { value: oldValue };
      if (!document.contents || equal(oldValue, value)) continue;
      const [start, , end] = document.range;
      const edit = new Editor(yaml, document.contents, this.#nodeValues, this.isJson).edit(value, origins);
      let edited = yaml.slice(start, edit.start) + edit.replacement + yaml.slice(edit.end, end);
      // The value matters more than the layout, so every edit is parsed again to confirm it.
      if (!parsesTo(edited, value)) {
        edited = `${start ? '---\n' : ''}${stringifyYaml(value)}`;
        warnings.push(`document ${index + 1} uses YAML that cannot be edited in place, so it was written anew`);
      }
      text += yaml.slice(copiedUpTo, start) + edited;
      copiedUpTo = end;
    }
    if (copiedUpTo === 0) return { text: this.text, warnings };
    text += yaml.slice(copiedUpTo);
    const lost = countComments(yaml) - countComments(text);
    if (lost > 0) warnings.push(`${counted(lost, 'comment')} went with fields that are gone`);
    return { text: yaml === this.text ? text : removeDocumentMarkers(text), warnings };
  }

  /** Text in this file's encoding and line ends. Where those are mixed, each unchanged line keeps its own. */
  encode(text: string): Buffer {
    const oldLines = [...decodeText(this.#bytes, this.path).matchAll(/([^\r\n]*)(\r\n?|\n)/gy)];
    const endings = new Map<string, string[]>();
    for (const [, line = '', ending = ''] of oldLines) {
      if (!endings.has(line)) endings.set(line, []);
      endings.get(line)?.push(ending);
    }
    const usual = oldLines[0]?.[2] ?? '\n';
    const ended = text.replace(/([^\n]*)\n/gy, (_, line: string) => line + (endings.get(line)?.shift() ?? usual));
    return encodeLike(this.#bytes, ended);
  }
}

function parsesTo(text: string, value: Json): boolean {
  try {
    return equal(parseYaml(text), value);
  } catch {
    return false;
  }
}

function countComments(text: string): number {
  const tokens = [...new Lexer().lex(text)];
  // The lexer puts \x1f before a scalar, whose text may begin with # too.
  return tokens.filter((token, index) => token.startsWith('#') && tokens[index - 1] !== '\x1f').length;
}
