// `obsolete` lets `convert` and `retire` drop the data that it names, and no other.
import { at, cel, compute, createConverter, defineConversion, duration, entries, lenient, move } from 'crdshift';
import { obsolete, removed, reverse, split, when } from 'crdshift';
import { describe, expect, test } from 'vitest';
import { fieldsOf, formatField } from '../../src/json/field.js';
import { ObsoleteFields } from '../../src/lifecycle/retire/obsolete-fields.js';
import { Retirement } from '../../src/lifecycle/retire/retirement.js';
import { crdOf, integer, listOf, mapOf, objectOf, struct, text } from '../support/schemas.js';

/** The fields of `spec` in v1, v2 and v3, and the steps on `spec` between them. */
function setUp(specs: any[], edges: any[][], options = {}) {
  const versions = Object.fromEntries(specs.map((spec, index) => [`v${index + 1}`, { spec: struct(spec) }]));
  const last = `v${specs.length}`;
  const crd: any = crdOf('Widget', versions, { storage: last });
  crd.spec.conversion = { strategy: 'Webhook' };
  const conversion = edges.reduce(
    (joined: any, steps, index) => joined.between(`v${index + 1}`, `v${index + 2}`, at('spec', ...steps)),
    defineConversion({ crd, ...options }),
  );
  return { crd, conversion, obsoleteFields: new ObsoleteFields(conversion, crd, [last]) };
}

const old = struct({ a: text, b: text });
const params = listOf(struct({ name: text, value: text }));
const named = (...names) => names.map((name) => ({ name, value: `of ${name}` }));
const swap = "{?'a': self.?b, ?'b': self.?a}";
const counted = struct({ n: integer });
const countA = compute('n', "self.a == 'one' ? optional.of(1) : optional.none()");

describe.each<[string, any[], any[][], object, string[]]>([
  [
    'a field that a move takes out of it',
    [{ old }, { seconds: integer }],
    [[move('old.a', 'seconds', lenient(duration('s'))), obsolete('old')]],
    { old: { a: 'soon', b: 'b' } },
    ['old.b'],
  ],
  [
    'a field that a conditional move takes out of it',
    [{ rows: listOf(struct({ old })) }, { rows: listOf(struct({ a: text })) }],
    [[at('rows[]', when("self.old.b == 'keep'", move('old.a', 'a')), obsolete('old'))]],
    { rows: ['keep', 'drop'].map((b) => ({ old: { a: 'a', b } })) },
    ['rows[0].old.b', 'rows[1].old.a', 'rows[1].old.b'],
  ],
  [
    'an item that a move takes out of it',
    [{ params }, { image: text }],
    [[move('params[name=image].value', 'image'), obsolete('params')]],
    { params: named('image', 'other') },
    ['params[0].name', 'params[1].name', 'params[1].value'],
  ],
  [
    'the value that holds it, after a step has reshaped that',
    [{ zones: mapOf(old) }, { zones: listOf(struct({ name: text })) }],
    [[at('zones', entries('name'), at('[]', obsolete('a'), removed('b')))]],
    { zones: { east: { b: 'b' } } },
    [],
  ],
  [
    'a field for which a compute gives nothing',
    [{ rows: listOf(struct({ old })) }, { items: listOf(struct({ n: integer })) }],
    [
      [
        move(
          'rows',
          'items',
          at('[]', compute('n', "self.old.a == 'one' ? optional.of(1) : optional.none()"), obsolete('old')),
        ),
      ],
    ],
    { rows: ['many', 'one'].map((a) => ({ old: { a, b: 'b' } })) },
    ['rows[0].old.b', 'rows[1].old.a', 'rows[1].old.b'],
  ],
  [
    'a field whose compute has a result only under another path of the same at',
    [
      { x: old, y: old },
      { x: counted, y: counted },
    ],
    [[at(['x', 'y'], countA, obsolete('a'))]],
    { x: { a: 'one' }, y: { a: 'many' } },
    ['x.a'],
  ],
  [
    'a field whose compute has a result only under other keys, whatever they are called',
    [{ zones: mapOf(old) }, { zones: mapOf(counted) }],
    [[at('zones.*', countA, obsolete('a'))]],
    { zones: { spec: { a: 'one' }, east: { a: 'many' } } },
    ['zones.spec.a'],
  ],
  [
    'a field whose compute has a result only for the item that takes its index',
    [{ rows: listOf(struct({ name: text, a: text })) }, { rows: listOf(struct({ name: text, n: integer })) }],
    [[removed('rows[name=x]'), at('rows[]', countA, obsolete('a'))]],
    { rows: [{ name: 'x' }, { a: 'many' }, { a: 'one' }].map((row) => ({ name: 'y', ...row })) },
    [],
  ],
  [
    'a field whose compute does not run, or has no parent to fill',
    [
      { a: text, b: text, c: text },
      { x: text, y: struct({ z: text }), w: text },
    ],
    [
      [
        when('false', compute('x', 'self.a')),
        compute('y.z', 'self.b'),
        compute('w', 'self.c'),
        obsolete('a', 'b', 'c'),
      ],
    ],
    { a: 'a', b: 'b', c: 'c' },
    ['c'],
  ],
  [
    'a field whose condition reads the namespace',
    [{ a: text }, {}],
    [[when("root.metadata.?namespace.orValue('') != 'default'", obsolete('a')), removed('a')]],
    { a: 'a' },
    [],
  ],
  [
    'a field whose compute gives nothing under this name',
    [
      { a: text, b: text },
      { x: text, y: text },
    ],
    [
      [
        compute('x', "root.metadata.namespace + '/' + self.a"),
        compute('y', 'has(root.metadata.name) ? optional.none() : optional.of(self.b)'),
        obsolete('a', 'b'),
      ],
    ],
    { a: 'a', b: 'b' },
    ['a'],
  ],
  [
    'a removed field whose place another takes',
    [{ a: text, b: text }, { a: text }, {}],
    [[removed('a'), move('b', 'a')], [obsolete('a')]],
    { a: 'a', b: 'b' },
    ['b'],
  ],
  [
    'a field that leaves it on an earlier edge',
    [{ old }, { old: struct({ b: text }), a: text }, {}],
    [[move('old.a', 'a')], [obsolete('old'), removed('a')]],
    { old: { a: 'a', b: 'b' } },
    ['old.b'],
  ],
  [
    'a field that a conditional move leaves where it is',
    [{ a: text, b: text }, { a: text, b: text }, {}],
    [[when('false', move('a', 'b'))], [obsolete('b'), removed('a')]],
    { a: 'a', b: 'b' },
    ['b'],
  ],
  [
    'an item whose index the named item takes',
    [{ params }, { params }, { params }],
    [[removed('params[name=x]')], [obsolete('params[name=b]'), removed('params[name=a]')]],
    { params: named('x', 'a', 'b') },
    [],
  ],
  [
    'a field that an expression puts elsewhere',
    [{ old }, { old }, { old: struct({}) }],
    [[at('old', cel({ forward: swap, backward: swap }))], [obsolete('old.a'), removed('old.b')]],
    { old: { a: 'a', b: 'b' } },
    [],
  ],
  [
    'the fields beside a value that is reshaped on its way',
    [{ old, c: text }, { parts: text, c: text }, {}],
    [[move('old', 'parts', reverse(split(' ', { fields: ['a', 'b'] })))], [obsolete('parts')]],
    { old: { a: 'a', b: 'b' }, c: 'c' },
    ['old.a', 'old.b'],
  ],
])('it does not excuse %s', (_name, specs, edges, spec, excused) => {
  const object = objectOf('Widget', 'v1', { spec });
  const leaves = fieldsOf(spec as any, ['spec']).filter(([, value]) => typeof value !== 'object');
  const nameOf = (field) => formatField(field.slice(1));

  test('in an object', () => {
    const fields = leaves.map(([field]) => field);
    const left = setUp(specs, edges).obsoleteFields.leaveOut(fields, object, 'v1');
    expect(fields.filter((field) => !left.includes(field)).map(nameOf)).toEqual(excused);
  });

  test('as a saved value with no object', () => {
    const { obsoleteFields } = setUp(specs, edges);
    const found = leaves.filter(([path, value]) => obsoleteFields.includes({ path, value, version: 'v1' } as any));
    expect(excused).toEqual(expect.arrayContaining(found.map(([field]) => nameOf(field))));
  });
});

test('a carried value is obsolete only if all of it is', () => {
  const { obsoleteFields } = setUp(
    [{ old, rows: listOf(old) }, { moved: old, rows: listOf(old) }, { moved: struct({}) }],
    [[move('old', 'moved')], [obsolete('moved.a', 'rows[].a'), removed('moved.b', 'rows')]],
  );
  const includes = (path, value) => obsoleteFields.includes({ path, value, version: 'v1', state: 'carried' } as any);
  expect(includes(['spec', 'old', 'a'], 'a')).toBe(true);
  expect(includes(['spec', 'old'], { a: 'a' })).toBe(true);
  expect(includes(['spec', 'old'], { a: 'a', b: 'b' })).toBe(false);
  expect(includes(['spec', 'rows', { b: 'key' }, 'a'], 'a')).toBe(true);
  expect(includes(['spec', 'rows', { b: 'key' }, 'b'], 'key')).toBe(false);
});

test('under remainder: false, retire asks about the saved values that are not obsolete', async () => {
  const versions = [{ a: text, b: text }, {}];
  const edges = [[obsolete('a'), removed('b')]];
  const converter = await createConverter(setUp(versions, edges).conversion);
  const stored: any = converter.convert(objectOf('Widget', 'v1', { spec: { a: 'a', b: 'b' } }), 'v2');
  const { conversion, crd } = setUp(versions, edges, { remainder: false });
  expect(new Retirement(conversion, crd, 'v1').cleanupOf(stored).lost).toEqual(['spec.b of v1']);
});
