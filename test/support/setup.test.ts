import { expect, test } from 'vitest';

test('a pattern inside an expected object is really matched', () => {
  expect({ deep: { message: 'foo' } }).toMatchObject({ deep: { message: /fo/ } });
  expect({ deep: { message: 'foo' } }).not.toMatchObject({ deep: { message: /bar/ } });
  expect({ message: undefined }).not.toMatchObject({ message: /bar/ });
});
