import { expect, test } from 'vitest';
import { formatField } from '../../src/json/field.js';
import { lostFields } from '../../src/lifecycle/migrate/lost-fields.js';
import { shapeOf } from '../../src/schema/shape.js';
import { listMap, struct, text } from '../support/schemas.js';

const shape = shapeOf(
  struct({
    mode: { type: 'string', default: 'fast' },
    size: { 'x-kubernetes-int-or-string': true },
    ports: listMap('name', { note: text }),
  }),
);
const lost = (before, after) => lostFields(before, after, shape).map(({ field }) => formatField(field));

test.for([
  [{ a: '5m' }, { a: '5m0s' }],
  [{ a: '2026-01-01T01:00:00+01:00' }, { a: '2026-01-01T00:00:00Z' }],
  [{ a: '{ "b": 1, "a": 2 }' }, { a: '{"a":2,"b":1}' }],
  [{ a: 0, b: { c: false, d: [] } }, {}],
  [{ mode: 'fast' }, {}],
  [{ size: '1024Mi' }, { size: '1Gi' }],
  [{ size: '0.5' }, { size: '500m' }],
  [{ size: 2 }, { size: '2' }],
  [
    {
      ports: [
        { name: 'z', note: '' },
        { name: 'a', note: 'x' },
      ],
    },
    { ports: [{ name: 'a', note: 'x' }, { name: 'z' }] },
  ],
])('%j loses nothing as %j', ([before, after]) => {
  expect(lost(before, after)).toEqual([]);
});

test.for([
  [{ a: '5m' }, { a: '6m0s' }, 'a'],
  [{ a: '1.10' }, { a: '1.1' }, 'a'],
  [{ a: '2026-01-01T01:00:00+01:00' }, { a: '2026-01-01T01:00:00Z' }, 'a'],
  [{ a: [1, 0] }, { a: [1] }, 'a[1]'],
  [{ size: '1Gi' }, { size: '1G' }, 'size'],
  [{ mode: '' }, {}, 'mode'],
  [{ mode: 'slow' }, {}, 'mode'],
])('%j loses a value as %j', ([before, after, field]) => {
  expect(lost(before, after)).toEqual([field]);
});
