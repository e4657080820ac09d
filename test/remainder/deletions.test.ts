import { at, fill, list, move, oneWay, reverse, split, type Step } from 'crdshift';
import { describe, expect, test } from 'vitest';
import { integer, listMap, listOf, mapOf, struct, text } from '../support/schemas.js';
import { edited, entriesOf, forCases, widget, widgets, withEntries } from './support.js';

describe('a union', () => {
  const MEMBERS = ['git', 'oci', 's3'];
  const poor = { type: text, source: text, n: integer };
  const rich = { git: text, oci: text, s3: text, n: integer };
  const union: Step = {
    forward: ({ type, source, ...rest }) => ({ ...rest, ...(type && { [type]: source }) }),
    backward({ git, oci, s3, ...rest }) {
      const [type, source] = Object.entries({ git, oci, s3 }).find(([, value]) => value !== undefined) ?? [];
      return { ...rest, type, source };
    },
  };
  const PLACES: Record<string, [schema: (fields: any) => any, path: string, wrap: (value: any) => any]> = {
    'in the spec': [(fields) => fields, 'spec', (value) => value],
    'in a list-map': [
      (fields) => ({ all: listMap('name', fields) }),
      'spec.all[]',
      (value) => ({ all: [{ name: 'a', ...value }] }),
    ],
    'in an atomic list': [(fields) => ({ all: listOf(struct(fields)) }), 'spec.all[]', (value) => ({ all: [value] })],
    'in a map': [(fields) => ({ all: mapOf(struct(fields)) }), 'spec.all.*', (value) => ({ all: { a: value } })],
  };

  test.each(Object.entries(PLACES))(
    '%s: deleting the member that shows brings no other out',
    (_name, [schema, path, wrap]) => {
      const { convert } = widgets([schema(poor), schema(rich)], [[at(path, union)]]);
      forCases(20, (random) => {
        const members = Object.fromEntries(random.some(MEMBERS, 0.8).map((name) => [name, `${name} value`]));
        const read = convert(widget('v2', wrap({ ...members, n: 1 })), 'v1');
        const shown = { type: Object.keys(members)[0], source: Object.values(members)[0] };
        expect(convert({ ...read, spec: wrap({ ...shown, n: 2 }) }, 'v2').spec).toEqual(wrap({ ...members, n: 2 }));

        const written = convert({ ...read, spec: wrap({ n: 1 }) }, 'v2');
        expect([written.spec, entriesOf(written)]).toEqual([wrap({ n: 1 }), {}]);
      });
    },
  );

  test('its hidden member comes back once the config gives it a field, and is kept apart if the object was edited too', () => {
    const stored = widgets([poor, rich], [[at('spec', union)]]).convert(widget('v2', { git: 'a', oci: 'b' }), 'v1');
    const keepsOci: Step = {
      forward: ({ oci, ...rest }, context) => ({ oci, ...(union as any).forward(rest, context) }),
      backward: ({ oci, ...rest }, context) => ({ oci, ...(union as any).backward(rest, context) }),
    };
    const corrected = widgets([{ ...poor, oci: text }, rich], [[at('spec', keepsOci)]]);
    expect(corrected.convert(stored, 'v2').spec).toEqual({ git: 'a', oci: 'b' });

    const written = corrected.convert({ ...stored, spec: { n: 1 } }, 'v2');
    expect(written.spec).toEqual({ n: 1 });
    expect(entriesOf(written)).toEqual({ 'widget.v2.overruled.a379a6.crdshift1/spec.oci': '{"value":"b"}' });
  });
});

describe('null on a nullable parent', () => {
  const nullable = (schema: object) => ({ ...schema, nullable: true });
  const options = (more = {}) => struct({ a: text, inner: struct({ b: text, ...more }), ...more });
  const hidden = { hidden: text };

  test.each([
    ['in both versions', { options: nullable(options()) }, { options: nullable(options(hidden)) }, []],
    ['only in the version that has the null', { options: nullable(options()) }, { options: options(hidden) }, []],
    [
      'that moves',
      { old: nullable(options()) },
      { options: nullable(options(hidden)) },
      [move('spec.old', 'spec.options')],
    ],
  ])('%s keeps the hidden fields, and reads back as null', (_name, v1, v2, steps) => {
    const { convert } = widgets([v1, v2], [steps]);
    const [field] = Object.keys(v1) as [string];
    forCases(10, (random) => {
      const kept = random.pick([{ hidden: 'h' }, { inner: { hidden: 'i' } }, { hidden: 'h', inner: { hidden: 'i' } }]);
      const read = convert(widget('v2', { options: { a: 'a', ...kept } }), 'v1');
      const written = convert({ ...read, spec: { [field]: null } }, 'v2');
      expect(written.spec).toEqual({ options: kept });
      expect(convert(written, 'v1').spec).toEqual({ [field]: null });
      expect(convert({ ...read, spec: {} }, 'v2').spec).toEqual({});

      const refilled = convert({ ...convert(written, 'v1'), spec: { [field]: { a: 'new', inner: {} } } }, 'v2');
      expect(refilled.spec).toEqual({ options: { a: 'new', inner: {}, ...kept } });
    });
  });

  test('an empty parent that a client writes wins over a saved null', () => {
    const { convert } = widgets([{ options: options() }, { options: nullable(options()) }]);
    const read = convert(widget('v2', { options: null }), 'v1');
    expect(convert({ ...read, spec: { options: {} } }, 'v2').spec).toEqual({ options: {} });
  });
});

describe('a value that a step cannot read', () => {
  const address = struct({ host: text, port: text });
  const splitAddress = split(':', { fields: ['host', 'port'] });
  const withPair: Step = {
    forward(object) {
      const all = object.spec?.all?.map((item: any) => {
        const [host, port, extra] = item.at?.split(':') ?? [];
        if (extra !== undefined) throw new Error('too many parts');
        return { ...item, at: item.at && { host, port } };
      });
      return { ...object, spec: { ...object.spec, all } };
    },
    backward(object) {
      const all = object.spec?.all?.map((item: any) => ({ ...item, at: item.at && `${item.at.host}:${item.at.port}` }));
      return { ...object, spec: { ...object.spec, all } };
    },
  };
  const atomic = (_key: string, fields: object) => listOf(struct({ name: text, ...fields }));

  test.each([
    ['a rule in a list-map', listMap, at('spec.all[].at', splitAddress)],
    ['a rule in an atomic list', atomic, at('spec.all[].at', splitAddress)],
    ['a pair on the whole object', listMap, withPair],
  ])('is stood in for while the other fields are edited: %s', (_name, listSchema, step) => {
    const { convert } = widgets(
      [
        { n: integer, all: listSchema('name', { at: text, n: integer }) },
        { n: integer, all: listSchema('name', { at: address, n: integer, weight: integer }) },
      ],
      [[step]],
    );
    forCases(15, (random) => {
      const all = Array.from({ length: 1 + random.below(25) }, (_, index) => {
        const host = index === 0 || random.chance(0.4) ? `fd00::${index}` : `host${index}`;
        return { name: `n${index}`, at: { host, port: '80' }, n: 1, weight: index };
      });
      const rich = widget('v2', { n: 1, all });
      const index = random.below(all.length);
      const edit = random.pick<(spec: any) => unknown>([
        (spec) => (spec.n = 2),
        (spec) => delete spec.n,
        (spec) => (spec.all[index].n = 2),
        (spec) => delete spec.all[index].at,
        (spec) => spec.all.splice(index, 1),
        (spec) => spec.all.reverse().push({ name: 'new' }),
      ]);
      expect(convert(edited(convert(rich, 'v1'), edit), 'v2').spec).toEqual(edited(rich, edit).spec);
    });
  });

  test('is stood in for while the list that it is an item of is edited', () => {
    const { convert } = widgets([{ all: listOf(text) }, { all: listOf(address) }], [[at('spec.all[]', splitAddress)]]);
    const rich = widget('v2', { all: ['fd00::1', 'fd00::2'].map((host) => ({ host, port: '80' })) });
    for (const edit of [({ all }: any) => all.pop(), ({ all }: any) => all.shift()]) {
      expect(convert(edited(convert(rich, 'v1'), edit), 'v2').spec).toEqual(edited(rich, edit).spec);
    }
  });

  test('is refused by name if a client wrote it', () => {
    const { convert } = widgets([{ at: text }, { at: address }], [[at('spec.at', splitAddress)]]);
    const read = convert(widget('v2', { at: { host: 'fd00::1', port: '80' } }), 'v1');
    expect(() => convert({ ...read, spec: { at: 'fd00::2:80' } }, 'v2')).toThrow(/spec\.at: expected 2 parts/);
    expect(() => convert(withEntries(read, {}), 'v2')).toThrow(/spec\.at: expected 2 parts/);
  });
});

test('deleting the first item of a list does not bring the second out', () => {
  const { convert } = widgets([{ host: text }, { hosts: listOf(text) }], [[move('spec.host', 'spec.hosts', list())]]);
  const read = convert(widget('v2', { hosts: ['a', 'b'] }), 'v1');
  const written = convert({ ...read, spec: {} }, 'v2');
  expect([written.spec, entriesOf(written)]).toEqual([{}, {}]);
});

test('deleting the one field that a pair makes a list of leaves no entry', () => {
  const step = at('spec', {
    forward: ({ ref }) => ({ refs: ref && [{ name: ref }] }),
    backward: ({ refs }) => ({ ref: refs?.[0]?.name }),
  });
  const { convert } = widgets([{ ref: text }, { refs: listOf(struct({ name: text, kind: text })) }], [[step]]);
  const read = convert(widget('v2', { refs: [{ name: 'a', kind: 'Secret' }, { name: 'b' }] }), 'v1');
  expect(convert({ ...read, spec: {} }, 'v2')).toEqual(widget('v2', {}));
});

describe('a hidden field inside an atomic value survives an edit of its sibling', () => {
  const key = (more = {}) => struct({ size: integer, hidden: text }, more);
  test.each([
    [
      'in an item',
      [{ all: listOf(struct({ size: integer })) }, { all: listOf(struct({ key: key() })) }],
      move('spec.all[].size', 'spec.all[].key.size'),
      (value: object) => ({ all: [value] }),
    ],
    [
      'in an object',
      [{ size: integer }, { key: key({ 'x-kubernetes-map-type': 'atomic' }) }],
      move('spec.size', 'spec.key.size'),
      (value: object) => value,
    ],
  ])('%s', (_name, specs, step, wrap) => {
    const { convert } = widgets(specs, [[step]]);
    const sizes = [{}, { size: 1 }, { size: 2 }];
    for (const before of sizes) {
      const read = convert(widget('v2', wrap({ key: { ...before, hidden: 'h' } })), 'v1');
      for (const after of sizes) {
        expect(convert({ ...read, spec: wrap(after) }, 'v2').spec).toEqual(wrap({ key: { ...after, hidden: 'h' } }));
      }
    }
  });
});

describe('a deprecated field that shows under a new name', () => {
  const ref = struct({ name: text });
  const old = struct({ legacy: text, ref, note: text });
  const { convert } = widgets(
    [
      { one: old, all: listOf(old) },
      { one: struct({ ref }), all: listOf(struct({ ref })) },
    ],
    [['spec.one', 'spec.all[]'].map((path) => at(path, oneWay(move('legacy', 'ref.name'))))],
  );
  const item = (legacy: string) => ({ legacy, note: `about ${legacy}` });

  test('goes when a client overwrites what it showed as, and only there', () => {
    forCases(20, (random) => {
      const names = ['a', 'b', 'c', 'd'];
      const changed = random.some(names, 0.5);
      const read = convert(widget('v1', { one: item('a'), all: names.slice(1).map(item) }), 'v2');
      const written = edited(read, (spec) => {
        for (const { ref } of [spec.one, ...spec.all]) if (changed.includes(ref.name)) ref.name += ' new';
      });
      const [one, ...all] = names.map((name) =>
        changed.includes(name) ? { ref: { name: `${name} new` }, note: `about ${name}` } : item(name),
      );
      expect(convert(written, 'v1').spec).toEqual({ one, all });
    });
  });

  test('stays if a client only adds a field beside what it showed as', () => {
    const wide = struct({ name: text, kind: text });
    const api = widgets(
      [{ legacy: text, ref: wide }, { ref: wide }],
      [[at('spec', oneWay(move('legacy', 'ref.name')))]],
    );
    const written = edited(api.convert(widget('v1', { legacy: 'a' }), 'v2'), (spec) => (spec.ref.kind = 'k'));
    expect(api.convert(written, 'v1').spec).toEqual({ legacy: 'a', ref: { name: 'a', kind: 'k' } });
  });

  test('stays if it never showed', () => {
    const read = convert(widget('v1', { one: { legacy: 'a', ref: { name: 'b' } } }), 'v2');
    const written = edited(read, (spec) => (spec.one.ref.name = 'c'));
    expect(convert(written, 'v1').spec).toEqual({ one: { legacy: 'a', ref: { name: 'c' } } });
  });
});

test('hidden fields under null stay when the write also sets a field that was saved as absent', () => {
  const options = (more = {}) => struct({ mode: text, ...more }, { nullable: true });
  const specs = [
    { options: options(), size: integer },
    { options: options({ level: integer, rank: integer }), size: integer },
  ];
  const { convert } = widgets(specs, [[reverse(fill('spec.size', 1))]]);
  const read = convert(widget('v2', { options: { mode: 'm', level: 7, rank: 8 } }), 'v1');
  const written = convert({ ...read, spec: { options: null, size: 2 } }, 'v2');
  expect(written.spec).toEqual({ options: { level: 7, rank: 8 }, size: 2 });
});
