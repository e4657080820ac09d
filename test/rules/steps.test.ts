import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { compileSteps } from '../../src/rules/compile.js';
import { added, at, duration, entries, fill, jsonText, mapValues, move, oneWay } from '../../src/rules/index.js';
import { obsolete, reverse, split, tolerate, when, wrap, yamlText } from '../../src/rules/index.js';
import { formatPath } from '../../src/json/path.js';
import { parseYamlDocuments } from '../../src/yaml/text.js';
import { runs } from '../support/property.js';
import { run, thrownBy } from './support.js';

const same = (value) => value;
const forwardOnly = (forward) => run(at('a', oneWay({ forward }))).forward;

describe('rules', () => {
  test.each([0, '', false, [], {}, null])('move carries %j', (value) => {
    expect(run(move('a', 'b.c')).forward({ a: value })).toEqual({ b: { c: value } });
  });

  test.each([{}, { a: null }, { a: 'text' }, { a: [1] }, { a: { b: 1 }, c: 'in the way' }, { a: { b: 1 }, c: null }])(
    'move gives back %j itself',
    (object) => expect(run(move('a.b', 'c.d')).forward(object)).toBe(object),
  );

  test('move keeps a parent that the two paths share, and one that was empty before', () => {
    const { forward } = run(move('a.b.c', 'a.d', oneWay({ forward: () => undefined })));
    expect(forward({ a: { b: { c: 1 } } })).toEqual({ a: {} });
    expect(forward({ a: { b: {} } })).toEqual({ a: { b: {} } });
  });

  test('list items that a rule does not change stay shared', () => {
    const items = [{ b: 1 }, { other: {} }];
    expect(run(move('a[].b', 'a[].c')).forward({ a: items }).a[1]).toBe(items[1]);
  });

  test('entries takes a map of scalars once they are wrapped, and drops items with no key of their own', () => {
    const { forward, backward } = run(at('a', at('*', wrap('value')), entries('name')));
    expect(forward({ a: { b: 1 } })).toEqual({ a: [{ name: 'b', value: 1 }] });
    expect(backward({ a: [{ name: 'b', value: 1 }, { name: 'b', value: 2 }, { value: 3 }] })).toEqual({ a: { b: 1 } });
  });

  test('empty YAML text is no value, unless something stands in for it', () => {
    expect(run(at('a', yamlText())).forward({ a: '# nothing\n' })).toEqual({});
    const { forward } = run(at('a[]', yamlText({ otherwise: { b: 1 } })));
    expect(forward({ a: ['', 'word', '[1]', 'c: 2'] }).a).toEqual([{ b: 1 }, { b: 1 }, { b: 1 }, { c: 2 }]);
  });
});

describe('duration', () => {
  const { forward, backward } = run(at('a', duration('ms')));

  test.each([
    ['0', 0, '0s'],
    ['-0', 0, '0s'],
    ['+5m', 300_000, '5m0s'],
    ['.5s', 500, '500ms'],
    ['1.s', 1000, '1s'],
    ['1.5h', 5_400_000, '1h30m0s'],
    ['1s1m1h', 3_661_000, '1h1m1s'],
    ['-1.9999ms', -1, '-1ms'],
    ['1000us1000\u00b5s1000\u03bcs1000000ns', 4, '4ms'],
    ['9223372036854775807ns', 9_223_372_036_854, '2562047h47m16.854s'],
  ])('%s is %d ms, spelt %s', (text, count, spelt) => {
    expect([forward({ a: text }).a, backward({ a: count }).a]).toEqual([count, spelt]);
  });

  test.each(['', '5', '-', 's', '.s', '1d', '1 s', '1S', '1e3s', '1s-1s', '9223372036854775808ns'])(
    'refuses %j',
    (a) => {
      expect(() => forward({ a })).toThrow('expected a Go duration');
    },
  );

  test('refuses a count that no duration holds', () => {
    expect(() => backward({ a: 2n ** 62n })).toThrow('at most 292 years');
  });
});

test.each([duration('s'), jsonText(), yamlText(), split(' ', { fields: ['b'] })])(
  '$rule refuses with the field and the step, and without the text',
  (step) => {
    const { forward } = run(added('z'), at('spec.items[]', move('a', 'b', step)));
    const refusal = thrownBy(() => forward({ spec: { items: [{}, { a: '{hunter2: [' }] } }));
    expect(refusal).toMatchObject({ path: ['spec', 'items', 1, 'a'], step: `step 2.1.1 (${step.rule})` });
    expect([refusal.message, refusal.cause]).toEqual([expect.not.stringContaining('hunter2'), undefined]);
  },
);

describe('pairs', () => {
  test('run in order going forward, and in reverse going backward', () => {
    const adding = (letter) => ({ forward: (text) => text + letter, backward: (text) => text + letter });
    const { forward, backward } = run(at('a', adding('1'), adding('2')));
    expect([forward({ a: '' }).a, backward({ a: '' }).a]).toEqual(['12', '21']);
  });

  test('get the metadata, never get null, and delete with undefined', () => {
    const { forward } = run(at('a[]', oneWay({ forward: (item, { metadata }) => (item ? metadata.name : undefined) })));
    expect(forward({ a: [1, null, 0] }, { name: 'x' })).toEqual({ a: ['x', null] });
  });

  test('may leave undefined in what they return', () => {
    expect(forwardOnly(() => ({ b: undefined, c: [undefined, 1n] }))({ a: 1 })).toStrictEqual({ a: { c: [1] } });
  });

  const circular: any = {};
  circular.self = circular;
  test.each<[(value: any) => unknown, string]>([
    [(value) => (value.b.c = 2), 'the step changed its input'],
    [(value) => value.list.push(1), 'the step changed its input'],
    [(value) => delete value.b, 'the step changed its input'],
    [() => Promise.reject(new Error('later')), 'steps must be synchronous'],
    [() => ({ b: new Map() }), 'a Map is not JSON'],
    [() => NaN, 'NaN is not JSON'],
    [() => circular, 'circular'],
  ])('case %# fails by name: $1', (forward, text) => {
    const object = { a: { b: { c: 1 }, list: [] } };
    expect(thrownBy(() => forwardOnly(forward)(object))).toMatchObject({
      message: expect.stringContaining(text),
      step: 'step 1.1.1 (forward)',
    });
    expect(object).toEqual({ a: { b: { c: 1 }, list: [] } });
  });
});

describe('what an edge tells about itself', () => {
  const steps = [
    at('spec', move('items', 'list', at('[]', move('a', 'b'))), reverse(fill('c', 1)), tolerate('d')),
    added('status.e', 'status.f'),
    oneWay(move('spec.g', 'spec.h', mapValues({ i: 'j' }))),
    reverse(added('status.k')),
    { forward: same, backward: same },
  ];

  test('its rules, flat and with whole paths', () => {
    const rows = compileSteps(steps).rules.map(({ step, from, to, directions }) =>
      [step, from && formatPath(from), to && formatPath(to), directions].join(' | '),
    );
    expect(rows).toEqual([
      'step 1.1 (move) | spec.items | spec.list | forward,backward',
      'step 1.1.1.1 (move) | spec.items[].a | spec.list[].b | forward,backward',
      'step 1.2.1 (fill) | spec.c | spec.c | backward',
      'step 1.3 (tolerate) | spec.d | spec.d | ',
      'step 2 (added) |  | status.e | backward',
      'step 2 (added) |  | status.f | backward',
      'step 3.1 (move) | spec.g | spec.h | forward',
      'step 3.1.1 (mapValues) | spec.g | spec.h | forward',
      'step 4.1 (added) | status.k |  | forward',
      'step 5 |  |  | forward,backward',
    ]);
  });

  test('which rules changed something', () => {
    const fired: unknown[] = [];
    const { forward, backward, rules } = compileSteps(steps, (rule) => fired.push(rule));
    forward.run({ spec: { items: [{}], g: 'unlisted' } }, { metadata: {} });
    expect(fired.splice(0)).toEqual([rules[0], rules[6], rules[9]]);
    backward.run({ spec: {}, status: { f: 1 } }, { metadata: {} });
    expect(fired).toEqual([rules[9], rules[5], rules[2]]);
  });

  test('which fields are obsolete, where only the object can tell for a condition or an item', () => {
    const steps = [obsolete('a', 'rows[id=x]'), when('self.c == 1', obsolete('b')), reverse(obsolete('d'))];
    const { forward, backward } = compileSteps(steps);
    const fields = [['a', 'inner'], ['b'], ['d'], ['rows', 0], ['rows', 1]];
    const source = { b: 1, c: 1, rows: [{ id: 'y' }, { id: 'x' }] };
    expect(fields.filter((field) => forward.isObsolete(field))).toEqual([['a', 'inner']]);
    expect(fields.filter((field) => forward.isObsolete(field, source))).toEqual([['a', 'inner'], ['b'], ['rows', 1]]);
    expect(forward.isObsolete(['b'], { ...source, c: 2 })).toBe(false);
    expect(fields.filter((field) => backward.isObsolete(field))).toEqual([['d']]);
  });

  test('which fields it tolerates: the very path, as each version spells it', () => {
    const { forward, backward } = compileSteps([move('a', 'b', tolerate('c'))]);
    const fields = [['a', 'c'], ['b', 'c'], ['b', 'c', 'd'], ['b']];
    expect(fields.filter((field) => forward.tolerates({ path: field } as any))).toEqual([['b', 'c']]);
    expect(fields.filter((field) => backward.tolerates({ path: field } as any))).toEqual([['a', 'c']]);
  });
});

describe('aliases in YAML text', () => {
  /** Each level repeats the one before it ten times. */
  const nested = (leaf: string, levels: number) =>
    Array.from(
      { length: levels },
      (_, level) => `a${level + 1}: &a${level + 1} [${Array(10).fill(`*a${level}`).join()}]\n`,
    ).reduce((text, line) => text + line, `a0: &a0 ${leaf}\n`);
  const { forward } = run(at('texts[]', yamlText({ otherwise: {} })));

  test('never add more than a MiB to one object, however many texts it has', () => {
    const text = fc.record({ length: fc.integer({ min: 1, max: 3000 }), levels: fc.nat(9), inKey: fc.boolean() });
    fc.assert(
      fc.property(fc.array(text, { maxLength: 12 }), (plans) => {
        const leafOf = ({ length, inKey }) => (inKey ? `{ ? ${'x'.repeat(length)} : 1 }` : 'x'.repeat(length));
        const object = { texts: plans.map((plan) => nested(leafOf(plan), plan.levels)) };
        expect(JSON.stringify(forward(object)).length).toBeLessThan(2 ** 20 + 2 * JSON.stringify(object).length);
      }),
      runs(60),
    );
  });

  test('expand below that, and are refused by name above it', () => {
    expect(forward({ texts: [nested('x', 3)] }).texts[0].a3.flat(2)).toHaveLength(1000);
    expect(() => run(at('text', yamlText())).forward({ text: nested('x'.repeat(300), 4) })).toThrow(
      'expand to over 1 MiB',
    );
  });

  test('in a file are bounded over all its documents together', () => {
    const document = nested('x'.repeat(500), 4);
    expect(parseYamlDocuments(`${document}---\n`.repeat(2))).toHaveLength(2);
    expect(() => parseYamlDocuments(`${document}---\n`.repeat(4))).toThrow('its aliases expand to over 16 MiB');
  });
});

describe('a move with an item path', () => {
  const { forward, backward } = run(move('params[name=image].value', 'image'));
  const item = { name: 'image', value: 'a' };
  const other = { name: 'other', value: 'b' };

  test('removes the item once only its name is left, and then an empty list', () => {
    expect(forward({ params: [item] })).toEqual({ image: 'a' });
    expect(forward({ params: [item, other] })).toEqual({ image: 'a', params: [other] });
    expect(forward({ params: [{ ...item, note: 1 }] })).toEqual({ image: 'a', params: [{ name: 'image', note: 1 }] });
  });

  test('takes the first match', () => {
    expect(forward({ params: [item, { ...item, value: 'c' }] })).toEqual({
      image: 'a',
      params: [{ ...item, value: 'c' }],
    });
  });

  test('appends the item if there is none, and gives way to a value that is there', () => {
    expect(backward({ image: 'a' })).toEqual({ params: [item] });
    expect(backward({ image: 'a', params: [other] })).toEqual({ params: [other, item] });
    expect(backward({ image: 'a', params: [{ name: 'image' }, other] })).toEqual({ params: [item, other] });
    expect(backward({ image: 'c', params: [item] })).toEqual({ params: [item] });
    expect(backward({ image: 'a', params: 'no list' })).toEqual({ image: 'a', params: 'no list' });
  });

  test('names the item in a refusal', () => {
    const timed = run(move('params[name=image].value', 'image', duration('s')));
    expect(thrownBy(() => timed.forward({ params: [other, item] })).path).toEqual(['params', 1, 'value']);
  });
});
