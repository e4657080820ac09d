import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ManifestFile } from '../../src/files/manifest.js';
import { fieldsOf, withValueAt } from '../../src/json/field.js';
import { indentJson } from '../../src/json/text.js';
import { isObject } from '../../src/json/value.js';
import { parseYaml, stringifyYaml } from '../../src/yaml/text.js';
import { runs } from '../support/property.js';

const revise = (text: string, value) => new ManifestFile('a.yaml', Buffer.from(text)).revise([{ value }]);

test.each([
  ['a scalar keeps its quotes and its comment', "a:   'x'   # why\nb: 0x10\n", "a:   'y'   # why\nb: 0x10\n"],
  [
    'a renamed key keeps its place',
    '# top\n\nx: 1\n# about\na: [1,2]  # end\nz: 2\n',
    '# top\n\nx: 1\n# about\nb: [1,2]  # end\nz: 2\n',
  ],
  [
    'a comment moves with its field',
    's:\n    x: 1\n    # about\n    a: "v" # end\n    z: 2\n',
    's:\n    x: 1\n    p:\n        # about\n        a: "v" # end\n    z: 2\n',
  ],
  [
    'a block of text moves whole',
    'x: 1\na: |\n  one\n\n  # two\nz: 2\n',
    'x: 1\np:\n  a: |\n    one\n\n    # two\nz: 2\n',
  ],
  ['an item is wrapped', 'l:\n- a # first\n# next\n- "b"\n', 'l:\n- name: a # first\n# next\n- name: "b"\n'],
  ["an item's first field goes", 'l:\n  - a: 1\n    b: 2\n', 'l:\n  - b: 2\n'],
  [
    'a free-standing comment outlives its neighbour',
    'x: 1\n\n# part two\n\na: 1\nb: 2\n',
    'x: 1\n\n# part two\n\nb: 2\n',
  ],
  ['a map with no brackets of its own', 'a: [id: 1, id: 2]\n', 'a: [id: 1, {id: 3}]\n'],
  ['brackets stay', 's: { a: 1, b: x }\n', 's: { a: 1, p: {b: x} }\n'],
  ['an alias follows its anchor', 'a: &r\n  old: 1\nb: *r\n', 'a: &r\n  new: 1\nb: *r\n'],
  ['an alias that must differ is written out', 'a: &r\n  k: 1\nb: *r\n', 'a: &r\n  k: 2\nb:\n  k: 1\n'],
  ['a merge stays', 'a: &r\n  old: 1\nb:\n  <<: *r\n  own: 2\n', 'a: &r\n  new: 1\nb:\n  <<: *r\n  own: 3\n'],
  [
    'JSON stays JSON',
    '{\n\t"s": {\n\t\t"a": "v",\n\t\t"z": 1e3\n\t}\n}',
    '{\n\t"s": {\n\t\t"p": {\n\t\t\t"a": "v"\n\t\t},\n\t\t"z": 1e3\n\t}\n}',
  ],
  ['text that reads as a boolean gets quotes', 'a: x', 'a: "yes"'],
])('%s', (_name, before, after) => {
  expect(revise(before, parseYaml(after))).toEqual({ text: after, warnings: [] });
});

test('says when a comment is lost, or the form', () => {
  expect(revise('x: 1\n# about\na: 1\n', { x: 1 })).toEqual({
    text: 'x: 1\n',
    warnings: [expect.stringContaining('1 comment')],
  });
  const { text, warnings } = revise('&k a: 1\nb: *k\nc: 1\n', { b: 'a', d: 3 });
  expect([parseYaml(text), warnings]).toEqual([{ b: 'a', d: 3 }, [expect.stringContaining('written anew')]]);
});

test.each([
  ['CRLF', (text) => Buffer.from(text.replaceAll('\n', '\r\n'))],
  ['mixed line ends', (text) => Buffer.from(text.replace('x: é\n', 'x: é\r\n'))],
  ['a byte order mark', (text) => Buffer.from(`\ufeff${text}`)],
  ['UTF-16LE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['UTF-16BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
])('a file keeps %s', (_name, save) => {
  const file = new ManifestFile('a.yaml', save('a: 1\nx: é\n---\n# none\n---\nb: 1\n'));
  const { text } = file.revise([{ value: { a: 2, x: 'é' } }, { value: null }, { value: { c: 1 } }]);
  expect(file.encode(text)).toEqual(save('a: 2\nx: é\n---\n# none\n---\nc: 1\n'));
});

const key = fc.constantFrom('a', 'b', 'c', 'name', 'on', 'a.b/c', 'x: y', '1', '#');
const scalar = fc.constantFrom<any>(
  'a',
  '',
  'no',
  '1',
  'a, b',
  "it's",
  'é #',
  '$&',
  'one\ntwo\n',
  'one\n\n',
  ' x\ny',
  '- a',
  0,
  1.5,
  2n ** 63n - 1n,
  true,
  null,
);
const { tree } = fc.letrec<{ tree: any }>((tie) => ({
  tree: fc.oneof(
    { maxDepth: 3 },
    scalar,
    fc.array(tie('tree'), { maxLength: 3 }),
    fc.dictionary(key, tie('tree'), { maxKeys: 4, noNullPrototype: true }),
  ),
}));
const edit = fc.record({
  from: fc.nat(),
  to: fc.nat(),
  key,
  value: tree,
  kind: fc.constantFrom('set', 'delete', 'move', 'wrap'),
});
const commented = (value) => stringifyYaml(value).replace(/^( *)(\w+:(?: \w+)?)$/gm, '$1# above\n$1$2  # beside');

test.each([
  ['YAML', stringifyYaml],
  ['YAML with comments', commented],
  ['JSON', (value) => indentJson(value)],
  ['YAML in brackets', (value) => `# c\n${indentJson(value).replace(/\n */g, ' ')}\n`],
])('random edits of %s read back as a plain parse says, without writing it anew', (_name, print) => {
  const property = fc.property(
    fc.tuple(tree, tree),
    fc.array(edit, { minLength: 1, maxLength: 4 }),
    ([spec, status], edits) => {
      const text = print({ kind: 'K', spec, status });
      let value: any = parseYaml(text);
      for (const { from, to, key, value: fresh, kind } of edits) {
        const fields = fieldsOf(value).slice(1);
        if (!fields.length) break;
        const [path, old] = fields[from % fields.length]!;
        value = withValueAt(value, path, { set: fresh, wrap: { [key]: old } }[kind as string]);
        const parents = [[[], value] as const, ...fieldsOf(value)].filter(([, each]) => isObject(each));
        if (kind === 'move') value = withValueAt(value, [...parents[to % parents.length]![0], key], old);
      }
      const revised = revise(text, value);
      expect(parseYaml(revised.text)).toEqual(value);
      expect(revised.warnings.join(), text).not.toContain('anew');
      if (text.startsWith('{')) JSON.parse(revised.text);
    },
  );
  fc.assert(property, runs(300));
});
