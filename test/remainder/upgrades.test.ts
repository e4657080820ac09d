import { added, createConverter, defineConversion, move, type Step } from 'crdshift';
import { describe, expect, test } from 'vitest';
import { crdOf, integer, listMap, listOf, mapOf, objectOf, setOf, struct, text } from '../support/schemas.js';
import { entriesOf } from './support.js';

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

test('a backported field does not come back at the cost of the item that a client wrote', async () => {
  const steps = (more = {}) => ({ steps: listOf(struct({ name: text, mode: text, ...more })) });
  const filter: Step = {
    forward: (object) => object,
    backward: (object: any) => ({ ...object, spec: { steps: object.spec.steps.filter((step: any) => !step.mode) } }),
  };
  const weighted = steps({ weight: integer });
  const [before, after] = [await converterOf(steps(), weighted, filter), await converterOf(weighted, weighted, filter)];
  const poor = before.convert(objectOf('Widget', 'v2', { spec: { steps: [{ name: 'a', weight: 1 }] } }), 'v1');
  const spec = { steps: [{ name: 'a', mode: 'off' }] };
  expect(after.convert(after.convert({ ...poor, spec }, 'v2'), 'v1').spec).toEqual(spec);
});

test.each([
  ['has a default', { ...text, default: 'blue' }, text, 'red', { colour: 'blue' }],
  ['is an empty struct', struct({}), struct({}), {}, {}],
  ['is a set with a default', { ...setOf(text), default: ['blue'] }, setOf(text), ['red'], { colour: ['blue'] }],
  ['is a map with a default', { ...mapOf(text), default: { a: 'a' } }, mapOf(text), { b: 'b' }, { colour: { a: 'a' } }],
])('a backported field that %s keeps its saved value', async (_what, v1, v2, colour, read) => {
  const [before, after] = [await converterOf({}, { colour: v2 }), await converterOf({ colour: v1 }, { colour: v2 })];
  const poor = before.convert(objectOf('Widget', 'v2', { spec: { colour } }), 'v1');
  const rich = after.convert({ ...poor, spec: read }, 'v2');
  expect(rich.spec).toEqual({ colour });
  const fixed = after.convert(rich, 'v1');
  expect([fixed.spec, entriesOf(fixed)]).toEqual([{ colour }, {}]);
});

test('a retired version that is added back keeps what was saved under its name and it lacks', async () => {
  const [poor, full] = [{ spec: struct({ a: text }) }, { spec: struct({ a: text, b: text }) }];
  const [without, again] = await Promise.all(
    [
      { v1: poor, v3: full },
      { v1: poor, v2: poor, v3: full },
    ].map((versions: any) =>
      createConverter(
        defineConversion({ crd: crdOf('Widget', versions) })
          .between('v1', 'v2')
          .between('v2', 'v3'),
      ),
    ),
  );
  const stored = without!.convert(objectOf('Widget', 'v3', { spec: { a: 'a', b: 'b' } }), 'v1');
  expect(again!.convert(stored, 'v3').spec).toEqual({ a: 'a', b: 'b' });
});
