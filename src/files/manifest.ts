import { isMap, isNode, isScalar, isSeq, Lexer, LineCounter } from 'yaml';
import { CrdshiftError } from '../errors.js';
import type { FieldPath } from '../json/field.js';
import { equal, type Json } from '../json/value.js';
import { counted } from '../text/wording.js';
import { Editor } from '../yaml/editor.js';
import type { Origins } from '../yaml/matching.js';
import { parseYaml, readYaml, stringifyYaml, type YamlDocument } from '../yaml/text.js';
import { addDocumentMarkers, isJsonText, removeDocumentMarkers } from './documents.js';
import { TextFile } from './text-file.js';

/** The new value of one document. */
export interface Revision {
  readonly value: Json;
  readonly origins?: Origins;
}

/** A YAML or JSON file that can be given new values, and keeps its comments, layout and encoding. */
export class ManifestFile extends TextFile {
  readonly isJson: boolean;
  /** One for each document. An empty one is `null`. */
  readonly values: readonly Json[];
  /** The text with a marker before each document, to which the parser's offsets refer. */
  readonly #yaml: string;
  readonly #documents: YamlDocument[];
  readonly #nodeValues = new Map<unknown, Json>();
  readonly #lines = new LineCounter();

  constructor(path: string, bytes: Buffer) {
    super(path, bytes);
    this.isJson = isJsonText(this.text);
    this.#yaml = addDocumentMarkers(this.text);
    try {
      this.#documents = readYaml(this.#yaml, { nodeValues: this.#nodeValues, lineCounter: this.#lines });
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

  /**
   * The line of a field, or of its nearest parent that the text spells out. The path starts with the document's index.
   * `innerLine` counts the lines of a text value, from 1.
   */
  lineOf([index, ...path]: FieldPath, innerLine: number = 0): number {
    let node: unknown = this.#documents[index as number]?.document.contents;
    let start = node;
    for (const step of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => this.#nodeValues.get(key) === step) : undefined;
      node = isSeq(node) ? node.items[step as number] : pair?.value;
      start = pair?.key ?? node ?? start;
    }
    const { line } = this.#lines.linePos((isNode(start) && start.range?.[0]) || 0);
    return isScalar(node) && node.type === 'BLOCK_LITERAL' ? line + innerLine : line;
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
  if (!text.includes('#')) return 0;
  const tokens = [...new Lexer().lex(text)];
  // The lexer puts \x1f before a scalar, whose text may begin with # too.
  return tokens.filter((token, index) => token.startsWith('#') && tokens[index - 1] !== '\x1f').length;
}
