// Prints a draft as TypeScript.
import type { Crd } from '../../schema/crd.js';
import { isList, isObject, type Json } from '../../json/value.js';
import { literal, propertyKey } from '../types/text.js';
import { commentOn, flatten, type DraftEdge, type DraftStep } from './draft-step.js';

const WIDTH = 120;

export function printConfig(
  drafts: ReadonlyMap<Crd, readonly DraftEdge[]>,
  types: ReadonlyMap<Crd, string>,
  crdFile: string,
  typesFile: string,
): string {
  const rules = [...drafts.values()].flat().flatMap(({ steps }) => flatten(steps).flatMap(({ rule }) => rule ?? []));
  const conversions = [...drafts].map(([crd, edges]) => printConversion(crd, edges, crdFile, types.get(crd)));
  return `import { ${[...new Set([...rules, 'defineConversion'])].sort().join(', ')} } from 'crdshift';
import type { ${[...drafts.keys()].map((crd) => types.get(crd)).join(', ')} } from ${literal(typesFile)};

// Drafted from the schemas alone. Confirm each GUESS and fill each TODO, then run \`crdshift check\`.
export default ${conversions.length === 1 ? conversions[0] : `[${indent(conversions.map((each) => `\n${each},`).join(''))}\n]`};
`;
}

export function printConversion(crd: Crd, edges: readonly DraftEdge[], crdFile: string, type?: string): string {
  const options = `{\n  name: ${literal(crd.metadata.name)},\n  crd: ${literal(crdFile)},\n}`;
  return `defineConversion${type ? `<${type}>` : ''}(${options})${edges.map((edge) => `\n${printEdge(edge)}`).join('')}`;
}

export function printEdge({ from, to, steps }: DraftEdge): string {
  return indent(`  .${call({ rule: 'between', args: [from, to], steps }, 2)}`);
}

/** On one line if it fits and has no comment inside. */
function call({ rule, args = [], steps = [] }: Omit<DraftStep, 'rule'> & { rule?: string }, column: number): string {
  const parts = [...args.map(valueText), ...steps.map((step) => call(step, column + 2))];
  const line = `${rule}(${parts.join(', ')})`;
  if (!flatten(steps).some(({ note }) => note) && !line.includes('\n') && column + line.length < WIDTH) return line;
  const lines = steps.flatMap((step, index) => [
    ...commentOn(step, (remedy) => call(remedy, -Infinity)).map((comment) => `// ${comment}`),
    ...(step.rule ? [`${parts[args.length + index]},`] : []),
  ]);
  return `${rule}(${indent([...args.map((each) => `${valueText(each)},`), ...lines].map((each) => `\n${each}`).join(''))}\n)`;
}

function valueText(value: Json | undefined): string {
  if (isList(value)) return `[${value.map(valueText).join(', ')}]`;
  if (!isObject(value)) return literal(value as string);
  const key = (name: string): string => (name === '__proto__' ? `[${literal(name)}]` : propertyKey(name));
  return `{ ${Object.entries(value)
    .map(([name, member]) => `${key(name)}: ${valueText(member)}`)
    .join(', ')} }`;
}

function indent(text: string): string {
  return text.replaceAll('\n', '\n  ');
}
