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

test('JSON objects need no line break between them', () => {
  expect(new ManifestFile('a.json', Buffer.from('{"n":1}{"n":2}')).values).toEqual([{ n: 1 }, { n: 2 }]);
});
