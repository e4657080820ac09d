// The decision alone, as a function of the write. test/cluster/guard has it judged by a real apiserver.
import { at, defineConversion, duration, identify, move, obsolete, reverse, type Step } from 'crdshift';
import { describe, expect, test } from 'vitest';
import { CompiledConversion } from '../../src/convert/compiled.js';
import { Registry } from '../../src/convert/registry.js';
import { GuardedKind } from '../../src/guard/kind.js';
import { mutate } from '../../src/guard/mutate.js';
import { validate } from '../../src/guard/validate.js';
import { entriesOf, forCases, widget, withEntries } from '../remainder/support.js';
import { crdOf, integer, listMap, listOf, mapOf, struct, text } from '../support/schemas.js';
import { guardOf } from './support.js';

/** Widgets whose versions, v1 onwards, have these fields in their spec. v1 is stored. */
function guarded(specs: Record<string, object>[], ...steps: Step[]) {
  const crd = crdOf(
    'Widget',
    Object.fromEntries(specs.map((fields, index) => [`v${index + 1}`, { spec: struct(fields) }])),
  );
  let conversion = defineConversion({ crd }).between('v1', 'v2', ...steps);
  if (specs.length > 2) conversion = conversion.between('v2', 'v3');
  return guardOf(conversion, crd);
}

describe('a value that was saved before its field was backported', () => {
  const PLACES: Record<string, [schema: (fields) => any, wrap: (value) => any]> = {
    'the spec': [(fields) => fields, (value) => value],
    'a list-map': [(fields) => ({ all: listMap('name', fields) }), (value) => ({ all: [{ name: 'a', ...value }] })],
    'a map': [(fields) => ({ all: mapOf(struct(fields)) }), (value) => ({ all: { a: value } })],
    'an atomic list': [(fields) => ({ all: listOf(struct(fields)) }), (value) => ({ all: [value] })],
  };

  test.each(Object.entries(PLACES))(
    'in %s goes once a write changes that field, and only then',
    (_name, [schema, wrap]) => {
      const rich = schema({ n: integer, tier: text, zone: text, hidden: text });
      const saved = guarded([schema({ n: integer }), rich]).convert(
        widget('v2', wrap({ n: 0, tier: 'old', zone: 'old', hidden: 'h' })),
        'v1',
      );
      const { convert, edit } = guarded([schema({ n: integer, tier: text, zone: text }), rich]);
      forCases(20, (random) => {
        let object = saved;
        const shown: any = { n: 0 };
        const expected: any = { n: 0, tier: 'old', zone: 'old', hidden: 'h' };
        for (let count = 1; count <= 5; count++) {
          const field = random.pick(['n', 'tier', 'tier', 'zone']);
          const value = field === 'n' ? count : random.pick(['old', 'new', undefined]);
          if (value !== shown[field]) expected[field] = shown[field] = value;
          object = edit(object, JSON.parse(JSON.stringify(wrap(shown))));
          expect(convert(object, 'v2').spec).toEqual(wrap(expected));
          expect(Object.keys(entriesOf(object)).join()).not.toContain('overruled');
        }
      });
    },
  );

  test('stays with its item when another item takes its place', () => {
    const schema = (more) => ({ all: listOf(struct({ name: text, ...more })) });
    const all = [{ name: 'a', tier: 'old' }];
    const saved = guarded([schema({}), schema({ tier: text })]).convert(widget('v2', { all }), 'v1');
    const { convert, edit } = guarded([schema({ tier: text }), schema({ tier: text })]);
    const object = edit(saved, { all: [{ name: 'b', tier: 'new' }, { name: 'a' }] }, { all: [{ name: 'a' }] });
    expect(convert(object, 'v2').spec).toEqual({ all });
  });

  test('goes with a backported struct that a write creates and deletes', () => {
    const tls = struct({ mode: text, ca: text });
    const saved = guarded([{ n: integer }, { n: integer, tls }]).convert(widget('v2', { tls: { ca: 'old' } }), 'v1');
    const { convert, edit } = guarded([
      { n: integer, tls },
      { n: integer, tls },
    ]);
    const created = edit(saved, { tls: { mode: 'new' } });
    expect(convert(created, 'v2').spec).toEqual({ tls: { mode: 'new', ca: 'old' } });
    expect(convert(edit(created, {}), 'v2').spec).toEqual({});
  });

  test('does not go without a word', () => {
    const saved = guarded([{ n: integer }, { tier: text }]).convert(widget('v2', { tier: 'old' }), 'v1');
    const { kind } = guarded([{ tier: text }, { tier: text }]);
    const write = {
      oldObject: saved,
      object: { ...saved, spec: { tier: 'new' } },
      isStatus: false,
      fieldManager: undefined,
    };
    expect(mutate(kind, write).warnings).toEqual([expect.stringMatching(/dropped saved values.*spec.tier of v2/)]);
  });

  test('comes back if a write drops it', () => {
    const saved = guarded([{ n: integer }, { n: integer, tier: text }]).convert(widget('v2', { tier: 'old' }), 'v1');
    const { convert, write } = guarded([
      { n: integer, tier: text },
      { n: integer, tier: text },
    ]);
    expect(convert(write(saved, widget('v1', { n: 1 })), 'v2').spec).toEqual({ n: 1, tier: 'old' });
  });

  test('once overruled, outlasts a replace, and goes when its annotation is emptied', () => {
    const saved = guarded([{ n: integer }, { n: integer, tier: text }]).convert(widget('v2', { tier: 'old' }), 'v1');
    const { convert, write } = guarded([
      { n: integer, tier: text },
      { n: integer, tier: text },
    ]);
    const overruled = convert({ ...saved, spec: { tier: 'new' } }, 'v2');
    const [key] = Object.keys(entriesOf(overruled));
    expect(key).toContain('overruled');
    expect(entriesOf(write(overruled, widget('v2', { tier: 'new', n: 1 })))).toEqual(entriesOf(overruled));
    const emptied = write(overruled, withEntries(overruled, { [key!]: '' }));
    expect(entriesOf(write(emptied, withEntries(emptied, {})))).toEqual({});
  });
});

describe('an item of an atomic list that may have been edited or replaced', () => {
  const shown = { name: text, host: text, wait: integer };
  const lists = (hidden: object, ...steps: Step[]) =>
    guarded([{ all: listOf(struct(shown)) }, { all: listOf(struct({ ...shown, ...hidden })) }], ...steps);
  /** Replaces two items by one that is like neither. */
  const attempt = ({ convert, edit }: ReturnType<typeof guarded>, first: object, next: object[] = [{ host: 'x' }]) =>
    edit(convert(widget('v2', { all: [{ host: 'a', ...first }, { host: 'b' }] }), 'v1'), { all: next });

  test.each([
    ['a field', { extra: text }, { extra: 'e' }],
    ['a field that is not at its default', { extra: { ...text, default: 'd' } }, { extra: 'e' }],
    ['a struct', { extra: struct({ a: text }) }, { extra: { a: 'e' } }],
  ])('is refused if it holds %s', (_name, hidden, first) => {
    expect(() => attempt(lists(hidden), first)).toThrow(/^doubtful-item: .*would lose spec.all\[\].extra/);
  });

  test.each([
    ['it holds only a default', lists({ extra: { ...text, default: 'd' } }), { extra: 'd' }, undefined],
    [
      'it holds only a spelling',
      lists({ wait: text }, at('spec.all[].wait', { forward: (n: any) => `${n}s`, backward: (s: any) => parseInt(s) })),
      { wait: '05s' },
      undefined,
    ],
    ['its field is obsolete', lists({ extra: text }, reverse(obsolete('spec.all[].extra'))), { extra: 'e' }, undefined],
    ['it is plainly deleted', lists({ extra: text }), { extra: 'e' }, [{ host: 'b' }]],
    ['the new one has a new name', lists({ extra: text }), { extra: 'e' }, [{ name: 'new' }]],
    ['a rule names the items', lists({ extra: text }, identify('spec.all', 'host')), { extra: 'e' }, undefined],
  ])('passes if %s', (_name, api, first, next) => {
    expect(JSON.stringify(api.convert(attempt(api, first, next), 'v2').spec)).not.toMatch(/"e"|05s/);
  });
});

test('an export can be restored whose value passes through a version that forbids it', () => {
  const algorithm = (...values: string[]) => ({ n: integer, algorithm: { ...text, enum: values } });
  const { convert, write } = guarded([{ n: integer }, algorithm('a'), algorithm('a', 'b')]);
  const restore = (value: string) => write(undefined, convert(widget('v3', { algorithm: value }), 'v1'));
  expect(convert(restore('b'), 'v3').spec).toEqual({ algorithm: 'b' });
  expect(() => restore('c')).toThrow(
    /^forged-entry: .*spec.algorithm in v2.*; create the object without those annotations/,
  );
});

test('a version that this replica has no route to is skipped, with a warning', () => {
  const crd = crdOf(
    'Widget',
    Object.fromEntries(['v1', 'v2', 'v3'].map((name) => [name, { spec: struct({ a: text }) }])),
  );
  const compiled = new CompiledConversion(defineConversion({ crd }).between('v1', 'v2'), crd);
  const kind = new GuardedKind(compiled, (object, version) => new Registry([compiled]).convert(object, version));
  const write = { object: widget('v1', {}), oldObject: undefined, isStatus: false, fieldManager: undefined };
  expect(validate(kind, write)).toEqual({ warnings: [expect.stringContaining('could not check this write in v3')] });
});

test('entries follow each edit through the stored version, so that they stay with their items', () => {
  const item = { timeout: text, a: text, b: text };
  const { convert, edit } = guarded(
    [{ all: listOf(struct(item)) }, { all: listOf(struct({ seconds: integer, a: text, b: text, hidden: text })) }],
    move('spec.all[].timeout', 'spec.all[].seconds', duration('s')),
  );
  const all = ['1', '2'].map((id) => ({ a: id, b: id, hidden: id }));
  const other = { a: '2', b: '2' };
  const edits = [
    [{ a: 'x', b: '1' }, other],
    [{ a: 'x', b: 'y' }, other],
    [{ a: 'new' }, other, { a: 'x', b: 'y' }],
  ];
  const object = edit(convert(widget('v2', { all }), 'v1'), ...edits.map((list) => ({ all: list })));
  expect(convert(object, 'v2').spec.all.map(({ hidden }) => hidden)).toEqual([undefined, '2', '1']);
});

test('the versions share one budget for CEL rules, so that a write is judged within the time-out', () => {
  const rule = '!self.all(a, self.all(b, a == b))';
  const ruled = { all: listOf(integer, { 'x-kubernetes-validations': [{ rule }] }) };
  const { kind } = guarded([{ all: listOf(integer) }, ruled, ruled]);
  const warningsFor = (length: number) => {
    const object = widget('v1', { all: Array.from({ length }, () => 1) });
    return validate(kind, { object, oldObject: undefined, isStatus: false, fieldManager: undefined }).warnings;
  };
  expect(warningsFor(100)).toHaveLength(2);
  expect(warningsFor(520)).toEqual([]);
});
