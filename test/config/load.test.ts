import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { crdOf, objectOf, struct, text } from '../support/schemas.js';
import { crdshift, folder, spawnWebhook } from '../support/server.js';

const parts = { spec: struct({ a: text }) };
const crd = JSON.stringify(crdOf('Widget', { v1: parts, v2: parts, v3: parts, v4: parts }));
const IMPORT = "import { defineConversion } from 'crdshift';\n";
const CHAIN = "defineConversion({ crd: './crd.json' }).between('v1', 'v2').between('v2', 'v3').between('v3', 'v4')";

const start = (files: Record<string, string>, ...args: string[]) =>
  crdshift(['serve', ...args], { cwd: folder({ 'crd.json': crd, ...files }) });

test.each([
  ['ts', `import { chain } from './chain.js'; enum Old { A } export default [chain satisfies object];`],
  ['mts', `${IMPORT}const chain: object = await Promise.resolve(${CHAIN}); export default chain;`],
  ['js', `${IMPORT}export default ${CHAIN};`],
  ['mjs', `${IMPORT}export default ${CHAIN};`],
])('a .%s config loads from a folder with no node_modules', async (extension, config) => {
  const files = { 'crd.json': crd, 'chain.ts': `${IMPORT}export const chain = ${CHAIN};` };
  const webhook = await spawnWebhook([], { cwd: folder({ ...files, [`crdshift.config.${extension}`]: config }) });
  const { convertedObjects } = await webhook.review([objectOf('Widget', 'v1')], 'example.com/v4');
  await webhook.stop();
  expect(convertedObjects).toEqual([objectOf('Widget', 'v4')]);
});

test.each([
  ['ts', 'namespace Old { export const name = "a"; }', 'Old.name'],
  ['ts', 'const name: string = await Promise.resolve("a");', 'name'],
  ['ts', 'const { basename } = await import("node:path");', 'basename("/a")'],
  ['mjs', '', 'import.meta.url.endsWith(".mjs") && "a"'],
  ['js', 'const { basename } = require("node:path");', '__dirname && basename("/a")'],
])('a .%s config may use: %s %s', async (extension, statement, name) => {
  const file = `crdshift.config.${extension}`;
  const dir = folder({ [file]: `${IMPORT}${statement}\nexport default defineConversion({ name: ${name} });` });
  expect(await loadConfig(join(dir, file))).toMatchObject([{ options: { name: 'a' } }]);
});

test('the word await in a comment does not change how a config is compiled', async () => {
  const compiled = async (comment: string) => {
    const step = '{ forward: (spec: object) => spec, backward: (spec: object) => spec }';
    const config = `// ${comment}\n${IMPORT}export default defineConversion({}).between('v1', 'v2', ${step});`;
    const [conversion] = await loadConfig(join(folder({ 'a.ts': config }), 'a.ts'));
    return String((conversion.edges[0].steps[0] as any).forward);
  };
  expect(await compiled('We await v3.')).toBe(await compiled('We expect v3.'));
});

test('a CRD that is missing beside the config is not taken from the current folder', async () => {
  const config = join(folder({ 'a.ts': `${IMPORT}export default ${CHAIN};` }), 'a.ts');
  expect(await start({}, '--config', config)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/no such file.*\n.*crd\.json/),
  });
});

test('all wiring mistakes are reported together', async () => {
  const config = `${IMPORT}export default [
    defineConversion({ crd: './crd.json', enforce: 'all' })
      .between('v1', 'v2').between('v2', 'v1').between('v2', 'v3', { forward: (x) => x }).between('v3', 'v1'),
    ${CHAIN},
    defineConversion({ crd: './nowhere.yaml' }),
    defineConversion({ crd: './crd.json', name: 'gadgets.example.com' }),
    defineConversion({ name: 'things.example.com' }),
  ];`;
  const { code, stdout, stderr } = await start({ 'crdshift.config.ts': config });
  expect([code, stdout]).toEqual([2, '']);
  expect(stderr.match(/^error.*/gm)).toEqual([
    "error[invalid-config]: enforce must be 'types' or 'constraints'",
    'error[invalid-wiring]: the edge between v2 and v1 is repeated',
    expect.stringMatching(/backward/),
    'error[invalid-wiring]: the edges form a cycle: v3 -> v2 -> v1 -> v3',
    'error[invalid-wiring]: v4 is unreachable: no route joins it to the other versions',
    'error[invalid-wiring]: the CRD widgets.example.com is repeated: it has two conversions',
    'error[unreadable-file]: cannot read the file: no such file or directory',
    'error[unusable-crd]: there is no CRD named gadgets.example.com',
    'error[invalid-config]: the conversion has no CRD to take its schemas from',
  ]);
  expect(stderr).toContain('in crdshift.config.ts, widgets.example.com, v2 -> v1');
});

test.each([
  [{}, /there is no crdshift.config/],
  [{ 'crdshift.config.ts': '', 'crdshift.config.js': '' }, /several configs/],
  [{ 'crdshift.config.ts': `${IMPORT}export const chain = ${CHAIN};` }, /no default export\n {2}in crdshift.config.ts/],
  [{ 'crdshift.config.ts': 'export default {};' }, /not a conversion/],
  [{ 'crdshift.config.ts': '\nconst = 1;' }, /cannot be loaded: .*crdshift.config.ts:2:\d/],
  [{ 'crdshift.config.ts': "\n\nthrow new Error('oh');" }, /cannot be loaded: oh\n {2}in .*crdshift.config.ts:3:\d/],
  [{ 'crdshift.config.ts': "import 'left-out';" }, /Cannot find module 'left-out'/],
  [{ 'crdshift.config.ts': `${IMPORT}export default ${CHAIN};` }, /in certs\/tls.crt\n {2}help: .*--dev/],
])('start-up fails with the cause (%#)', async (files, message) => {
  expect(await start(files)).toMatchObject({ code: 2, stderr: message });
});

test.each([
  [['--port', 'x'], /port from 0 to 65535/],
  [['--crds', 'a.b'], /--crds has no effect without --attach/],
  [['--max-depth', '5000'], /--max-depth\) must be from 3 to 1000/],
  [['--client-name', 'x'], /needs --client-ca/],
])('serve %s is bad usage', async (args, message) => {
  const files = { 'crdshift.config.js': `${IMPORT}export default ${CHAIN};` };
  expect(await start(files, ...args)).toMatchObject({ code: 2, stderr: message });
});
