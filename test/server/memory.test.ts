import { execFileSync } from 'node:child_process';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { folder } from '../support/server.js';
import { fromRoot } from '../support/shared.js';

const dist = (file: string) => JSON.stringify(pathToFileURL(fromRoot(`dist/${file}.js`)));

/** Loads a config and the modules of `serve --attach`, frees what a server frees, and gives the value of `expression`. */
function afterStartUp(config: string, expression: string) {
  const script = `
    import { createRequire } from 'node:module';
    import ${dist('cli/serve')};
    import ${dist('attach/attach')};
    import { unloadCompiler } from ${dist('config/jiti')};
    import { loadConfig } from ${dist('config/load')};
    import { collectGarbage } from ${dist('server/garbage')};
    const [conversion] = await loadConfig();
    const { cache } = createRequire(import.meta.url);
    const babel = new WeakRef(cache[Object.keys(cache).find((file) => file.endsWith('babel.cjs'))].exports);
    unloadCompiler();
    const keepAlive = setInterval(() => {}, 10);
    await collectGarbage();
    clearInterval(keepAlive);
    console.log(JSON.stringify(${expression}));`;
  const cwd = folder({
    'crdshift.config.ts': `import { defineConversion } from 'crdshift';\n${config}`,
    'late.ts': 'export const size: number = 7;',
    'start.mjs': script,
  });
  return JSON.parse(execFileSync(process.execPath, ['start.mjs'], { cwd, encoding: 'utf8' }));
}

const configWith = (step: string) =>
  `export default defineConversion({}).between('v1', 'v2', { forward: ${step}, backward: ${step} });`;

test('a server with a TypeScript config holds neither the compiler, nor the YAML library, nor fetch', () => {
  const held = `{
    babel: babel.deref() !== undefined,
    yaml: Object.keys(cache).some((file) => file.includes('/node_modules/yaml/')),
    fetch: process.moduleLoadList.some((name) => name.includes('undici')),
    stackTraceLimit: Error.stackTraceLimit,
  }`;
  expect(afterStartUp(configWith('(object: object) => object'), held)).toEqual({
    babel: false,
    yaml: false,
    fetch: false,
    stackTraceLimit: 10,
  });
});

test('a step can still load a TypeScript file once the compiler is unloaded', () => {
  const config = configWith(`() => require('./late.ts').size`);
  expect(afterStartUp(config, 'conversion.edges[0].steps[0].forward()')).toBe(7);
});
