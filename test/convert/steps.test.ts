import { ConversionError, createConverter, defineConversion, type ConversionOptions } from 'crdshift';
import { describe, expect, test } from 'vitest';
import { CompiledConversion } from '../../src/convert/compiled.js';
import { Registry } from '../../src/convert/registry.js';
import { compileSteps } from '../../src/rules/compile.js';
import { thrownBy } from '../rules/support.js';
import { crdOf, free, integer, objectOf, struct, text } from '../support/schemas.js';

const crd = crdOf('Widget', {
  v1: { spec: struct({ size: integer, mode: text, free }) },
  v2: { spec: struct({ size: integer, mode: { ...text, enum: ['A'] }, free, needed: text }, { required: ['needed'] }) },
});
const input = () => objectOf('Widget', 'v1', { spec: { size: 1, mode: 'A', free: { list: [1] } } });

async function convert(forward: (object: any) => unknown, options: ConversionOptions = {}, object = input()) {
  const step: any = { forward, backward: (same: unknown) => same };
  const converter = await createConverter(defineConversion({ crd, ...options }).between('v1', 'v2', step));
  return converter.convert(object, 'v2');
}
const withSpec = (fields: object) => (object: any) => ({ ...object, spec: { ...object.spec, ...fields } });
const withMetadata = (fields: object) => (object: any) => ({ ...object, metadata: { ...object.metadata, ...fields } });
const throwing = (thrown: unknown) => () => {
  throw thrown;
};
const recurse = (): unknown => [recurse()];
const cycle: any = {};
cycle.self = cycle;
const { proxy: revoked, revoke } = Proxy.revocable({}, {});
revoke();

test.each([
  ['throws text', throwing('no'), 'step-failed', /: no \[/],
  ['throws undefined', throwing(undefined), 'step-failed', /undefined/],
  ['throws a symbol', throwing(Symbol('odd')), 'step-failed', /Symbol\(odd\)/],
  ['throws what cannot be printed', throwing(Object.create(null)), 'step-failed', /cannot be printed/],
  ['throws a revoked proxy', throwing(revoked), 'step-failed', /./],
  ['throws many lines', throwing(new Error('a\nb\u001b'.repeat(9999))), 'step-failed', /^[^\n]{1000,1200}$/],
  ['recurses without end', recurse, 'step-failed', /call stack/],
  ['changes its input', (object: any) => ((object.spec.size = 2), object), 'step-failed', /changed its input/],
  ['changes a list in its input', (object: any) => object.spec.free.list.push(2), 'step-failed', /changed its input/],
  ['is async', async () => throwing(new Error('late'))(), 'invalid-result', /must be synchronous/],
  ['returns nothing', () => undefined, 'invalid-result', /returned nothing/],
  ['returns a list', () => [], 'invalid-result', /type array/],
  ['returns a cycle', withSpec({ free: cycle }), 'invalid-result', /spec.free.self.*circular/],
  ['returns NaN', withSpec({ size: NaN }), 'invalid-result', /spec.size: NaN is not JSON/],
  ['returns a Date', withSpec({ mode: new Date() }), 'invalid-result', /spec.mode: a Date is not JSON/],
  ['returns a wrong type', withSpec({ size: '1' }), 'wrong-type', /spec.size: must be of type integer/],
  ['renames the object', withMetadata({ name: 'b' }), 'protected-metadata', /metadata.name/],
  ['adds a finalizer', withMetadata({ finalizers: ['f'] }), 'protected-metadata', /metadata.finalizers/],
  ['sets a bad label', withMetadata({ labels: { a: 'no spaces' } }), 'invalid-result', /metadata.labels.a/],
  ['sets a number as an annotation', withMetadata({ annotations: { a: 1 } }), 'wrong-type', /annotations.a/],
])('a step that %s fails by name', async (_what, forward, code, message) => {
  const object = input();
  const error = await convert(forward, {}, object).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ConversionError);
  expect(error.code).toBe(code);
  expect(error.message).toMatch(/^Widget default\/a, v1 -> v2: /);
  expect(error.message).toMatch(message);
  expect(object).toEqual(input());
});

test('steps see only name, namespace, labels and annotations, and can change the last two', async () => {
  const metadata = { name: 'a', uid: 'u', labels: { a: 'b' }, finalizers: ['f'] };
  const seen: object[] = [];
  const step = (object: any) => (seen.push(object.metadata), withMetadata({ labels: { c: 'd' } })(object));
  const converted = await convert(step, { remainder: false }, { ...input(), metadata });
  expect(seen).toEqual([{ name: 'a', labels: { a: 'b' } }]);
  expect(converted.metadata).toEqual({ ...metadata, labels: { c: 'd' } });
});

test('the caller keeps an object that it can change, and gets another', async () => {
  const object = input();
  const converted = await convert((same) => same, {}, object);
  converted.spec.free.list.push(2);
  object.spec.size++;
  expect(object.spec).toEqual({ size: 2, mode: 'A', free: { list: [1] } });
});

describe('output', () => {
  test('is pruned of unknown fields and stray nulls', async () => {
    const { spec } = await convert(withSpec({ extra: 1, mode: null }));
    expect(spec).toEqual({ size: 1, free: { list: [1] } });
  });

  test("may break a constraint under 'types', and not under 'constraints'", async () => {
    expect((await convert(withSpec({ mode: 'B' }))).spec.mode).toBe('B');
    await expect(convert(withSpec({ mode: 'B' }), { enforce: 'constraints' })).rejects.toMatchObject({
      code: 'broken-constraint',
      field: 'spec.mode',
    });
  });

  test('may lack a required field under either', async () => {
    expect((await convert((same) => same, { enforce: 'constraints' })).spec).toEqual(input().spec);
  });

  test('keeps a value that came with the wrong type', async () => {
    const { spec } = await convert((same) => same, {}, objectOf('Widget', 'v1', { spec: { size: 'one' } }));
    expect(spec).toEqual({ size: 'one' });
  });
});

test('a route takes several hops, whichever way the edges were declared, and passes a version that the CRD lacks', async () => {
  const parts = { spec: struct({ trail: text }) };
  const mark = (letter: string) => {
    const append = (suffix: string) => (object: any) => withSpec({ trail: object.spec.trail + suffix })(object);
    return { forward: append(letter), backward: append(letter.toUpperCase()) };
  };
  const conversion = defineConversion({ crd: crdOf('Widget', { v1: parts, v3: parts, v4: parts }), remainder: false })
    .between('v1', 'v2', mark('a'), mark('b'))
    .between('v3', 'v2', mark('c'))
    .between('v2', 'v4', mark('d'));
  const converter = await createConverter(conversion);
  const trail = (from: string, to: string) =>
    converter.convert(objectOf('Widget', from, { spec: { trail: '' } }), to).spec.trail;
  expect([trail('v1', 'v3'), trail('v3', 'v1'), trail('v4', 'example.com/v3')]).toEqual(['abC', 'cBA', 'DC']);
});

test('a bug in crdshift is not reported as a fault of the steps', () => {
  const crd = crdOf('Widget', { v1: {}, v2: {} });
  const bug = new TypeError('a bug');
  const compile = (steps) => {
    const edge = compileSteps(steps);
    const run = () => {
      throw bug;
    };
    return { ...edge, backward: { ...edge.backward, run } };
  };
  const registry = new Registry([
    new CompiledConversion(defineConversion({ crd }).between('v1', 'v2'), crd, { compile }),
  ]);
  // One fails in the conversion itself, and the other on the way back that saving takes.
  expect(thrownBy(() => registry.convert(objectOf('Widget', 'v2'), 'v1'))).toBe(bug);
  expect(thrownBy(() => registry.convert(objectOf('Widget', 'v1'), 'v2'))).toBe(bug);
});
