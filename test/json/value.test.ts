import { expect, test } from 'vitest';
import { mapMembers } from '../../src/json/value.js';

test('mapMembers keeps the order, and a member named __proto__ on either side of the first change', () => {
  const dropB = (value: any, key: string) => (key === 'b' ? undefined : value);
  for (const text of ['{"z":1,"__proto__":{"x":1},"b":2,"a":3}', '{"z":1,"b":2,"__proto__":{"x":1},"a":3}']) {
    const object = Object.freeze(JSON.parse(text));
    expect(JSON.stringify(mapMembers(object, dropB))).toBe('{"z":1,"__proto__":{"x":1},"a":3}');
    expect(mapMembers(object, (value) => value)).toBe(object);
  }
});
