import { hash, randomBytes } from 'node:crypto';
import { deflateRawSync } from 'node:zlib';
import { createConverter, defineConversion } from 'crdshift';
import { expect, onTestFinished, test, vi } from 'vitest';
import { crdOf, integer, listMap, listOf, objectOf, struct, text } from '../support/schemas.js';
import { startWebhook } from '../support/server.js';
import { entriesOf, withEntries } from './support.js';

vi.mock('node:crypto', async (load) => {
  const crypto = await load<typeof import('node:crypto')>();
  return { ...crypto, hash: vi.fn(crypto.hash) };
});

const PREFIX = 'widget.v2.a379a6.crdshift1/';
const crd = crdOf('Widget', {
  v1: { spec: struct({ a: text, ports: listMap('name', { port: integer }) }) },
  v2: {
    spec: struct({
      a: text,
      x: { ...text, maxLength: 500_000 },
      mode: { ...text, enum: ['A'] },
      ports: listMap('name', { port: integer, weight: integer }),
    }),
  },
});
let calls = 0;
const counted = (object: any) => (calls++, object);
const conversion = defineConversion({ crd }).between('v1', 'v2', { forward: counted, backward: counted });
const { convert } = await createConverter(conversion);
const widget = (version: string, spec: object, entries = {}) =>
  withEntries(objectOf('Widget', version, { spec }), entries);
const packed = (content: string) => JSON.stringify({ deflate: deflateRawSync(content).toString('base64') });
const ports = (count: number) =>
  Array.from({ length: count }, (_, index) => ({ name: `p${index}`, port: index, weight: index }));

test('a lossless conversion adds no annotation, and calls the steps twice', () => {
  calls = 0;
  expect(convert(widget('v2', { a: 'a' }), 'v1')).toEqual(widget('v1', { a: 'a' }));
  expect(calls).toBe(2);
});

test('entries of another kind, group, version or format pass through, and set nothing', () => {
  const foreign = [
    'gadget.v2.a379a6.crdshift1',
    'widget.v2.000000.crdshift1',
    'widget.v9.a379a6.crdshift1',
    'widget.v2.a379a6.crdshift2',
  ];
  const annotations = Object.fromEntries(foreign.map((prefix) => [`${prefix}/spec.x`, '{"value":"x"}']));
  const parts = { metadata: { name: 'a', annotations }, spec: {} };
  expect(convert(objectOf('Widget', 'v1', parts), 'v2')).toEqual(objectOf('Widget', 'v2', parts));
});

test.each([
  ['spec.x', ''],
  ['spec.x', '[]'],
  ['spec.x', `{"value":${'['.repeat(100_000)}${']'.repeat(100_000)}}`],
  ['spec.x', '{"path":["spec","mode"],"value":"A"}'],
  ['metadata.name', '{"value":"b"}'],
  ['kind', '{"value":"Gadget"}'],
  ['kind', '{"value":"Gadget","unknown":true}'],
  ['metadata.finalizers', '{"value":["a"],"unknown":true}'],
  ['spec.x', `{"value":"${'x'.repeat(300_000)}"}`],
  ['packed-0', packed(JSON.stringify({ 'spec.x': '{"value":"x"}', ['a.'.repeat(300_000)]: '' }))],
  ['packed-0', '{"deflate":"not deflate"}'],
  ['packed-0', packed(`{"spec.x":"${' '.repeat(100 << 20)}"}`)],
  ['packed-0', packed(`[${'[],'.repeat(4 << 20)}[]]`)],
  ['packed-0', packed(JSON.stringify({ 'packed-0': packed('{"spec.x":"{\\"value\\":\\"x\\"}"}') }))],
])('an unusable entry is dropped (%#, %s)', (name, entry) => {
  expect(convert(widget('v1', { a: 'a' }, { [PREFIX + name]: entry }), 'v2')).toEqual(widget('v2', { a: 'a' }));
});

test.each([
  ['spec.a', { path: [], value: 'b' }],
  ['spec.ports', { path: [], items: [], base: [] }],
])('an entry that repeats an edit has %s hashed once', (name, edit) => {
  const spec = { a: 'a', ports: [{ name: 'p' }] };
  const entry = JSON.stringify({ edits: Array(1000).fill(edit) });
  vi.mocked(hash).mockClear();
  expect(convert(widget('v1', spec, { [PREFIX + name]: entry }), 'v2').spec).toEqual(spec);
  expect(vi.mocked(hash).mock.calls.length).toBeLessThan(10);
});

test('a forged list of keys does not cost a conversion for each key of each item', async () => {
  const versions = { v1: { spec: struct({ rows: listOf(struct({ name: text })) }) } };
  const steps = { forward: counted, backward: counted };
  const rowsCrd = crdOf('Widget', { ...versions, v2: versions.v1 });
  const { convert } = await createConverter(defineConversion({ crd: rowsCrd }).between('v1', 'v2', steps));
  const rows = Array.from({ length: 100 }, (_, index) => ({ name: `row${index}` }));
  const entry = JSON.stringify({ base: ['x:y'], items: [0], keys: Array(100).fill(['name']) });
  calls = 0;
  expect(convert(widget('v1', { rows }, { [`${PREFIX}spec.rows`]: entry }), 'v2').spec).toEqual({ rows });
  expect(calls).toBeLessThan(10);
});

test.each([['x'.repeat(10_000)], [Array(5000).fill(1)]])(
  'a forged spelling never reaches the steps (%#)',
  async (spelling) => {
    let largest = 0;
    const measured = (object: any) => ((largest = Math.max(largest, JSON.stringify(object).length)), object);
    const spec = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
    const openCrd = crdOf('Widget', { v1: { spec }, v2: { spec } });
    const steps = { forward: measured, backward: measured };
    const { convert } = await createConverter(defineConversion({ crd: openCrd }).between('v1', 'v2', steps));
    const edits = [{ path: [{ name: 'gone' }, 'weight'], value: 1 }];
    const entry = JSON.stringify({ edits, sourceNames: { gone: spelling } });
    convert(widget('v1', { ports: [{ name: 'web' }] }, { [`${PREFIX}spec.ports`]: entry }), 'v2');
    expect(largest).toBeLessThan(1000);
  },
);

test('a deeply nested hidden value is saved in room that grows with its size', async () => {
  const free = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const versions = { v1: { spec: struct({}) }, v2: { spec: struct({ free }) } };
  const { convert } = await createConverter(defineConversion({ crd: crdOf('Widget', versions) }).between('v1', 'v2'));
  const object = widget('v2', { free: Array.from({ length: 800 }).reduce((inner) => ({ a: inner }), 1) });
  const poor = convert(object, 'v1');
  expect(JSON.stringify(poor).length).toBeLessThan(10_000);
  expect(convert(poor, 'v2')).toEqual(object);
});

test('entries that packing would enlarge stay as they are, however many versions have them', () => {
  const small = Array.from({ length: 5000 }, (_, index) => [`widget.u${index}.a379a6.crdshift1/a`, '']);
  const poor = convert(widget('v2', { x: 'x'.repeat(200_000) }, Object.fromEntries(small)), 'v1');
  expect(Object.keys(entriesOf(poor)).sort()).toEqual([...small.map(([key]) => key), `${PREFIX}packed-0`].sort());
});

test('thousands of entries are packed, and come back after an edit', () => {
  const poor = convert(widget('v2', { ports: ports(5000) }), 'v1');
  expect(Object.keys(entriesOf(poor))).toEqual([`${PREFIX}packed-0`]);
  poor.spec.ports.shift();
  expect(convert(poor, 'v2')).toEqual(widget('v2', { ports: ports(5000).slice(1) }));
});

test("a restored value that breaks a constraint stays, but for enforce: 'constraints'", async () => {
  const poor = widget('v1', {}, { [`${PREFIX}spec.mode`]: '{"value":"B"}' });
  expect(convert(poor, 'v2').spec).toEqual({ mode: 'B' });
  const strict = await createConverter(defineConversion({ crd, enforce: 'constraints' }).between('v1', 'v2'));
  expect(() => strict.convert(poor, 'v2')).toThrow(/spec.mode.*broken-constraint/);
});

test('the server warns from half of the limit, and fails past it', async () => {
  const webhook = await startWebhook(conversion);
  onTestFinished(() => webhook.close());
  const send = async (bytes: number) =>
    (
      await webhook.review(
        [widget('v2', { mode: 'A', x: randomBytes(bytes * 0.75).toString('base64') })],
        'example.com/v1',
      )
    ).result;
  const warnings = () => webhook.logs.filter(({ level }) => level === 'warn');

  expect([(await send(130_000)).status, warnings()]).toEqual(['Success', []]);
  expect([(await send(132_000)).status, warnings()]).toMatchObject([
    'Success',
    [{ msg: /^Widget default\/a, v2 -> v1: the remainder takes 132/ }],
  ]);
  expect(await send(300_000)).toMatchObject({
    code: 413,
    message: /^Widget default\/a, v2 -> v1: .*: v2 spec\.x \(.*spec\.mode/,
  });
});

test.each([
  ['an atomic list', listOf, (items: object[]) => items],
  [
    'a map',
    (item: object) => ({ type: 'object', additionalProperties: item }),
    (items: object[]) => Object.fromEntries(items.entries()),
  ],
])('%s with more hidden values than could be stored is refused before they are described', async (_what, of, fill) => {
  const versions = {
    v1: { spec: struct({ rows: of(struct({ a: integer })) }) },
    v2: { spec: struct({ rows: of(struct({ a: integer, hidden: integer })) }) },
  };
  const { convert } = await createConverter(defineConversion({ crd: crdOf('Widget', versions) }).between('v1', 'v2'));
  const rows = (length: number) => widget('v2', { rows: fill(Array.from({ length }, () => ({ a: 1, hidden: 2 }))) });
  vi.mocked(hash).mockClear();
  expect(() => convert(rows(125_001), 'v1')).toThrow(/spec\.rows: too many values .*\[remainder-too-large/);
  expect(hash).not.toHaveBeenCalled();
  expect(convert(convert(rows(26_000), 'v1'), 'v2')).toEqual(rows(26_000));
});

test('the most hidden leaves that fit are kept', async () => {
  const versions = { v1: { spec: struct({}) }, v2: { spec: { type: 'object', additionalProperties: integer } } };
  const { convert } = await createConverter(defineConversion({ crd: crdOf('Widget', versions) }).between('v1', 'v2'));
  const object = widget('v2', Object.fromEntries(Array.from({ length: 63_000 }, (_, index) => [`k${index}`, 1])));
  expect(convert(convert(object, 'v1'), 'v2')).toEqual(object);
  const crowded = widget('v2', Object.fromEntries(Array.from({ length: 70_000 }, (_, index) => [`a.${index}`, 1])));
  expect(() => convert(crowded, 'v1')).toThrow('too many values would have to be saved');
});

test('a text that could unpack to too many values is refused', async () => {
  const versions = { v1: { spec: struct({}) }, v2: { spec: struct({ text }) } };
  const { convert } = await createConverter(defineConversion({ crd: crdOf('Widget', versions) }).between('v1', 'v2'));
  const object = widget('v2', { text: ','.repeat(300_000) });
  expect(() => convert(object, 'v1')).toThrow('is over the 250000 values or 16 MiB that can be packed');
});

test('annotations that the steps make larger than the apiserver allows are refused', async () => {
  const forward = (object: any) => ({ ...object, metadata: { annotations: { copy: object.spec.a } } });
  const { convert } = await createConverter(
    defineConversion({ crd }).between('v1', 'v2', { forward, backward: counted }),
  );
  expect(() => convert(widget('v1', { a: 'a'.repeat(262_141) }), 'v2')).toThrow(
    /metadata\.annotations: the steps made them 262145 bytes.*\[invalid-result/,
  );
});
