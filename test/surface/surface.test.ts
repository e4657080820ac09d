// All of this is promised to users. A snapshot may gain lines; one that loses any is a breaking change.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Metrics } from '../../src/server/telemetry/metrics.js';
import { isObject } from '../../src/json/value.js';
import { parseYaml } from '../../src/yaml/text.js';
import { crdshift } from '../support/server.js';
import { fromRoot } from '../support/shared.js';
import { declarationsFrom } from './declarations.js';

const read = (file: string) => readFileSync(fromRoot(file), 'utf8');
const REFERENCE = 'docs/reference.md';

test.each(['index', 'server/index', 'testing/index'])('the exports of %s, and their types', async (entry) => {
  const name = entry.split('/')[0];
  const declarations = declarationsFrom(fromRoot(`dist/${entry}.d.ts`));
  await expect(declarations).toMatchFileSnapshot(`fixtures/${name}.txt`);
  for (const exported of /Exports: (.*)/.exec(declarations)![1]!.split(', ')) {
    expect(read(REFERENCE)).toMatch(new RegExp(`\`${exported}[(\`]`));
  }
});

test('the commands and their flags', async () => {
  const commands = (await crdshift(['--help'])).stdout.match(/(?<=^ {2})(?!help)[a-z]+/gm)!;
  const helps = await Promise.all(
    commands.map(async (name) => `### ${name}\n\n\`\`\`text\n${(await crdshift([name, '--help'])).stdout}\`\`\`\n`),
  );
  const written = /^[^]*-->\n/.exec(read(REFERENCE))![0];
  await expect([written, ...helps].join('\n')).toMatchFileSnapshot(fromRoot(REFERENCE));
});

// That of `check` is among the exports of testing/index.
test('the reports that --json prints', async () => {
  const declarations = declarationsFrom(fromRoot('dist/cli/reports.d.ts'), ['DoctorReport', 'JobReport']);
  await expect(declarations).toMatchFileSnapshot('fixtures/reports.txt');
});

test('the metrics', async () => {
  const lines = new Metrics().registry
    .getMetricsAsArray()
    .map(({ name, type, labelNames }: any) => `${name}{${labelNames.join()}} ${type}\n`);
  await expect(lines.join('')).toMatchFileSnapshot('fixtures/metrics.txt');
});

test("the chart's values", async () => {
  const linesOf = (value: unknown, path: string): string[] =>
    isObject(value) && Object.keys(value).length > 0
      ? Object.entries(value).flatMap(([key, member]) => linesOf(member, `${path}.${key}`))
      : [`${path}: ${JSON.stringify(value)}\n`];
  await expect(linesOf(parseYaml(read('charts/crdshift/values.yaml')), '').join('')).toMatchFileSnapshot(
    'fixtures/values.txt',
  );
});
