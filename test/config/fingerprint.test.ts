import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { fingerprintOf } from '../../src/config/fingerprint.js';
import { loadConfig } from '../../src/config/load.js';
import { folder } from '../support/server.js';

type Files = Record<string, string>;

afterEach(() => vi.unstubAllEnvs());

/** Each call uses a new folder. The first file is the config. */
async function fingerprintsOf(files: Files): Promise<string[]> {
  const dir = folder();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  }
  const file = join(dir, Object.keys(files)[0]!);
  return (await loadConfig(file)).map((conversion) => fingerprintOf(conversion, file));
}

function replacing(files: Files, before: string, after: string): Files {
  expect(Object.values(files).join()).toContain(before);
  return Object.fromEntries(Object.entries(files).map(([name, text]) => [name, text.replace(before, after)]));
}

/** The first conversion has only rules, and the second has functions. */
const project: Files = {
  'crdshift.config.ts': `import { readFileSync } from 'node:fs';
    import { defineConversion, duration, move } from 'crdshift';
    import { offset } from 'offsets';
    import type { Versions } from './types.js';
    import { scale } from './lib/scale.js';
    const LIMIT = 10;
    const base = Number(readFileSync(new URL('./base.txt', import.meta.url), 'utf8'));
    const extra = Number(process.env.WIDGET_EXTRA ?? 0);
    export const pod = process.env.HOSTNAME;
    export default [
      defineConversion<Versions>({ name: 'a.example.com', crd: './a.yaml', enforce: 'types' })
        .between('v1', 'v2', move('spec.timeout', 'spec.wait', duration('ms'))),
      defineConversion({ name: 'b.example.com' }).between('v1', 'v2', {
        forward: (value) => ({ ...value, n: scale(LIMIT + base + offset + extra) }),
        backward: (value) => value,
      }),
    ];`,
  'types.ts': 'export interface Versions { v1: {}; v2: {} }',
  'base.txt': '700',
  'lib/scale.ts': "import { FACTOR } from './factor';\nexport const scale = (n: number) => n * FACTOR;",
  'lib/factor/index.ts': 'export const FACTOR = 1000;',
  'node_modules/offsets/package.json': '{ "name": "offsets", "version": "1.2.3" }',
  'node_modules/offsets/index.js': 'exports.offset = 1;',
};

async function findChanged(files: Files, prepare = () => {}): Promise<boolean[]> {
  const before = await fingerprintsOf(project);
  prepare();
  return (await fingerprintsOf(files)).map((fingerprint, index) => fingerprint !== before[index]);
}

test('another folder, pod and file of types give the same fingerprints', async () => {
  const files = replacing(project, 'v1: {}', 'v1: { a: 1 }');
  expect(await findChanged(files, () => vi.stubEnv('HOSTNAME', 'another-pod'))).toEqual([false, false]);
});

test.each([
  ['an argument', "duration('ms')", "duration('s')"],
  ['an option', "enforce: 'types'", "enforce: 'constraints'"],
  ['a version', "'v2', move", "'v3', move"],
])('%s changes the fingerprint of rules', async (_title, before, after) => {
  expect((await findChanged(replacing(project, before, after)))[0]).toBe(true);
});

test.each([
  ["a function's text", '(value) => value', '(value) => ({ ...value })'],
  ['a constant that a closure uses', 'LIMIT = 10', 'LIMIT = 11'],
  ['a module that a module imports', 'FACTOR = 1000', 'FACTOR = 1024'],
  ['a data file', '700', '701'],
  ["a package's version", '1.2.3', '1.2.4'],
  ["the path of a CRD's file", './a.yaml', './b.yaml'],
])('%s changes only the fingerprint of a conversion with functions', async (_title, before, after) => {
  expect(await findChanged(replacing(project, before, after))).toEqual([false, true]);
});

test('an environment variable that the config names changes that of a conversion with functions', async () => {
  expect(await findChanged(project, () => vi.stubEnv('WIDGET_EXTRA', '1'))).toEqual([false, true]);
});

test('the same rules have the same fingerprint in YAML, on any line', async () => {
  const yaml = (padding: string): Files => ({
    'crdshift.config.yaml': `${padding}
name: a.example.com
enforce: types
between:
  - from: v1
    to: v2
    steps:
      - move: [spec.timeout, spec.wait, { duration: [ms] }]`,
  });
  const [inTypeScript] = await fingerprintsOf(project);
  expect(await fingerprintsOf(yaml(''))).toEqual([inTypeScript]);
  expect(await fingerprintsOf(yaml('# A comment.\n\n'))).toEqual([inTypeScript]);
});
