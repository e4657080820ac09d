import fc from 'fast-check';
import { expect, test } from 'vitest';
import { EACH_ITEM, EACH_VALUE, formatPath, parsePath } from '../../src/values/path.js';
import { closest } from '../../src/values/suggest.js';

test.each([
  ['spec.ports[].name', ['spec', 'ports', EACH_ITEM, 'name']],
  ['*.*[][]', [EACH_VALUE, EACH_VALUE, EACH_ITEM, EACH_ITEM]],
  ['["*"]["a.b/c"].d-e', ['*', 'a.b/c', 'd-e']],
  ['a["\\"]"]', ['a', '"]']],
])('reads %s', (text, path) => {
  expect(parsePath(text)).toEqual(path);
});

test.each(['.a', 'a.', 'a..b', 'a[', 'a[0]', 'a[]b', 'a*', '*a', "a['b']", 'a["\\x"]', 'a.[]'])(
  'refuses %s',
  (text) => {
    expect(() => parsePath(text)).toThrow(/is malformed at character \d/);
  },
);

test('reads back any path that it prints', () => {
  const segment = fc.oneof(fc.string(), fc.string({ unit: 'binary' }), fc.constantFrom('*', EACH_ITEM, EACH_VALUE));
  const readsBack = (path) => {
    expect(parsePath(formatPath(path))).toEqual(path);
  };
  fc.assert(fc.property(fc.array(segment, { minLength: 1 }), readsBack), { seed: 5 });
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
