import { expect, test } from 'vitest';
import { ManifestFile } from '../../src/files/manifest.js';

const ENCODINGS: Record<string, (text: string) => Buffer> = {
  'UTF-8': (text) => Buffer.from(text),
  'UTF-8 with a byte order mark': (text) => Buffer.from(`\ufeff${text}`),
  'UTF-16LE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  'UTF-16BE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
};

test.each(Object.entries(ENCODINGS))('an edited file stays in %s', (_name, encode) => {
  const file = new ManifestFile('a.yaml', encode('# 5 µm 😀\r\nsize: 1\r\n'));
  const { text } = file.revise([{ value: { size: 2 } }]);
  expect(file.encode(text)).toEqual(encode('# 5 µm 😀\r\nsize: 2\r\n'));
});

test.each([
  ['indented, as jq prints them', '{\n  "a": "}{",\n  "n": 1\n}\n{\n  "n": 1\n}\n'],
  ['one to a line', '{"a":"}{","n":1}\n{"n":1}\n'],
  ['with blank lines between', '{"a":"}{","n":1}\n\n{"n":1}'],
  ['with --- between', '{"a":"}{","n":1}\n---\n{"n":1}\n'],
])('JSON objects one after another are read and edited: %s', (_name, text) => {
  const file = new ManifestFile('a.json', Buffer.from(text));
  expect(file.values).toEqual([{ a: '}{', n: 1 }, { n: 1 }]);
  const revised = file.revise([{ value: { a: '}{', n: 2 } }, { value: { n: 2 } }]);
  expect(revised).toEqual({ text: text.replaceAll('1', '2'), warnings: [] });
});

test.each([
  ['a block in a later document', '{"size":1}\n---\nt: |-\n  {{ a }}{{ b }}\n', [{ size: 1 }, { t: '{{ a }}{{ b }}' }]],
  ['single quotes', `{"size": 1, t: '{{ a }}{{ b }}'}`, [{ size: 1, t: '{{ a }}{{ b }}' }]],
  ['a comment', '{"size":1} # {a} {b}\n', [{ size: 1 }]],
])('YAML that begins like JSON is not split at a }{ in %s', (_name, text, values) => {
  expect(new ManifestFile('a.yaml', Buffer.from(text)).values).toEqual(values);
});

test('UTF-16 with no byte order mark is refused, and not taken for a file with no objects', () => {
  expect(() => new ManifestFile('a.yaml', Buffer.from('kind: Widget\n', 'utf16le'))).toThrow(/not UTF-8/);
});

test('JSON objects need no line break between them', () => {
  expect(new ManifestFile('a.json', Buffer.from('{"n":1}{"n":2}')).values).toEqual([{ n: 1 }, { n: 2 }]);
});
