import fc from 'fast-check';
import { expect, test } from 'vitest';
import { EACH_ITEM, EACH_VALUE, formatPath, parsePath } from '../../src/json/path.js';
import { closest } from '../../src/text/suggest.js';
import { runs } from '../support/property.js';

test.each([
  ['spec.ports[].name', ['spec', 'ports', EACH_ITEM, 'name']],
  ['*.*[][]', [EACH_VALUE, EACH_VALUE, EACH_ITEM, EACH_ITEM]],
  ['["*"]["a.b/c"].d-e', ['*', 'a.b/c', 'd-e']],
  ['a["\\"]"]', ['a', '"]']],
  ['a[name=image].b', ['a', { key: 'name', value: 'image' }, 'b']],
  [
    '[name="a.b]"][port=80]',
    [
      { key: 'name', value: 'a.b]' },
      { key: 'port', value: 80 },
    ],
  ],
  ['a[id="80"][on=false]', ['a', { key: 'id', value: '80' }, { key: 'on', value: false }]],
])('reads %s', (text, path) => {
  expect(parsePath(text)).toEqual(path);
});

test.each([
  '.a',
  'a.',
  'a..b',
  'a[',
  'a[0]',
  'a[]b',
  'a*',
  '*a',
  "a['b']",
  'a["\\x"]',
  'a.[]',
  'a[b=]',
  'a[b==c]',
  "a[b='c']",
])('refuses %s', (text) => {
  expect(() => parsePath(text)).toThrow(/is malformed at character \d/);
});

test('reads back any path that it prints', () => {
  const selector = fc
    .oneof(fc.string(), fc.integer(), fc.boolean(), fc.constantFrom('1', 'true'))
    .map((value) => ({ key: 'a', value }));
  const segment = fc.oneof(
    fc.string(),
    fc.string({ unit: 'binary' }),
    fc.constantFrom('*', EACH_ITEM, EACH_VALUE),
    selector,
  );
  const readsBack = (path) => {
    expect(parsePath(formatPath(path))).toEqual(path);
  };
  fc.assert(fc.property(fc.array(segment, { minLength: 1 }), readsBack), runs(300));
});

test('reads just the texts that the grammar allows, and refuses the others by name', () => {
  const name = String.raw`(?:[^.[\]*"]+|\*)`;
  const bracket = String.raw`\[(?:"(?:[^"\\\0-\x1f]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*")?\]`;
  const grammar = new RegExp(String.raw`^(?:${name}|${bracket})(?:\.${name}|${bracket})*$`);
  const token = fc.constantFrom(...'an0é .*[]"\\\n'.split(''), '.a', '.*', '[]', '["', '"]', '["a.b"]', 'u0041');
  let read = 0;
  const agrees = (text) => {
    if (grammar.test(text)) {
      read++;
      expect(parsePath(formatPath(parsePath(text)))).toEqual(parsePath(text));
    } else expect(() => parsePath(text)).toThrow(/is malformed at|is empty/);
  };
  fc.assert(fc.property(fc.string({ unit: token, maxLength: 6 }), agrees), runs(3000));
  expect(read).toBeGreaterThan(300);
});

test.each([
  ['replica', 'replicas'],
  ['KEYSIZE', 'keySize'],
  ['sepc', 'spec'],
  ['keySizes', 'keySize'],
  ['timeout', undefined],
])('takes %s for %s', (word, meant) => {
  expect(closest(word, ['keyType', 'keySize', 'replicas', 'spec'])).toBe(meant);
});
