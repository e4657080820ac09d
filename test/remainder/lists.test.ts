import { at, entries, identify, move } from 'crdshift';
import { describe, expect, test } from 'vitest';
import { SCALE, SEED } from '../support/property.js';
import { Random } from '../support/random.js';
import { flag, integer, listMap, listOf, mapOf, struct, text } from '../support/schemas.js';
import { edited, forCases, widget, widgets } from './support.js';

const specsOf = (fields: Record<string, object>) => [
  { list: listOf(struct(fields)) },
  { list: listOf(struct({ ...fields, tag: integer })) },
];
const tagged = (items: object[]) => widget('v2', { list: items.map((item, tag) => ({ ...item, tag })) });

describe('an item keeps its hidden fields', () => {
  const many = Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`f${index}`, 'same']));
  const fields = {
    type: text,
    key: text,
    host: text,
    port: integer,
    live: flag,
    ...Object.fromEntries(Object.keys(many).map((name) => [name, text])),
  };
  const { convert } = widgets(specsOf(fields));
  const swap =
    (field: string) =>
    ([a, b]: any[]) =>
      ([a[field], b[field]] = [b[field], a[field]]);

  test.each<[string, object[], (list: any[]) => unknown]>([
    ['if its type changes', [{ type: 'HTTP', host: 'a' }], ([item]) => (item.type = 'HTTPS')],
    ['if its key changes', [{ key: 'zone', host: 'a' }], ([item]) => (item.key = 'region')],
    [
      'if it trades types with another',
      [
        { type: 'primary', host: 'a' },
        { type: 'standby', host: 'b' },
      ],
      swap('type'),
    ],
    [
      'if it trades most of its values with another',
      [
        { host: 'blue', port: 1, live: true },
        { host: 'green', port: 0, live: false },
      ],
      (list) => [swap('port')(list), swap('live')(list)],
    ],
    ['if a copy of it is added', [{ host: 'a' }, { host: 'a' }], (list) => list.push({ host: 'a' })],
    ['if it takes the value of another', [{ host: 'a' }, { host: 'b' }], ([item]) => (item.host = 'b')],
    [
      'if it moves and is edited, and only one of its many leaves tells it apart',
      ['a', 'b', 'c', 'd'].map((host) => ({ ...many, host })),
      (list) => list.reverse().forEach((item) => (item.f0 = 'edited')),
    ],
  ])('%s', (_name, items, change) => {
    const edit = ({ list }: any) => change(list);
    expect(convert(edited(convert(tagged(items), 'v1'), edit), 'v2').spec).toEqual(edited(tagged(items), edit).spec);
  });

  test('however many of its leaves are edited in place, also if items are appended', () => {
    let serial = 0;
    forCases(200, (random) => {
      const newItem = () => ({ type: `t${serial++}`, host: `h${serial++}`, port: serial++ });
      const rich = tagged(Array.from({ length: 1 + random.below(6) }, newItem));
      const changes = rich.spec.list.map(() => Object.fromEntries(random.some(Object.entries(newItem()))));
      const appended = Array.from({ length: random.pick([0, 0, 2]) }, newItem);
      const edit = (spec: any) =>
        (spec.list = [...spec.list.map((item: any, index: number) => ({ ...item, ...changes[index] })), ...appended]);
      expect(convert(edited(convert(rich, 'v1'), edit), 'v2').spec).toEqual(edited(rich, edit).spec);
    });
  });
});

test.each([
  ['name', { name: 'a' }],
  ['id', { id: 'a' }],
  ['type', { type: 'a', status: 'True' }],
])('an item with a new %s is a new item: %j', (key, item) => {
  const { convert } = widgets(specsOf({ name: text, id: text, type: text, status: text }));
  const poor = edited(convert(tagged([item]), 'v1'), ({ list }) => (list[0][key] = 'b'));
  expect(convert(poor, 'v2').spec.list).toEqual([{ ...item, [key]: 'b' }]);
});

describe('identify', () => {
  const v1 = { old: listOf(struct({ server: text, ref: struct({ port: integer }), n: integer })) };
  const item = { host: text, ref: struct({ port: integer }), n: integer };
  const [v2, v3] = [{ list: listOf(struct(item)) }, { list: listOf(struct({ ...item, tag: integer })) }];
  const moved = move('spec.old', 'spec.list', at('[]', move('server', 'host')));

  test.each([
    ['on the edge that hides the field', [[moved], [identify('spec.list', 'host', 'ref.port')]]],
    ['on another edge, in its old names', [[identify('spec.old', 'server', 'ref.port'), moved], []]],
  ])('%s: hidden fields follow the named fields through any edit, and no further', (_name, edges) => {
    const { convert } = widgets([v1, v2, v3], edges);
    const all = ['a', 'b', 'c'].flatMap((host) => [1, 2].map((port) => ({ host, ref: { port } })));
    forCases(100, (random) => {
      const before = random.shuffle(random.some(all));
      const after = random.shuffle(random.some(all));
      const poor = convert(widget('v3', { list: before.map((each, tag) => ({ ...each, n: tag, tag })) }), 'v1');
      const old = after.map(({ host, ref }, n) => ({ server: host, ref, n }));
      const { list } = convert({ ...poor, spec: { old } }, 'v3').spec;
      expect(list.map((each: any) => each.tag ?? -1)).toEqual(after.map((each) => before.indexOf(each)));
    });
  });
});

describe('items that only the other version names are known by those names', () => {
  const asItems = (key: string) => (items: any[]) => items.map(({ zone, n }) => ({ [key]: zone, n }));
  test.each([
    [
      'a name that moves',
      listOf(struct({ name: text, n: integer })),
      [move('spec.list[].name', 'spec.list[].zone')],
      asItems('name'),
    ],
    ['the keys of a list-map', listMap('zone', { n: integer }), [], asItems('zone')],
    [
      'the keys of a map',
      mapOf(struct({ n: integer })),
      [at('spec.list', entries('zone'))],
      (items: any[]) => Object.fromEntries(items.map(({ zone, n }) => [zone, { n }])),
    ],
  ])('%s', (_name, list, steps, spell) => {
    const { convert } = widgets([{ list }, specsOf({ zone: text, n: integer })[1]!], [steps]);
    forCases(40, (random) => {
      const [before, after] = [0, 1].map(() => random.some(['a', 'b', 'c', 'd']).map((zone, n) => ({ zone, n })));
      const { spec } = convert({ ...convert(tagged(before!), 'v1'), spec: { list: spell(after!) } }, 'v2');
      const expected = after!.map(({ zone }) => before!.findIndex((item) => item.zone === zone));
      expect(spec.list.map((item: any) => item.tag ?? -1)).toEqual(expected);
    });
  });
});

test('identify also holds for entries that were saved before it was written', () => {
  const specs = specsOf({ host: text, n: integer });
  const rich = tagged([
    { host: 'a', n: 1 },
    { host: 'b', n: 2 },
  ]);
  const edit = ({ list }: any) => list.reverse().forEach((item: any, index: number) => (item.n = index + 1));
  const { convert } = widgets(specs, [[identify('spec.list', 'host')]]);
  expect(convert(edited(widgets(specs).convert(rich, 'v1'), edit), 'v2').spec).toEqual(edited(rich, edit).spec);
});

test('an unnamed item is known by what its own lists hold', () => {
  const { convert } = widgets(specsOf({ backends: listMap('name', {}) }));
  const rich = tagged(
    [
      ['a', 'b'],
      ['c', 'd'],
    ].map((names) => ({ backends: names.map((name) => ({ name })) })),
  );
  const edit = ({ list }: any) => [list.shift(), list[0].backends.unshift({ name: 'new' })];
  expect(convert(edited(convert(rich, 'v1'), edit), 'v2').spec).toEqual(edited(rich, edit).spec);
});

type Sort = 'named' | 'distinct' | 'alike';

/**
 * Edits an atomic list through the version that cannot see its items' tags, and tells what became of the tags of the
 * items that stayed, in percent. A new unnamed item may take over the tag of a deleted one: that counts as an edit.
 */
function measure(sort: Sort, edits: number) {
  const { convert } = widgets(specsOf({ name: text, a: text, b: text, c: text }));
  const random = new Random(SEED);
  let serial = 0;
  const value = () => (sort === 'distinct' ? `v${serial++}` : random.pick(['x', 'y', 'z']));
  const newItem = () => ({ ...(sort === 'named' && { name: `n${serial++}` }), a: value(), b: value(), c: value() });
  const tally = { items: 0, lost: 0, wrong: 0, twin: 0 };

  while (tally.items < 3000 * SCALE) {
    const original = Array.from({ length: 1 + random.below(6) }, newItem);
    let list: { item: object; tag?: number }[] = original.map((item, tag) => ({ item, tag }));
    const poor = convert(tagged(original), 'v1');
    for (let count = 0; count < edits; count++) {
      const [at, to] = [random.below(list.length), random.below(list.length + 1)];
      const change = { [random.pick(['a', 'b', 'c'])]: value() };
      list = random.pick([
        () => list.toSpliced(to, 0, { item: newItem() }),
        () => list.toSpliced(at, 1),
        () => list.toSpliced(at, 1).toSpliced(to, 0, ...list.slice(at, at + 1)),
        () => list.map((each, index) => (index === at ? { ...each, item: { ...each.item, ...change } } : each)),
      ])();
    }

    const { spec } = convert({ ...poor, spec: { list: list.map(({ item }) => item) } }, 'v2');
    for (const [index, { tag, ...shown }] of spec.list.entries()) {
      expect(shown).toEqual(list[index]!.item);
      if (list[index]!.tag !== undefined) tally.items++;
      const isReplacement =
        sort !== 'named' && list[index]!.tag === undefined && !list.some((each) => each.tag === tag);
      if (tag === list[index]!.tag || isReplacement) continue;
      if (tag === undefined) tally.lost++;
      else tally[JSON.stringify(shown) === JSON.stringify(original[tag]) ? 'twin' : 'wrong']++;
    }
  }
  return [tally.lost, tally.wrong, tally.twin].map((count) => Math.round((count / tally.items) * 1000) / 10);
}

// The shares are: dropped, on the wrong item, on an item that looks identical. docs/remainder.md has them.
test.each([
  ['named', 1],
  ['named', 3],
  ['distinct', 1],
  ['distinct', 3],
] as const)('hidden fields of %s items all follow their item through %i edits at once', (sort, edits) => {
  expect(measure(sort, edits)).toEqual([0, 0, 0]);
});

// The bounds leave room for the sample's noise.
test.each([
  ['alike', 1, [0.6, 0, 1.8]],
  ['alike', 3, [3.6, 2.4, 5.2]],
] as const)('hidden fields of %s items mostly follow their item through %i edits at once', (sort, edits, bounds) => {
  const shares = measure(sort, edits);
  if (SCALE > 1) console.log(sort, edits, shares);
  expect(shares.map((share, index) => Math.max(share, bounds[index]!))).toEqual(bounds);
});
