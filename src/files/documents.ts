// Splits a file's text into documents: YAML with `---` between them, or JSON objects one after another.
import { parseJson } from '../json/text.js';
import type { Json } from '../json/value.js';
import { parseYamlDocuments } from '../yaml/text.js';

/** Strings are matched too, so that a `}{` inside one is skipped. */
const STRING_OR_GAP = /"[^"\\]*(?:\\.[^"\\]*)*"|(?<=\})\s*(?=\{)/g;
/** A single quote, a comment or a document marker. With these, a `}{` may be text, as in `'{{ a }}{{ b }}'`. */
const YAML_ONLY = /['#]|^---/m;

export function isJsonText(text: string): boolean {
  return /^\s*(\[\s*)?\{\s*"/.test(text);
}

/** Puts `--- ` between JSON objects that follow each other, as jq prints them, so that they are YAML documents. */
export function addDocumentMarkers(text: string): string {
  if (!isJsonText(text) || YAML_ONLY.test(text.replace(STRING_OR_GAP, ''))) return text;
  return text.replace(STRING_OR_GAP, (match) => (match.startsWith('"') ? match : `${match.replace(/\n?$/, '\n')}--- `));
}

export function removeDocumentMarkers(text: string): string {
  return text.replace(/^--- (?=\{)/gm, '');
}

/** The values of the documents that are not empty. */
export function parseDocuments(text: string): Json[] {
  if (!isJsonText(text)) return parseYamlDocuments(text);
  const marked = addDocumentMarkers(text);
  try {
    return marked.split(/^---/m).map(parseJson);
  } catch (jsonError) {
    // YAML in flow style can begin like JSON.
    try {
      return parseYamlDocuments(marked);
    } catch {
      throw jsonError;
    }
  }
}
