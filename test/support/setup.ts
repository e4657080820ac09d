import { expect } from 'vitest';

// Left alone, toMatchObject({ message: /text/ }) passes whatever the message is.
expect.addEqualityTesters([
  (actual, expected) =>
    expected instanceof RegExp && !(actual instanceof RegExp)
      ? typeof actual === 'string' && actual.search(expected) >= 0
      : undefined,
]);
