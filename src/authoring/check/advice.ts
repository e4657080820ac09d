// Spells what a help suggests in the language of the config, so that it can be pasted.
import { literal } from '../types/text.js';
import type { Route } from '../instrumented.js';

/** A text in quotes that TypeScript and YAML read alike. */
export function quoted(text: string): string {
  return literal(text).includes('\\') ? JSON.stringify(text) : literal(text);
}

/** A rule with arguments that are spelt already. */
export function spell({ direct }: Route, rule: string, ...args: string[]): string {
  const isYaml = direct?.edge.position !== undefined;
  return isYaml ? `${rule}: [${args.join(', ')}]` : `${rule}(${args.join(', ')})`;
}

export function spellSamples(version: string, field: string): string {
  return `samples: { ${version}: { ${quoted(field || 'PATH')}: […] } }`;
}

/** Whether the route runs its edge forward. */
export function isForward({ from, direct }: Route): boolean {
  return direct?.edge.from === from.name;
}
