import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { crdOf, objectOf, struct, text } from '../support/schemas.js';
import { CLI, folder, spawnWebhook } from '../support/server.js';

const crd = (more = {}) =>
  JSON.stringify(crdOf('Widget', { v1: { spec: struct({ a: text, ...more }) }, v2: { spec: struct({ b: text }) } }));
const eventually = (probe) => expect.poll(probe, { timeout: 30_000 });

test('check --watch runs again when the config or the CRD changes, and outlives a mistake', async () => {
  const config = (step) => `crd: crd.json\nbetween: [{ from: v1, to: v2, steps: [${step}] }]`;
  const cwd = folder({ 'crd.json': crd(), 'crdshift.config.yaml': config('move: [spec.typo, spec.b]') });
  const child = spawn(process.execPath, [CLI, 'check', '--watch', '--runs=30'], { cwd });
  onTestFinished(() => void child.kill());
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));

  await eventually(() => output).toMatch(/v1 has no field spec.typo.*Waiting/s);
  writeFileSync(join(cwd, 'crdshift.config.yaml'), config('move: [spec.a, spec.b]'));
  await eventually(() => output).toContain('Passed');
  writeFileSync(join(cwd, 'crd.json'), crd({ c: text }));
  await eventually(() => output).toContain('error[unmapped]: v1 -> v2: spec.c');
});

test.each(['ts', 'mjs'])(
  'serve --dev reloads a changed .%s helper, and keeps the last good config',
  async (extension) => {
    const helper = `helper.${extension}`;
    const cwd = folder({
      'crd.json': crd(),
      [helper]: "export const mark = '1';",
      'crdshift.config.ts': `import { defineConversion, move } from 'crdshift';
import { mark } from './${helper}';
export default defineConversion({ crd: 'crd.json' }).between('v1', 'v2', move('spec.a', 'spec.b', { forward: (a) => a + mark, backward: (b) => b }));`,
    });
    const webhook = await spawnWebhook(['--dev'], { cwd });
    onTestFinished(() => void webhook.stop());
    const converted = async () =>
      (await webhook.review([objectOf('Widget', 'v1', { spec: { a: 'x' } })], 'example.com/v2')).convertedObjects[0]
        .spec.b;
    expect(await converted()).toBe('x1');

    writeFileSync(join(cwd, helper), 'export const mark = ;');
    await eventually(() => webhook.output.stderr).toContain('keeping the last good config');
    expect(await converted()).toBe('x1');
    writeFileSync(join(cwd, helper), "export const mark = '2';");
    await eventually(converted).toBe('x2');
  },
);

test('check --watch runs again when a missing import is created', async () => {
  const cwd = folder({
    'crd.json': crd(),
    'crdshift.config.ts': `import { defineConversion, move } from 'crdshift';
import { target } from './helper.js';
export default defineConversion({ crd: 'crd.json' }).between('v1', 'v2', move('spec.a', target));`,
  });
  const child = spawn(process.execPath, [CLI, 'check', '--watch', '--runs=30'], { cwd });
  onTestFinished(() => void child.kill());
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));

  await eventually(() => output).toMatch(/cannot be loaded.*Waiting/s);
  writeFileSync(join(cwd, 'helper.ts'), "export const target = 'spec.b';");
  await eventually(() => output).toContain('Passed');
});
