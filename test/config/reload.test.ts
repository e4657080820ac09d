import { symlinkSync, writeFileSync } from 'node:fs';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { folder } from '../support/server.js';
import { fromRoot } from '../support/shared.js';

const ESM = "export const mark = 'old';";
const WAIT = 'await Promise.resolve();';

/** How the config gets `mark`, and its other files. */
const CASES: Record<string, [string, Record<string, string>]> = {
  'top-level await': [`import { mark } from './a.js'; ${WAIT}`, { 'a.js': ESM, 'package.json': '{"type":"module"}' }],
  'await in a helper': [
    "import { mark } from './a.mjs';",
    { 'a.mjs': "export { mark } from './b.mjs';", 'b.mjs': `${WAIT}\n${ESM}` },
  ],
  'a computed import': ["const { mark } = await import(`./${'a'}.mjs`);", { 'a.mjs': ESM }],
  CommonJS: ["import { mark } from './a.cjs';", { 'a.cjs': "exports.mark = 'old';" }],
  JSON: ["import mark from './a.json';", { 'a.json': '["old"]' }],
  'a cycle': [
    "import { mark } from './a.mjs';",
    { 'a.mjs': `import './b.mjs'; ${WAIT} ${ESM}`, 'b.mjs': "import './a.mjs';" },
  ],
};

// In a process of its own, since the test runner has another module loader.
test('a reload reads every local module anew, also behind a link', () => {
  const cases = Object.entries(CASES).map(([name, [head, files]]) => {
    const config = `import { defineConversion } from 'crdshift';\n${head}\nexport default defineConversion({ name: String(mark) });`;
    const dir = join(folder(), 'link');
    symlinkSync(folder({ ...files, 'c.ts': config }), dir);
    return {
      name,
      config: join(dir, 'c.ts'),
      files: Object.entries(files).map(([file, text]) => [join(dir, file), text]),
    };
  });
  const script = join(folder(), 'run.mjs');
  writeFileSync(
    script,
    `import { writeFileSync } from 'node:fs';
    import { loadConfig, reloadConfig } from '${pathToFileURL(fromRoot('dist/config/load.js')).href}';
    for (const { name, config, files } of ${JSON.stringify(cases)}) {
      const marks = [(await loadConfig(config))[0].options.name];
      for (const mark of ['new', 'newer']) {
        for (const [file, text] of files) writeFileSync(file, text.replace('old', mark));
        marks.push(await reloadConfig(config).then(([{ options }]) => options.name, (error) => error.message));
      }
      console.log(name + ': ' + marks);
    }`,
  );
  const lines = execFileSync(process.execPath, [script], { encoding: 'utf8' }).trim().split('\n');
  expect(lines).toEqual(cases.map(({ name }) => `${name}: old,new,newer`));
});
