import { at, duration, fill, identify, mapValues, move, removed, renameKeys, type Step } from 'crdshift';
import { describe, expect, test } from 'vitest';
import { flag, integer, listMap, listOf, mapOf, struct, text } from '../support/schemas.js';
import { edited, entriesOf, forCases, widget, widgets } from './support.js';

const groupsOf = (object: any) => [
  ...new Set(Object.keys(entriesOf(object)).map((key) => /^widget\.(.*?)\.a379a6/.exec(key)![1])),
];

/** The same fields in the spec, and in every kind of collection. */
const everywhere = (fields: Record<string, object>) => ({
  ...fields,
  keyed: listMap('name', fields),
  atomic: listOf(struct({ name: text, ...fields })),
  map: mapOf(struct(fields)),
});
const inEach = (...steps: Step[]) => [at(['spec.keyed[]', 'spec.atomic[]', 'spec.map.*', 'spec'], ...steps)];

function specOf(length: number, valueOf: (index: number) => object) {
  const items = Array.from({ length }, (_, index) => ({ name: `n${index}`, ...valueOf(index) }));
  const map = Object.fromEntries(items.map(({ name, ...value }) => [name, value]));
  return { ...valueOf(0), keyed: items, atomic: structuredClone(items), map };
}

interface Correction {
  /** v1's fields and the steps, before and after. v2 always has `size`. */
  before: Step[];
  v1: Record<string, object>;
  after: Step[];
  /** What v1 shows of a size in the end. */
  shown: (size: number) => object;
}

const CORRECTIONS: Record<string, Correction> = {
  'a field is backported': { before: [], v1: { size: integer }, after: [], shown: (size) => ({ size }) },
  'a field is backported with a default': {
    before: [],
    v1: { size: { ...integer, default: 1 } },
    after: [],
    shown: (size) => ({ size }),
  },
  'a move is written': {
    before: [],
    v1: { count: integer },
    after: [move('count', 'size')],
    shown: (count) => ({ count }),
  },
  'a move with a value step is written': {
    before: [],
    v1: { wait: { ...text, default: '1s' } },
    after: [move('wait', 'size', duration('s'))],
    shown: (size) => ({ wait: `${size}s` }),
  },
  'a filled field is backported': {
    before: [fill('size', 1)],
    v1: { size: integer },
    after: [fill('size', 1)],
    shown: (size) => ({ size }),
  },
};

describe.each(Object.entries(CORRECTIONS))('v1 is stored, and %s', (_name, { before, v1, after, shown }) => {
  const v2 = everywhere({ n: integer, size: integer, hidden: integer });
  const old = widgets([everywhere({ n: integer }), v2], [inEach(...before)]);
  const corrected = widgets([everywhere({ n: integer, ...v1 }), v2], [inEach(...after)]);

  test('the saved values come back, also after other edits, and one round trip makes them real fields', () => {
    forCases(8, (random) => {
      const length = 1 + random.below(30);
      const n = random.pick([1, 2]);
      const read = old.convert(
        widget(
          'v2',
          specOf(length, (index) => ({ n: 1, size: index + 2, hidden: index })),
        ),
        'v1',
      );
      const stored = { ...read, spec: specOf(length, () => ({ n })) };

      const rich = corrected.convert(stored, 'v2');
      expect(rich.spec).toEqual(specOf(length, (index) => ({ n, size: index + 2, hidden: index })));
      const fixed = corrected.convert(rich, 'v1');
      expect(fixed.spec).toEqual(specOf(length, (index) => ({ n, ...shown(index + 2) })));
      expect(groupsOf(fixed)).toEqual(['v2']);
      expect(corrected.convert(fixed, 'v2')).toEqual(widget('v2', rich.spec));
    });
  });
});

describe('v2 is stored, and `removed` is corrected to a move', () => {
  const specs = [{ wait: text }, { seconds: integer }];
  const old = widgets(specs, [[removed('spec.wait')]]);
  const { convert } = widgets(specs, [[move('spec.wait', 'spec.seconds', duration('s'))]]);

  test('a value that the step respells comes back as it was written', () => {
    const read = convert(old.convert(widget('v1', { wait: '5m' }), 'v2'), 'v1');
    expect(read.spec).toEqual({ wait: '5m' });
    expect(convert(read, 'v2').spec).toEqual({ seconds: 300 });
  });

  test('a value that the step refuses fails no conversion, and is carried until a config takes it', () => {
    const read = convert(old.convert(widget('v1', { wait: 'soon' }), 'v2'), 'v1');
    expect([read.spec, groupsOf(read)]).toEqual([{}, ['v1.carried']]);
    const stored = convert(read, 'v2');
    expect(convert(stored, 'v1')).toEqual(read);
    expect(old.convert(stored, 'v1')).toEqual(widget('v1', { wait: 'soon' }));
    expect(groupsOf(convert({ ...read, spec: { wait: '7s' } }, 'v2'))).toEqual([]);
  });

  test('if both fields have a value, the real field wins, and the saved one is kept apart and never returns', () => {
    const stored = edited(old.convert(widget('v1', { wait: '5m' }), 'v2'), (spec) => (spec.seconds = 7));
    const read = convert(stored, 'v1');
    expect([read.spec, groupsOf(read)]).toEqual([{ wait: '7s' }, ['v1.overruled']]);
    expect(Object.values(entriesOf(read))).toEqual([expect.stringContaining('"value":"5m"')]);
    const deleted = convert(convert({ ...read, spec: {} }, 'v2'), 'v1');
    expect([deleted.spec, entriesOf(deleted)]).toEqual([{}, entriesOf(read)]);
  });
});

describe('the table for the names of', () => {
  const tables = [undefined, { http: 'HTPP' }, { http: 'HTTP', grpc: 'GRPC' }];
  const items = (names: string[]) => names.map((name, hidden) => ({ name, hidden }));
  const map = (names: string[]) => Object.fromEntries(names.map((name, hidden) => [name, { hidden }]));
  const mapNames = (table: any) => mapValues('spec.all[].name', table);
  test.each([
    ['a list-map', (fields: any) => listMap('name', fields), mapNames, items],
    ['an atomic list', (fields: any) => listOf(struct({ name: text, ...fields })), mapNames, items],
    ['a map', (fields: any) => mapOf(struct(fields)), (table: any) => renameKeys('spec.all', table), map],
  ])('%s is added, corrected or removed, and hidden fields follow their item', (_name, schema, rule, make) => {
    const specs = [{ all: schema({}) }, { all: schema({ hidden: integer }) }];
    const converterFor = (table?: object) => widgets(specs, [table ? [rule(table)] : []]);
    const specFor = (table: any = {}) => ({ all: make(['http', 'tcp', 'grpc'].map((name) => table[name] ?? name)) });
    for (const before of tables) {
      const stored = converterFor(before).convert(widget('v2', specFor(before)), 'v1');
      for (const after of tables) expect(converterFor(after).convert(stored, 'v2').spec).toEqual(specFor(after));
    }
  });
});

test.each([
  ['gains a default', { port: { ...integer, default: 80 } }, []],
  ['is filled', { port: integer }, [fill('spec.all[].port', 80)]],
])('hidden fields follow their item when a field of identify %s', (_name, port, steps) => {
  const specsWith = (more: object) =>
    [{}, { hidden: text }].map((own) => ({ all: listOf(struct({ host: text, ...more, ...own })) }));
  const rule = identify('spec.all', 'host', 'port');
  const all = ['a', 'b'].map((host) => ({ host, hidden: host }));
  const stored = widgets(specsWith({ port: integer }), [[rule]]).convert(widget('v2', { all }), 'v1');
  const { spec } = widgets(specsWith(port), [[rule, ...steps]]).convert(stored, 'v2');
  expect(spec.all).toEqual(all.map((item) => ({ ...item, port: 80 })));
});

test('hidden fields of an item that a new filter hides are there when the filter goes', () => {
  const specs = [{ all: listMap('name', {}) }, { all: listMap('name', { hidden: text }) }];
  const filtering = widgets(specs, [[at('spec.all', { forward: () => [], backward: (all) => all })]]);
  const rich = widget('v2', { all: [{ name: 'a', hidden: 'h' }] });
  const stored = filtering.convert(filtering.convert(widgets(specs).convert(rich, 'v1'), 'v2'), 'v1');
  expect(widgets(specs).convert(stored, 'v2')).toEqual(rich);
});

test('a second overruled value of one field keeps the first', () => {
  const specs = [{ a: text }, { b: text }];
  const [unmapped, mapped] = [widgets(specs), widgets(specs, [[move('spec.a', 'spec.b')]])];
  let stored = widget('v1', { a: 'real' });
  for (const b of ['first', 'second']) {
    const saved = unmapped.convert({ ...unmapped.convert(stored, 'v2'), spec: { b } }, 'v1');
    stored = mapped.convert(mapped.convert(saved, 'v2'), 'v1');
  }
  expect(stored.spec).toEqual({ a: 'real' });
  expect(Object.values(entriesOf(stored))).toEqual([expect.stringMatching(/"first".*"second"/)]);
});

test('a saved default gives way to a value of the mapped field, and leaves no entry', () => {
  const specs = [{ a: { ...integer, default: 1 } }, { b: integer }];
  const stored = { ...widgets(specs).convert(widget('v1', {}), 'v2'), spec: { b: 7 } };
  expect(widgets(specs, [[move('spec.a', 'spec.b')]]).convert(stored, 'v1')).toEqual(widget('v1', { a: 7 }));
});

test('a parent that was deleted before a version joined the route stays deleted', () => {
  const [v1, v3] = [{ tls: struct({ secret: text }) }, { tls: struct({ secret: text, cipher: text }) }];
  const read = widgets([v1, false, v3]).convert(widget('v3', { tls: { secret: 's', cipher: 'c' } }), 'v1');
  expect(widgets([v1, v1, v3]).convert({ ...read, spec: {} }, 'v3')).toEqual(widget('v3', {}));
});

test.each([
  ['a list-map', listMap('name', { on: flag })],
  ['an atomic list', listOf(struct({ name: text, on: flag }))],
])('hidden items of %s come back when the config stops filtering them', (_name, all) => {
  const filter = at('spec.all', {
    forward: (items) => items,
    backward: (items) => items.filter((item: any) => item.on),
  });
  const [old, corrected] = [widgets([{ all }, { all }], [[filter]]), widgets([{ all }, { all }])];
  forCases(20, (random) => {
    const spec = {
      all: Array.from({ length: random.below(25) }, (_, index) => ({ name: `n${index}`, on: random.chance(0.5) })),
    };
    const rich = corrected.convert(old.convert(widget('v2', spec), 'v1'), 'v2');
    expect(rich.spec).toEqual(spec);
    expect(corrected.convert(rich, 'v1')).toEqual(widget('v1', spec));
  });
});

test('hidden fields of a list that a config wrongly removes are there when it is put right', () => {
  const specs = [everywhere({ n: integer }), everywhere({ n: integer, hidden: integer })];
  const right = widgets(specs);
  const wrong = widgets(specs, [[removed('spec.keyed', 'spec.atomic', 'spec.map')]]);
  const rich = widget(
    'v2',
    specOf(3, (index) => ({ n: 1, hidden: index })),
  );
  const stored = wrong.convert(wrong.convert(right.convert(rich, 'v1'), 'v2'), 'v1');
  expect(right.convert(stored, 'v2')).toEqual(rich);
});

describe('a field that the replica does not know', () => {
  const poor = everywhere({ n: integer });
  const [known, lacking] = [
    everywhere({ n: integer, hidden: integer, zone: text }),
    everywhere({ n: integer, hidden: integer }),
  ];
  const knowing = widgets([poor, known]);
  const rich = widget(
    'v2',
    specOf(3, (index) => ({ n: 1, hidden: index, zone: `z${index}` })),
  );
  const stored = knowing.convert(rich, 'v1');

  test('is restored if the schemas are a copy', () => {
    expect(widgets([poor, lacking]).registry.convert(stored, 'v2').object).toEqual(rich);
  });

  test.each([
    ['lacks it', lacking],
    ['gives it another type', everywhere({ n: integer, hidden: integer, zone: integer })],
  ])('is carried on under a live CRD that %s, through edits in both versions', (_name, v2) => {
    const live = widgets([poor, v2], [], { live: true });
    expect(live.registry.convert(stored, 'v2').object.spec).toEqual(specOf(3, (index) => ({ n: 1, hidden: index })));
    forCases(20, (random) => {
      let object = stored;
      let expected = rich;
      for (const version of ['v2', 'v1', 'v2', 'v1', 'v2'].slice(0, 1 + random.below(5))) {
        const edit = random.pick<(spec: any) => unknown>([
          (spec) => spec.n++,
          (spec) => spec.atomic.reverse(),
          (spec) => spec.keyed.pop(),
          (spec) => spec.atomic.pop(),
          (spec) => delete spec.map.n1,
          (spec) => version === 'v2' && spec.atomic.forEach((item: any) => delete item.hidden),
        ]);
        object = edited(live.convert(object, version), edit);
        expected = edited(expected, edit);
      }
      expect(knowing.convert(knowing.convert(object, 'v1'), 'v2')).toEqual(expected);
    });
  });

  test('is carried on with the list that it is in', () => {
    const live = widgets([poor, { n: integer }], [], { live: true });
    const returned = live.convert(live.convert(stored, 'v2'), 'v1');
    expect(knowing.convert(returned, 'v2')).toEqual(rich);
  });

  test('takes no more room when it is carried, so that it fails no conversion', () => {
    const members = Array.from({ length: 20_000 }, (_, index) => [index.toString(36), 1]);
    const rich = widget('v2', { blob: Object.fromEntries(members) });
    const knowing = widgets([{}, { blob: { ...mapOf(integer), 'x-kubernetes-map-type': 'atomic' } }]);
    const live = widgets([{}, {}], [], { live: true });
    const stored = knowing.convert(rich, 'v1');
    expect(live.convert(live.convert(stored, 'v2'), 'v1')).toEqual(stored);
  });

  test('beats a default once the stored version gains it, and loses to a client', () => {
    const carrying = widgets([{}, {}], [], { live: true }).convert(
      widgets([{}, { zone: text }]).convert(widget('v2', { zone: 'eu' }), 'v1'),
      'v2',
    );
    const { convert } = widgets([{}, { zone: { ...text, default: 'UTC' } }], [], { live: true });
    expect(convert(convert(carrying, 'v1'), 'v2')).toEqual(widget('v2', { zone: 'eu' }));
    expect(convert(convert({ ...carrying, spec: { zone: 'us' } }, 'v1'), 'v2')).toEqual(widget('v2', { zone: 'us' }));
  });
});

describe.each([false, true])('the CRD gains a version on the route (live: %s)', (live) => {
  const [v1, v2] = [everywhere({ n: integer }), everywhere({ n: integer, m: integer })];
  const { keyed, ...rest } = everywhere({ n: integer, m: integer, zone: text });
  const v3 = { ...rest, moved: keyed };
  const edges = [[], [move('spec.keyed', 'spec.moved')]];
  const [before, after] = [widgets([v1, false, v3], edges, { live }), widgets([v1, v2, v3], edges, { live })];
  const { keyed: moved, ...spec } = specOf(3, (index) => ({ n: 1, m: index, zone: `z${index}` }));

  test('fields that it lacks survive any walk over the versions', () => {
    forCases(20, (random) => {
      const stored = before.convert(widget('v3', { ...spec, moved }), 'v1');
      const walk = Array.from({ length: random.below(5) }, () => random.pick(['v1', 'v2', 'v3']));
      const end = walk.reduce((object, version) => after.convert(object, version), stored);
      expect(after.convert(end, 'v3')).toEqual(widget('v3', { ...spec, moved }));
    });
  });
});

test('a target version that has no schema is refused by name', () => {
  const { registry } = widgets([{ n: integer }, { n: integer }, false]);
  expect(() => registry.convert(widget('v2', { n: 1 }), 'v3')).toThrow(/no schema for v3.*\[no-route\]/);
  expect(registry.convert(widget('v3', { n: 1 }), 'v1').object).toEqual(widget('v1', { n: 1 }));
});
