// Prints a draft as YAML.
import { isList, isObject, type Json } from '../../json/value.js';
import type { Crd } from '../../schema/crd.js';
import { commentOn, flatten, type DraftEdge, type DraftStep } from './draft-step.js';

const WIDTH = 120;
const STEP_COLUMN = 6;
const PLAIN = /^(?!(?:y|n|yes|no|on|off|true|false|null)$)(?:\.\.?\/)*[a-z][\w./-]*$/i;

export function printYamlConfig(
  drafts: ReadonlyMap<Crd, readonly DraftEdge[]>,
  crdFile: string,
  schemaFile: string,
): string {
  return `# yaml-language-server: $schema=${schemaFile}
# Drafted from the schemas alone. Confirm each GUESS and fill each TODO, then run \`crdshift check\`.
${[...drafts].map(([crd, edges]) => printYamlConversion(crd, edges, crdFile)).join('\n---\n')}
`;
}

export function printYamlConversion(crd: Crd, edges: readonly DraftEdge[], crdFile: string): string {
  const options = [`name: ${valueText(crd.metadata.name)}`, `crd: ${valueText(crdFile)}`];
  return [...options, edges.length ? 'between:' : 'between: []', ...edges.map(printYamlEdge)].join('\n');
}

export function printYamlEdge({ from, to, steps }: DraftEdge): string {
  const margin = ' '.repeat(STEP_COLUMN);
  return [
    `  - from: ${valueText(from)}`,
    `    to: ${valueText(to)}`,
    ...(steps.length ? ['    steps:'] : []),
    ...steps.flatMap((step) => linesOf(step, STEP_COLUMN)).map((line) => margin + line),
  ].join('\n');
}

/** On one line if it fits and has no comment inside. */
function linesOf(step: DraftStep, column: number): string[] {
  const { rule, args = [], steps = [] } = step;
  const comments = commentOn(step, (remedy) => `- ${inline(remedy)}`).map((comment) => `# ${comment}`);
  if (!rule) return comments;
  const line = `- ${inline(step)}`;
  const fits = column + line.length < WIDTH || args.length + steps.length === 0;
  if (fits && !flatten(steps).some(({ note }) => note)) return [...comments, line];
  const inner = [...args.map((arg) => `- ${valueText(arg)}`), ...steps.flatMap((each) => linesOf(each, column + 4))];
  return [...comments, `- ${rule}:`, ...inner.map((each) => `    ${each}`)];
}

function inline({ rule, args = [], steps = [] }: DraftStep): string {
  return `${rule}: [${[...args.map(valueText), ...steps.map(inline)].join(', ')}]`;
}

function valueText(value: Json | undefined): string {
  if (isList(value)) return `[${value.map(valueText).join(', ')}]`;
  if (isObject(value)) {
    const members = Object.entries(value).map(([key, member]) => `${valueText(key)}: ${valueText(member)}`);
    return `{ ${members.join(', ')} }`;
  }
  if (typeof value !== 'string' || PLAIN.test(value)) return String(value);
  if (/^[ -&(-~]*$/.test(value)) return `'${value}'`;
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(/[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g, escape);
}
