import { at, duration, entries, list, move, reverse, type Step } from 'crdshift';
import { describe, expect, test } from 'vitest';
import { fieldsOf } from '../../src/json/field.js';
import { flag, integer, listMap, listOf, mapOf, struct, text } from '../support/schemas.js';
import { edited, entriesOf, forCases, widget, widgets } from './support.js';

// Each item has three values that an edit through v1 can contradict, and one that none can.
const POOR = { host: text, seconds: integer, on: flag, detail: text };
const RICH = { hosts: listOf(text), timeout: text, on: flag, detail: text, weight: integer };
const ITEM_STEPS: Step[] = [
  move('host', 'hosts', list()),
  move('seconds', 'timeout', reverse(duration('s'))),
  { forward: (item) => item, backward: (item) => ({ ...item, detail: item.on ? item.detail : undefined }) },
];
const richItem = (index: number) => ({ hosts: ['a', 'b'], timeout: '5m', on: false, detail: 'd', weight: index });

/** An edit through v1, and what it means in v2. */
const EDITS: [(item: any) => unknown, (item: any) => unknown][] = [
  [(item) => delete item.host, (item) => delete item.hosts],
  [(item) => (item.host = 'c'), (item) => (item.hosts = ['c', 'b'])],
  [(item) => (item.seconds = 7), (item) => (item.timeout = '7s')],
  [(item) => (item.on = true), (item) => delete Object.assign(item, { on: true }).detail],
];

const named = (items: object[]) => items.map((item, index) => ({ name: `n${index}`, ...item }));
const inGroups = (items: object[]) =>
  named([0, 1].map((half) => ({ inner: named(items.filter((_, index) => index % 2 === half)) })));

interface Collection {
  schema: (fields: Record<string, object>) => object;
  path: string;
  make: (items: object[]) => object;
  itemsOf?: (value: any) => any[];
}

const COLLECTIONS: Record<string, Collection> = {
  'a list-map': { schema: (fields) => listMap('name', fields), path: 'spec.all[]', make: named },
  'an atomic list': { schema: (fields) => listOf(struct({ name: text, ...fields })), path: 'spec.all[]', make: named },
  'an unnamed atomic list': {
    schema: (fields) => listOf(struct({ label: text, ...fields })),
    path: 'spec.all[]',
    make: (items) => items.map((item, index) => ({ label: `l${index}`, ...item })),
  },
  'a map': {
    schema: (fields) => mapOf(struct(fields)),
    path: 'spec.all.*',
    make: (items) => Object.fromEntries(items.map((item, index) => [`k${index}`, item])),
  },
  'lists inside a list': {
    schema: (fields) => listMap('name', { inner: listMap('name', fields) }),
    path: 'spec.all[].inner[]',
    make: inGroups,
    itemsOf: (groups) => groups.flatMap((group: any) => group.inner),
  },
};

describe.each(Object.entries(COLLECTIONS))('%s', (_name, { schema, path, make, itemsOf = Object.values }) => {
  let valuesConverted = 0;
  const count = (spec: any) => ((valuesConverted += fieldsOf(spec).length), spec);
  const { convert } = widgets(
    [{ all: schema(POOR) }, { all: schema(RICH) }],
    [[at(path, ...ITEM_STEPS), at('spec', { forward: count, backward: count })]],
  );

  function editAndCheck(length: number, editOf: (index: number) => (typeof EDITS)[number] | undefined) {
    const rich = widget('v2', { all: make(Array.from({ length }, (_, index) => richItem(index))) });
    const edits = Array.from({ length }, (_, index) => editOf(index));
    const apply = (side: 0 | 1) => (spec: any) =>
      itemsOf(spec.all).forEach((item, index) => edits[index]?.[side](item));
    const poor = edited(convert(rich, 'v1'), apply(0));
    valuesConverted = 0;
    const result = convert(poor, 'v2');
    expect(result.spec).toEqual(edited(rich, apply(1)).spec);
    expect(entriesOf(result)).toEqual({});
    return valuesConverted;
  }

  test('each item loses just what its own edit contradicts', () => {
    forCases(12, (random) => {
      const share = random.pick([0.02, 0.2, 1]);
      editAndCheck(1 + random.below(120), () => (random.chance(share) ? random.pick(EDITS) : undefined));
    });
  });

  test('ten times the edited items give the steps about ten times the values', () => {
    const [few, many] = [50, 500].map((length) => editAndCheck(length, (index) => EDITS[index % EDITS.length]));
    expect(many! / few!).toBeLessThan(12);
  });
});

test('items that are hidden behind another item stay, while many others are edited', () => {
  const { convert } = widgets(
    [{ all: mapOf(struct({ host: text })) }, { all: listOf(struct({ key: text, hosts: listOf(text) })) }],
    [[at('spec.all.*', move('host', 'hosts', list())), at('spec.all', entries('key'))]],
  );
  const items = Array.from({ length: 200 }, (_, index) => ({ key: `k${1000 + index}`, hosts: ['a', 'b'] }));
  const repeated = items.slice(150, 160).map(({ key }) => ({ key, hosts: ['again'] }));
  const rich = widget('v2', { all: [...items, ...repeated] });
  const poor = edited(convert(rich, 'v1'), ({ all }) => items.slice(0, 50).forEach(({ key }) => delete all[key].host));
  const expected = edited(rich, ({ all }) => all.slice(0, 50).forEach((item: any) => delete item.hosts));
  expect(convert(poor, 'v2').spec).toEqual(expected.spec);
});

test('a deleted parent with thousands of hidden values stays deleted, and leaves no entry', () => {
  const hideNew = (map: any) => Object.fromEntries(Object.entries(map).filter(([key]) => key === 'old'));
  const { convert } = widgets(
    [{ parent: struct({ all: mapOf(integer) }) }, { parent: struct({ all: mapOf(integer) }) }],
    [[at('spec.parent.all', { forward: (map) => map, backward: hideNew })]],
  );
  const all = Object.fromEntries(Array.from({ length: 2000 }, (_, index) => [`k${index}`, index]));
  const result = convert(
    edited(convert(widget('v2', { parent: { all: { ...all, old: 1 } } }), 'v1'), (spec) => delete spec.parent),
    'v2',
  );
  expect([result.spec, entriesOf(result)]).toEqual([{}, {}]);
});

test('what the tries do not suffice for is carried on, and none of it is dropped', () => {
  // Only a whole list shows the conflict, so no slice does.
  const backward = (all: any[]) =>
    all.map((item) => (all.length > 500 && item.weight % 2 ? { ...item, on: true } : item));
  const specs = [{ all: listMap('name', { on: flag }) }, { all: listMap('name', { on: flag, weight: integer }) }];
  const before = widgets(specs);
  const after = widgets(specs, [[at('spec.all', { forward: (all) => all, backward })]]);
  const rich = widget('v2', { all: named(Array.from({ length: 600 }, (_, weight) => ({ on: false, weight }))) });
  const result = after.convert(before.convert(rich, 'v1'), 'v2');
  expect(Object.keys(entriesOf(result)).filter((key) => key.includes('.v2.carried.')).length).toBeGreaterThan(0);
  const { all } = before.convert(before.convert(result, 'v1'), 'v2').spec;
  const even = (items: any[]) => items.filter((_, index) => index % 2 === 0);
  expect(even(all)).toEqual(even(rich.spec.all));
});
