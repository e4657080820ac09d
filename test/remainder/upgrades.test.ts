import { added, createConverter, defineConversion, move, type Step } from 'crdshift';
import { describe, expect, test } from 'vitest';
import { crdOf, integer, listMap, listOf, objectOf, struct, text } from '../support/schemas.js';

const converterOf = (v1: object, v2: object, ...steps: Step[]) => {
  const crd = crdOf('Widget', { v1: { spec: struct({ a: text, ...v1 }) }, v2: { spec: struct({ a: text, ...v2 }) } });
  return createConverter(defineConversion({ crd }).between('v1', 'v2', ...steps));
};
const rich = { colour: text, limits: struct({ cpu: integer }) };
const old = await converterOf({}, rich, added('spec.colour'));

describe.each([
  ['added became move', await converterOf({ hue: text }, rich, move('spec.hue', 'spec.colour'))],
  ['a field was backported', await converterOf({ colour: text }, rich)],
])('old and new replicas serve side by side after %s', (_change, fresh) => {
  const orders = Array.from({ length: 16 }, (_, bits) =>
    [0, 1, 2, 3].map((bit) => ((bits >> bit) & 1 ? 'new' : 'old')),
  );
  const spec = { a: 'a', colour: 'red', limits: { cpu: 1 } };

  test.each(orders)('%s, %s, %s, %s: nothing is lost on two trips', (...order) => {
    const end = order.reduce(
      (object, replica, call) => (replica === 'old' ? old : fresh).convert(object, call % 2 ? 'v2' : 'v1'),
      objectOf('Widget', 'v2', { spec }),
    );
    // What an old replica cannot place, it carries along for a new one.
    const settled = fresh.convert(fresh.convert(end, 'v1'), 'v2');
    expect(settled.spec).toEqual(spec);
  });
});

test('backported fields come back inside lists and structs, beside those that are still hidden', async () => {
  const fieldsOf = (item: object) => ({
    ports: listMap('name', item as any),
    steps: listOf(struct({ name: text, ...item })),
  });
  const v2 = { ...fieldsOf({ shown: integer, hidden: integer }), limits: struct({ shown: integer, hidden: integer }) };
  const before = await converterOf(fieldsOf({}), v2);
  const after = await converterOf({ ...fieldsOf({ shown: integer }), limits: struct({ shown: integer }) }, v2);
  const items = Array.from({ length: 200 }, (_, index) => ({ name: `n${index}`, shown: index, hidden: -index - 1 }));
  const spec = { ports: items, steps: items, limits: { shown: 1, hidden: 2 } };
  expect(after.convert(before.convert(objectOf('Widget', 'v2', { spec }), 'v1'), 'v2').spec).toEqual(spec);
});

test("a client's value for a backported field wins over the saved one", async () => {
  const poor = old.convert(objectOf('Widget', 'v2', { spec: { colour: 'red' } }), 'v1');
  const { convert } = await converterOf({ colour: text }, rich);
  expect(convert({ ...poor, spec: { colour: 'blue' } }, 'v2').spec).toEqual({ colour: 'blue' });
});

test('a struct that a move filled stays deleted, and is not taken for a field of an upgrade', async () => {
  const subject = struct({ country: text });
  const v2 = { subject: struct({ country: text, name: text }) };
  const converter = await converterOf({ name: text, subject }, v2, move('spec.name', 'spec.subject.name'));
  const read = converter.convert(objectOf('Widget', 'v1', { spec: { name: 'a', subject: {} } }), 'v2');
  expect(converter.convert(converter.convert({ ...read, spec: {} }, 'v1'), 'v2').spec).toEqual({});
});
