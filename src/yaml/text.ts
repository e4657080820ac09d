import type * as Yaml from 'yaml';
import type { Document, DocumentOptions, LineCounter, Node, ParseOptions, SchemaOptions, ToStringOptions } from 'yaml';
import { CrdshiftError } from '../errors.js';
import { lazy } from '../lazy.js';
import { isList, isObject, put, type Json, type Members } from '../json/value.js';
import { scalarTags } from './scalars.js';

const library = lazy<typeof Yaml>('yaml');

/** Makes the `yaml` library read scalars as kubectl does, and write in its layout. */
const yamlOptions: ParseOptions & DocumentOptions & SchemaOptions & ToStringOptions = {
  schema: 'failsafe',
  customTags: scalarTags,
  merge: true,
  uniqueKeys: false,
  prettyErrors: false, // They quote the text, which may be a secret.
  lineWidth: 0,
  indentSeq: false,
  flowCollectionPadding: false,
  doubleQuotedAsJSON: true,
};

/** How many more bytes aliases may add to what is read. Nested aliases multiply, so a little text can fill the heap. */
export interface AliasBudget {
  bytes: number;
}

const MAX_ALIASED_MIB_PER_FILE = 16;
/** Each value is charged this many bytes, plus the length of its text if it is a string. */
const BYTES_PER_VALUE = 16;

/** The aliases of a text expand to more than its budget. */
export class AliasLimitError extends CrdshiftError {}

/** Go's parser refuses these characters, or takes them for line ends. */
const NEEDS_ESCAPE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** Hints for common copy-and-paste mistakes, which the parser's own messages do not name. */
const PASTE_HINTS: readonly (readonly [sign: RegExp, help: string])[] = [
  [/^```/m, 'remove the Markdown fence (```)'],
  [/^ *\t/m, 'indent with spaces, not tabs'],
  [/^\/\//m, 'remove the // comment, which neither YAML nor JSON has'],
  [/^ *\u00a0|:\u00a0/m, 'replace the no-break spaces (U+00A0) with plain ones'],
];

/** Reads one document. Text that holds none is `null`. */
export function parseYaml(text: string, budget?: AliasBudget): Json {
  const [first = null, ...rest] = parseYamlDocuments(text, budget);
  if (rest.length) throw new CrdshiftError('invalid-yaml', `expected one YAML document, found ${rest.length + 1}`);
  return first;
}

/** Reads every document that is not empty. */
export function parseYamlDocuments(text: string, budget?: AliasBudget): Json[] {
  const values = readYaml(text.replace(/\r\n?/g, '\n'), { budget }).map(({ value }) => value);
  return values.filter((value) => value !== null);
}

export interface YamlDocument {
  readonly document: Document.Parsed;
  readonly value: Json;
}

interface ReadOptions {
  readonly budget?: AliasBudget | undefined;
  readonly lineCounter?: LineCounter;
  /** Is filled with the value of each syntax node, which the editor needs. */
  readonly nodeValues?: Map<unknown, Json>;
}

/** Every document, with its syntax tree. Throws if one has errors, or holds what JSON cannot. */
export function readYaml(text: string, options: ReadOptions = {}): YamlDocument[] {
  const { LineCounter, parseAllDocuments } = library();
  const { budget = { bytes: MAX_ALIASED_MIB_PER_FILE << 20 }, lineCounter = new LineCounter(), nodeValues } = options;
  const documents = parseAllDocuments(text, { ...yamlOptions, lineCounter, keepSourceTokens: !!nodeValues });
  return documents.map((document) => {
    const [error] = document.errors;
    if (!error) return { document, value: documentToJson(document, budget, lineCounter, nodeValues) };
    // Some messages end by quoting the text, which may be a secret.
    throw new CrdshiftError('invalid-yaml', `not valid YAML: ${error.message.replace(/: ".*/s, '')}`, {
      where: lineAndColumn(lineCounter, error.pos[0]),
      help: PASTE_HINTS.find(([sign]) => sign.test(text))?.[1],
    });
  });
}

export function lineAndColumn(lines: LineCounter, offset: number = 0): string {
  const { line, col } = lines.linePos(offset);
  return `line ${line}, column ${col}`;
}

function documentToJson(
  document: Document,
  budget: AliasBudget,
  lines: LineCounter,
  values?: Map<unknown, Json>,
): Json {
  const { isAlias, isMap, isScalar, isSeq } = library();
  const fail = (reason: string, offset?: number): never => {
    throw new CrdshiftError('invalid-yaml', `not valid YAML: ${reason}`, { where: lineAndColumn(lines, offset) });
  };

  const anchors = new Map<string, { value: Json; size: number }>();
  let bytesRead = 0;

  const read = (node: unknown): Json => {
    if (isAlias(node)) {
      const { value, size } = anchors.get(node.source) ?? fail(`*${node.source} has no anchor`, node.range?.[0]);
      bytesRead += size;
      budget.bytes -= size;
      if (budget.bytes < 0) {
        throw new AliasLimitError('invalid-yaml', `its aliases expand to over ${MAX_ALIASED_MIB_PER_FILE} MiB`, {
          where: lineAndColumn(lines, node.range?.[0]),
          help: 'use fewer aliases, above all inside values that are themselves aliased',
        });
      }
      values?.set(node, value);
      return value;
    }
    const before = bytesRead;
    const value = readPlain(node);
    bytesRead += BYTES_PER_VALUE + (typeof value === 'string' ? Buffer.byteLength(JSON.stringify(value)) : 0);
    values?.set(node, value);
    const anchor = (node as Node | null)?.anchor;
    if (anchor) anchors.set(anchor, { value, size: bytesRead - before });
    return value;
  };

  const readPlain = (node: unknown): Json => {
    if (isSeq(node)) return node.items.map(read);
    if (isScalar(node)) {
      if (node.value instanceof Uint8Array) return Buffer.from(node.value).toString();
      if (typeof node.value === 'number' && !Number.isFinite(node.value)) {
        fail('JSON has no infinity or NaN; put the value in quotes', node.range?.[0]);
      }
      return node.value instanceof Date ? String(node.source) : (node.value as Json);
    }
    if (!isMap(node)) return null;
    const members: Members = {};
    for (const { key, value } of node.items) {
      const offset = ((key ?? node) as Node).range?.[0];
      if (isScalar(key) && typeof key.value === 'symbol') {
        // Unlike the specification, kubectl lets a merge override the keys before it.
        const merged = read(value);
        for (const source of isList(merged) ? merged.toReversed() : [merged]) {
          if (!isObject(source)) return fail('<< takes a map, or a list of maps', offset);
          for (const name of Object.keys(source)) put(members, name, source[name]);
        }
      } else {
        const name = read(key);
        if (typeof name === 'object') return fail('a key must be text', offset);
        put(members, String(name), read(value));
      }
    }
    return members;
  };

  return read(document.contents);
}

/** Writes YAML that kubectl, and any YAML 1.1 reader, takes for the same value. */
export function stringifyYaml(value: unknown): string {
  const { Document, visit } = library();
  const options = { ...yamlOptions, merge: false, compat: 'yaml-1.1', aliasDuplicateObjects: false };
  const document = new Document(value, options);
  visit(document, {
    Scalar(_key, scalar) {
      // Parsers disagree on a block scalar that begins or ends with white space, so quote such text.
      const risky = typeof scalar.value === 'string' && /^\s|[ \t]\n*$/.test(scalar.value);
      if (risky || String(scalar.value).search(NEEDS_ESCAPE) >= 0) scalar.type = 'QUOTE_DOUBLE';
    },
  });
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return document.toString(options).replace(NEEDS_ESCAPE, escape);
}
