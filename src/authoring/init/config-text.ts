import { rankOf, type Crd } from '../../schema/crd.js';
import { isObject, type Json } from '../../json/value.js';
import { literal, propertyKey } from '../types/text.js';
import type { DraftStep } from './draft-step.js';
import { draftSteps } from './draft.js';

const WIDTH = 120;
const ANYTHING = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

export interface DraftEdge {
  readonly from: string;
  readonly to: string;
  readonly steps: readonly DraftStep[];
}

/** A chain from the oldest version to the newest. */
export function draftEdges({ spec }: Crd): DraftEdge[] {
  const versions = spec.versions.toSorted((a, b) => (rankOf(a.name) || 0) - (rankOf(b.name) || 0));
  return versions.slice(1).map((to, index) => {
    const from = versions[index]!;
    const [first, second] = [from, to].map(({ schema }) => schema?.openAPIV3Schema ?? ANYTHING);
    return { from: from.name, to: to.name, steps: draftSteps(first!, second!, [from.name, to.name]) };
  });
}

export function flatten(steps: readonly DraftStep[]): DraftStep[] {
  return steps.flatMap((step) => [step, ...flatten(step.steps ?? [])]);
}

export function printConfig(
  drafts: ReadonlyMap<Crd, readonly DraftEdge[]>,
  types: ReadonlyMap<Crd, string>,
  crdFile: string,
  typesFile: string,
): string {
  const rules = [...drafts.values()].flat().flatMap(({ steps }) => flatten(steps).flatMap(({ rule }) => rule ?? []));
  const conversions = [...drafts].map(([crd, edges]) => {
    const options = `{\n  name: ${literal(crd.metadata.name)},\n  crd: ${literal(crdFile)},\n}`;
    const links = edges.map(({ from, to, steps }) =>
      indent(`\n.${call({ rule: 'between', args: [from, to], steps }, 2)}`),
    );
    return `defineConversion<${types.get(crd)}>(${options})${links.join('')}`;
  });
  return `import { ${[...new Set([...rules, 'defineConversion'])].sort().join(', ')} } from 'crdshift';
import type { ${[...drafts.keys()].map((crd) => types.get(crd)).join(', ')} } from ${literal(typesFile)};

// Drafted from the schemas alone. Confirm each GUESS and fill each TODO, then run \`crdshift check\`.
export default ${conversions.length === 1 ? conversions[0] : `[${indent(conversions.map((each) => `\n${each},`).join(''))}\n]`};
`;
}

/** On one line if it fits and has no comment inside. */
function call({ rule, args = [], steps = [] }: Omit<DraftStep, 'rule'> & { rule?: string }, column: number): string {
  const parts = [...args.map(valueText), ...steps.map((step) => call(step, column + 2))];
  const line = `${rule}(${parts.join(', ')})`;
  if (!flatten(steps).some(({ note }) => note) && !line.includes('\n') && column + line.length < WIDTH) return line;
  const lines = steps.flatMap((step) => {
    // A schema's text must not end the comment.
    const note = [step.field, step.note]
      .filter(Boolean)
      .join(': ')
      .replace(/[\p{Cc}\u2028\u2029]/gu, ' ');
    return [
      note ? `// ${step.rule ? 'GUESS' : 'TODO'}: ${note}.` : [],
      step.rule ? `${call(step, column + 2)},` : [],
    ].flat();
  });
  return `${rule}(${indent([...args.map((each) => `${valueText(each)},`), ...lines].map((each) => `\n${each}`).join(''))}\n)`;
}

function valueText(value: Json | undefined): string {
  if (!isObject(value)) return literal(value as string);
  const key = (name: string): string => (name === '__proto__' ? `[${literal(name)}]` : propertyKey(name));
  return `{ ${Object.entries(value)
    .map(([name, member]) => `${key(name)}: ${valueText(member)}`)
    .join(', ')} }`;
}

function indent(text: string): string {
  return text.replaceAll('\n', '\n  ');
}
