import { readFileSync } from 'node:fs';
import { compileFunction } from 'node:vm';
import { describe, expect, test } from 'vitest';
import { readYamlConfig } from '../../src/config/yaml.js';
import * as vocabulary from '../../src/rules/index.js';
import { definitions } from '../../src/rules/definitions.js';
import { Refusal } from '../../src/refusal.js';
import { parseYaml } from '../../src/yaml/text.js';
import { fromRoot } from '../support/shared.js';
import { run } from './support.js';

const entries = readFileSync(fromRoot('docs/rules.md'), 'utf8')
  .split(/^### /m)
  .slice(1)
  .map((text) => ({ name: text.split('\n')[0], text }));

test('the reference, the exports and the definitions list the same rules', () => {
  const names = Object.keys(definitions).sort();
  expect(entries.map(({ name }) => name).sort()).toEqual(names);
  expect(Object.keys(vocabulary).sort()).toEqual(names);
});

describe.each(entries)('the example of $name', ({ name, text }) => {
  const block = (language) => text.split(`\`\`\`${language}\n`)[1].split('```')[0];
  const code = `return [${block('ts').replace(/;$/gm, ',')}]`;
  const typescript = compileFunction(code, Object.keys(vocabulary))(...Object.values(vocabulary));
  const config = `between:\n- from: v1\n  to: v2\n  steps:\n${block('yaml').replace(/^/gm, '  ')}`;
  const yaml = readYamlConfig(config, 'rules.md')[0].edges[0].steps;
  const rows = [...text.matchAll(/^\| `(.+)` +\| ([→←↔]) +\| `?(.+?)`? +\|$/gm)].map((match) => match.slice(1));

  test('uses the rule, and reads the same in TypeScript and YAML', () => {
    const plain = (steps) => JSON.stringify(steps, (key, value) => (key === 'position' ? undefined : value));
    expect(plain(typescript)).toContain(`"rule":"${name}"`);
    expect(plain(yaml)).toBe(plain(typescript));
    expect(rows.length).toBeGreaterThan(0);
    expect(rows).toHaveLength(text.match(/^\|.*[→←↔]/gm)!.length);
  });

  test.each(rows)('%s %s %s', (first, arrow, second) => {
    const { forward, backward } = run(...typescript);
    if (second === 'refused') return expect(() => forward(parseYaml(first))).toThrow(Refusal);
    if (arrow !== '←') expect(forward(parseYaml(first))).toEqual(parseYaml(second));
    if (arrow !== '→') expect(backward(parseYaml(second))).toEqual(parseYaml(first));
  });
});
