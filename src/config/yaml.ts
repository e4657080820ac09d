import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, visit, type Document } from 'yaml';
import type editorSchema from '../../schemas/config.schema.json';
import { defineConversion, type Conversion, type Edge } from '../convert/define.js';
import { findWiringMistakes } from '../convert/wiring.js';
import { CrdshiftError, throwIfAny } from '../errors.js';
import { didYouMean } from '../rules/arguments.js';
import { definitions, isRuleName } from '../rules/definitions.js';
import { withSite } from '../text/site.js';
import type { Rule, RuleName } from '../rules/step.js';
import type { FieldPath } from '../json/field.js';
import { get, isList, isObject, keysOf, type Json, type Members } from '../json/value.js';
import { lineAndColumn, readYaml, type YamlDocument } from '../yaml/text.js';

/** A new rule does not compile until schemas/config.schema.json has it too. */
type RuleInEditorSchema = keyof typeof editorSchema.definitions.step.properties;

export const CONVERSION_KEYS = [
  'name',
  'crd',
  'enforce',
  'onInvalid',
  'remainder',
  'adopt',
  'samples',
  'accept',
  'between',
];
const EDGE_KEYS = ['from', 'to', 'steps'];

/** One conversion for each document. Its edges and rules know their place, so later errors can name it too. */
export function readYamlConfig(text: string, file: string): Conversion[] {
  const lines = new LineCounter();
  const mistakes: CrdshiftError[] = [];
  const documents = parse(text, file, lines).filter(({ value }) => value !== null);
  const conversions = documents.map(({ document, value }) => new Reader(document, file, lines, mistakes).read(value));
  if (!conversions.length) {
    const help = 'give it a name or crd, and a list of edges under between';
    mistakes.push(new CrdshiftError('invalid-config', 'the config defines no conversion', { help }));
  }
  throwIfAny(mistakes.map((mistake) => mistake.within(file)));
  return conversions;
}

function parse(text: string, file: string, lineCounter: LineCounter): YamlDocument[] {
  try {
    return readYaml(text.replace(/\r\n?/g, '\n'), { lineCounter });
  } catch (error) {
    if (!(error instanceof CrdshiftError)) throw error;
    const help =
      error.help ??
      'a path, an expression or a separator needs quotes if it holds any of [ ] { } , : or starts with * or !';
    throw new CrdshiftError(error.code, error.message, { where: error.where, help }).within(file);
  }
}

function usageOf(rule: RuleName): string {
  const args =
    rule === 'cel' ? '{ forward: expression, backward: expression }' : definitions[rule].parameters.join(', ');
  return `${rule}: [${args}]`;
}

/** For what stands where a step should. */
function stepHelp(value: Json): string {
  if (isRuleName(value)) return `write ${usageOf(value)}`;
  if (typeof value === 'string') return 'to choose a field, put the rule inside at, as in - at: [spec.a, lenient: []]';
  const [rule] = isObject(value) ? Object.keys(value) : [];
  if (rule === 'from') return 'this is an edge, so indent it as far as the other edges';
  if (!isRuleName(rule)) return 'as in - move: [spec.a, spec.b]';
  const nests = definitions[rule].parameters.includes('...steps');
  return `start each step with a dash${nests ? `, or put it in the list of ${rule}, as in ${usageOf(rule)}` : ''}`;
}

/** Reads one document. A part with a mistake is noted and left out, so that one run shows all the mistakes. */
class Reader {
  readonly #document: Document;
  readonly #file: string;
  readonly #lines: LineCounter;
  readonly #mistakes: CrdshiftError[];

  constructor(document: Document, file: string, lines: LineCounter, mistakes: CrdshiftError[]) {
    this.#document = document;
    this.#file = file;
    this.#lines = lines;
    this.#mistakes = mistakes;
  }

  read(value: Json): Conversion {
    visit(this.#document, { Map: (_index, { items }) => this.#checkKeys(items.map(({ key }) => key)) });
    const { between, ...options } = this.#map(value, [], 'a conversion', CONVERSION_KEYS);
    for (const [name, option] of Object.entries(options)) {
      const [mistake] = findWiringMistakes(defineConversion({ [name]: option }));
      if (mistake) this.#mistakes.push(mistake.within(this.#positionOf([name])));
    }
    const edges = this.#list(between, ['between']).flatMap((edge, index) => this.#edge(edge, ['between', index]));
    if (isObject(options.accept)) this.#placed(options.accept, ['accept']);
    return { ...defineConversion(options), edges, file: this.#file };
  }

  /** kubectl allows repeated keys, and keys that are not text. In a config they would silently lose a rule or a row. */
  #checkKeys(keys: readonly unknown[]): void {
    const seen = new Set<unknown>();
    for (const key of keys.filter(isScalar)) {
      if (seen.has(key.value)) this.#note(this.#position(key), `the key ${key.source} is repeated`);
      seen.add(key.value);
      if (typeof key.value === 'string' || typeof key.value === 'symbol') continue;
      const help = 'put it in quotes; a table from booleans or numbers is a list of [from, to] rows';
      this.#note(this.#position(key), `YAML does not read the key ${key.source} as text`, help);
    }
  }

  #edge(value: Json, path: FieldPath): Edge[] {
    const { from, to, steps } = this.#map(value, path, 'an edge', EDGE_KEYS);
    const rules = this.#list(steps, [...path, 'steps']).map((step, at) => this.#rule(step, [...path, 'steps', at]));
    const position = this.#positionOf(path);
    if (typeof from === 'string' && typeof to === 'string')
      return [this.#placed({ from, to, steps: rules.flat(), position }, path)];
    return isObject(value) ? this.#note(position, 'an edge names its two versions in from and to') : [];
  }

  #rule(value: Json, path: FieldPath): Rule[] {
    const position = this.#positionOf(path);
    const [rule, ...otherKeys] = keysOf([value]);
    if (rule === undefined || otherKeys.length > 0) {
      return this.#note(position, 'a step is a map with one key, the name of a rule', stepHelp(value));
    }
    // An unknown rule is reported with the mistakes that a TypeScript config can have too.
    if (!isRuleName(rule)) return [{ rule, args: [], position }];
    const { parameters } = definitions[rule satisfies RuleInEditorSchema];
    const args = get(value, rule);
    if (!isList(args)) {
      return this.#note(position, `${rule} takes a list of arguments`, `write ${usageOf(rule)}`);
    }
    const firstStep = parameters.includes('...steps') ? parameters.length - 1 : args.length;
    const steps = args.slice(firstStep).flatMap((step, index) => this.#rule(step, [...path, rule, firstStep + index]));
    return [this.#placed({ rule, args: [...args.slice(0, firstStep), ...steps], position }, path)];
  }

  #map(value: Json, path: FieldPath, noun: string, keys: readonly string[]): Members {
    if (!isObject(value)) this.#note(this.#positionOf(path), `${noun} is a map with the keys ${keys.join(', ')}`);
    const known: Members = {};
    for (const key of isObject(value) ? Object.keys(value) : []) {
      if (keys.includes(key)) known[key] = get(value, key);
      else this.#note(this.#positionOf([...path, key]), `${noun} has no key ${key}`, didYouMean(key, keys));
    }
    return known;
  }

  #list(value: Json | undefined, path: FieldPath): readonly Json[] {
    if (value == null) return [];
    return isList(value) ? value : this.#note(this.#positionOf(path), `${path.at(-1)} must be a list`);
  }

  /** Returns an empty list, for the caller to return in place of the faulty part. */
  #note(where: string, message: string, help?: string): [] {
    this.#mistakes.push(new CrdshiftError('invalid-config', message, { where, help }));
    return [];
  }

  #placed<T extends object>(part: T, path: FieldPath): T {
    return withSite(part, { file: this.#file, line: this.#lines.linePos(offsetOf(this.#nodeAt(path))).line });
  }

  /** A list item, or the key of a member. Behind a `<<` merge, that is the map which merges it. */
  #nodeAt(path: FieldPath): unknown {
    let node: unknown = this.#document.contents;
    let mark = node;
    for (const step of path) {
      const parent = isAlias(node) ? node.resolve(this.#document) : node;
      const pair = isMap(parent) ? parent.items.findLast(({ key }) => isScalar(key) && key.value === step) : undefined;
      node = isSeq(parent) ? parent.items[step as number] : pair?.value;
      mark = pair?.key ?? node ?? mark;
    }
    return mark;
  }

  #positionOf(path: FieldPath): string {
    return this.#position(this.#nodeAt(path));
  }

  #position(node: unknown): string {
    return lineAndColumn(this.#lines, offsetOf(node));
  }
}

function offsetOf(node: unknown): number {
  // The map that `[a: b]` implies has no place of its own.
  const written = isMap(node) && !node.range ? node.items[0]?.key : node;
  return (isNode(written) && written.range?.[0]) || 0;
}
