// The code and the messages in docs/conversions.md.
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as crdshift from 'crdshift';
import { createJiti } from 'jiti';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { CONVERSION_KEYS } from '../../src/config/yaml.js';
import { compile } from '../support/compile.js';
import { fromRoot } from '../support/shared.js';

const guide = readFileSync(fromRoot('docs/conversions.md'), 'utf8');
const blocks = (language) =>
  [...guide.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, code]) => code);
const [[rules, pair, usage], [yaml], [compileError, startUpError]] = ['ts', 'yaml', 'text'].map(blocks);
const misspelt = rules.replace('spec.suspend', 'spec.suspnd');

/** Writes a file into a copy of the CronJob example. */
function write(name: string, text: string) {
  const folder = mkdtempSync(join(tmpdir(), 'crdshift-guide-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync(fromRoot('examples/cronjob'), folder, { recursive: true });
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

const load = async (text, extension = 'ts') =>
  crdshift.createConverter(await loadConfig(write(`crdshift.config.${extension}`, text)));
const job = (spec) => ({ apiVersion: 'batch.example.com/v1', kind: 'CronJob', metadata: { name: 'a' }, spec });

test('the code compiles, and the typo gives the error shown', () => {
  const types = readFileSync(fromRoot('examples/cronjob/cronjob.types.ts'), 'utf8');
  const files = { 'crdshift.config.ts': rules, 'pair.ts': pair, 'usage.ts': usage, 'misspelt.ts': misspelt };
  expect(compile({ ...files, 'cronjob.types.ts': types })).toEqual([expect.stringContaining(compileError.trim())]);
});

test('the typo gives the start-up error shown', async () => {
  const message = await load(misspelt).catch((error) => error.message);
  expect(message.replace(/in \S+\//, 'in ')).toBe(startUpError.trim());
});

test.each([
  ['ts', rules],
  ['yaml', yaml],
])('the %s config converts', async (extension, text) => {
  const converter = await load(text, extension);
  const { spec } = converter.convert(job({ schedule: '5 * * * *', suspend: true, startingDeadlineSeconds: 9 }), 'v3');
  expect(spec).toEqual({ schedule: { minute: '5' }, policy: { paused: true, deadlineSeconds: 9 } });
});

test.each([
  ['@hourly', { minute: '0' }],
  ['unreadable', undefined],
])('the pair brings %s back', async (schedule, fields) => {
  const converter = await load(pair);
  const converted = converter.convert(job({ schedule }), 'v2');
  expect(converted.spec).toEqual({ schedule: fields });
  expect(converter.convert(converted, 'v1')).toEqual(job({ schedule }));
});

test('the test passes', async () => {
  const jiti = createJiti(import.meta.url, { virtualModules: { crdshift }, fsCache: false });
  await expect(jiti.import(write('usage.ts', usage))).resolves.toBeDefined();
});

test('every option has a row', () => {
  const rows = [...guide.matchAll(/^\| `(\w+)`/gm)].map(([, name]) => name);
  expect([...rows, 'between'].sort()).toEqual(CONVERSION_KEYS.toSorted());
});
