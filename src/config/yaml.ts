import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments, visit, type Document } from 'yaml';
import type editorSchema from '../../schemas/config.schema.json';
import { defineConversion, type Conversion, type Edge } from '../convert/define.js';
import { findWiringMistakes } from '../convert/wiring.js';
import { CrdshiftError, throwIfAny } from '../errors.js';
import { didYouMean } from '../rules/arguments.js';
import { definitions, isRuleName } from '../rules/definitions.js';
import type { Rule } from '../rules/step.js';
import type { FieldPath } from '../json/field.js';
import { isList, isObject, type Json } from '../json/value.js';
import { documentToJson, fileAliasBudget, yamlOptions, type AliasBudget } from '../yaml/text.js';

/** A new rule does not compile until schemas/config.schema.json has it too. */
type RuleInEditorSchema = keyof typeof editorSchema.definitions.step.properties;

export const CONVERSION_KEYS = ['name', 'crd', 'enforce', 'remainder', 'samples', 'between'];
const EDGE_KEYS = ['from', 'to', 'steps'];

/** One conversion for each document. Its edges and rules know their place, so later errors can name it too. */
export function readYamlConfig(text: string, file: string): Conversion[] {
  const lines = new LineCounter();
  const mistakes: CrdshiftError[] = [];
  const documents = parseAllDocuments(text.replace(/\r\n?/g, '\n'), { ...yamlOptions, lineCounter: lines });
  const budget = fileAliasBudget();
  const conversions = documents.flatMap((document) => new Reader(document, lines, budget, mistakes).read(file));
  if (!conversions.length && !mistakes.length) {
    const help = 'give it a name or crd, and a list of edges under between';
    mistakes.push(new CrdshiftError('invalid-config', 'the config defines no conversion', { help }));
  }
  throwIfAny(mistakes.map((mistake) => mistake.within(file)));
  return conversions;
}

/** Reads one document. What has a mistake is noted and left out, so that one run shows them all. */
class Reader {
  readonly #document: Document;
  readonly #lines: LineCounter;
  readonly #budget: AliasBudget;
  readonly #mistakes: CrdshiftError[];

  constructor(document: Document, lines: LineCounter, budget: AliasBudget, mistakes: CrdshiftError[]) {
    this.#document = document;
    this.#lines = lines;
    this.#budget = budget;
    this.#mistakes = mistakes;
  }

  read(file: string): Conversion[] {
    const value = this.#parse();
    if (value === null) return [];
    const { between, ...options } = this.#map(value, [], 'a conversion', CONVERSION_KEYS);
    for (const [name, option] of Object.entries(options)) {
      const [mistake] = findWiringMistakes(defineConversion({ [name]: option }));
      if (mistake) this.#mistakes.push(mistake.within(this.#positionOf([name])));
    }
    const edges = this.#list(between, ['between']).flatMap((edge, index) => this.#edge(edge, ['between', index]));
    return [{ ...defineConversion(options), edges, file }];
  }

  #parse(): Json {
    try {
      const value = documentToJson(this.#document, this.#budget, this.#lines);
      visit(this.#document, {
        Map: (_index, { items }) => this.#checkKeys(items.map(({ key }) => key)),
      });
      return value;
    } catch (error) {
      if (!(error instanceof CrdshiftError)) throw error;
      const help = error.help ?? 'a path that holds [ or starts with * needs quotes';
      this.#mistakes.push(new CrdshiftError(error.code, error.message, { where: error.where, help }));
      return null;
    }
  }

  /** kubectl lets both of these pass. In a config, each would silently lose a rule or a row of a table. */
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
    if (typeof from === 'string' && typeof to === 'string') return [{ from, to, steps: rules.flat(), position }];
    return isObject(value) ? this.#note(position, 'an edge names its two versions in from and to') : [];
  }

  #rule(value: Json, path: FieldPath): Rule[] {
    const position = this.#positionOf(path);
    const [[rule, args] = [], ...others] = isObject(value) ? Object.entries(value) : [];
    if (rule === undefined || others.length) {
      return this.#note(position, 'a step is a map with one key, the name of a rule', 'as in - move: [spec.a, spec.b]');
    }
    // An unknown rule is reported with the mistakes that a TypeScript config can have too.
    if (!isRuleName(rule)) return [{ rule, args: [], position } as Rule];
    const { parameters } = definitions[rule satisfies RuleInEditorSchema];
    if (!isList(args)) {
      return this.#note(position, `${rule} takes a list of arguments`, `write ${rule}: [${parameters.join(', ')}]`);
    }
    const firstStep = parameters.includes('...steps') ? parameters.length - 1 : args.length;
    const steps = args.slice(firstStep).flatMap((step, index) => this.#rule(step, [...path, rule, firstStep + index]));
    return [{ rule, args: [...args.slice(0, firstStep), ...steps], position } as Rule];
  }

  #map(value: Json, path: FieldPath, noun: string, keys: readonly string[]): Record<string, Json | undefined> {
    if (!isObject(value)) this.#note(this.#positionOf(path), `${noun} is a map with the keys ${keys.join(', ')}`);
    const known = Object.entries(isObject(value) ? value : {}).flatMap(([key, member]) =>
      keys.includes(key)
        ? [[key, member] as const]
        : this.#note(this.#positionOf([...path, key]), `${noun} has no key ${key}`, didYouMean(key, keys)),
    );
    return Object.fromEntries(known);
  }

  #list(value: Json | undefined, path: FieldPath): readonly Json[] {
    if (value == null) return [];
    return isList(value) ? value : this.#note(this.#positionOf(path), `${path.at(-1)} must be a list`);
  }

  #note(where: string, message: string, help?: string): [] {
    this.#mistakes.push(new CrdshiftError('invalid-config', message, { where, help }));
    return [];
  }

  /** Where a list item, or the key of a member, is written. Behind a `<<` merge, that is the map which merges it. */
  #positionOf(path: FieldPath): string {
    let node: unknown = this.#document.contents;
    let mark = node;
    for (const step of path) {
      const parent = isAlias(node) ? node.resolve(this.#document) : node;
      const pair = isMap(parent) ? parent.items.findLast(({ key }) => isScalar(key) && key.value === step) : undefined;
      node = isSeq(parent) ? parent.items[step as number] : pair?.value;
      mark = pair?.key ?? node ?? mark;
    }
    return this.#position(mark);
  }

  #position(node: unknown): string {
    // The map that `[a: b]` implies has no place of its own.
    const written = isMap(node) && !node.range ? node.items[0]?.key : node;
    const { line, col } = this.#lines.linePos((isNode(written) && written.range?.[0]) || 0);
    return `line ${line}, column ${col}`;
  }
}
