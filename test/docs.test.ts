import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createConverter } from 'crdshift';
import { loadConfig } from 'crdshift/testing';
import { expect, test } from 'vitest';
import { parseYamlDocuments } from '../src/yaml/text.js';
import { compile } from './support/compile.js';
import { folder } from './support/server.js';
import { fromRoot } from './support/shared.js';

const read = (file: string) => readFileSync(fromRoot(file), 'utf8');
const codeIn = (file: string) => [...read(file).matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code!);
const prose = (file: string) => read(file).replace(/^```.*?^```/gms, '');

const pages = ['docs', 'examples', 'certs', 'charts']
  .flatMap((dir) => readdirSync(fromRoot(dir), { recursive: true, encoding: 'utf8' }).map((file) => join(dir, file)))
  .filter((file) => file.endsWith('.md'))
  .concat('README.md', 'CONTRIBUTING.md', 'CHANGELOG.md');

test.each(pages)('the links in %s lead somewhere', (page) => {
  const anchorsOf = (file: string) =>
    prose(file)
      .match(/^#+ .*/gm)!
      .map((heading) =>
        heading
          .toLowerCase()
          .replace(/^#+ |[^-\w ]/g, '')
          .replaceAll(' ', '-'),
      );
  const broken = [...prose(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(fromRoot(target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('the README lists every page', () => {
  expect(pages.filter((page) => page.startsWith('docs/') && !read('README.md').includes(`](${page})`))).toEqual([]);
});

test('troubleshooting has every error code, and no other', () => {
  const codes = read('src/errors.ts')
    .split('export interface')[0]!
    .match(/(?<=')[a-z-]+(?=')/g)!;
  const documented = read('docs/troubleshooting.md')
    .match(/^\| `[^|]*/gm)!
    .flatMap((cell) => cell.match(/[a-z][a-z-]+/g));
  expect(new Set(documented)).toEqual(new Set([...codes, 'internal']));
});

test("the README's conversion gives the README's objects, on the tutorial's CRD", async () => {
  const crd = /cat > crd.yaml <<'EOF'\n(.*?)^EOF/ms.exec(read('docs/tutorial.md'))![1]!;
  const dir = folder({ 'crd.yaml': crd, 'crdshift.config.ts': codeIn('README.md')[0]! });
  const { convert } = await createConverter(await loadConfig(join(dir, 'crdshift.config.ts')));
  const [rich, poor] = parseYamlDocuments(/^```yaml\n(.*?)^```/ms.exec(read('README.md'))![1]!) as [object, object];
  expect(convert(rich, 'v1')).toEqual(poor);
  expect(convert(poor, 'v2')).toEqual({ ...rich, metadata: {} });
});

// The code of the other pages is run by their own tests.
test('the code in the README and on serving compiles', () => {
  const blocks = codeIn('docs/serving.md').map((code, index) => [`serving-${index}.ts`, code]);
  expect(blocks).toHaveLength(2);
  expect(compile({ 'crdshift.config.ts': codeIn('README.md')[0]!, ...Object.fromEntries(blocks) })).toEqual([]);
});
