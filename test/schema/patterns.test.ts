import { expect, test } from 'vitest';
import { re2 } from '../../src/schema/patterns.js';

test('a few long patterns are enough to empty the cache', () => {
  const first = re2('^a$');
  expect(re2('^a$')).toBe(first);
  for (let index = 0; index < 21; index++) re2(`${index}[${'x'.repeat(10_000)}]`);
  expect(re2('^a$')).not.toBe(first);
});
