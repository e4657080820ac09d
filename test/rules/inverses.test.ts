import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import * as rules from '../../src/rules/index.js';
import { definitions } from '../../src/rules/definitions.js';
import { Refusal } from '../../src/refusal.js';
import { canonicalJson, parseJson } from '../../src/json/text.js';
import { run } from './support.js';

const { added, at, duration, entries, fill, jsonText, list, mapValues, move, oneWay } = rules;
const { removed, renameKeys, reverse, split, tolerate, wrap, yamlText } = rules;

const text = fc.oneof(fc.string({ unit: 'grapheme' }), fc.constantFrom('', 'yes', '0777', 'null', ' a', 'a\n', '1e3'));
const key = fc.oneof(fc.string(), fc.constantFrom('__proto__', 'constructor', '*', 'a.b/c'));
const mapOf = (value, keys: fc.Arbitrary<string> = key) =>
  fc.array(fc.tuple(keys, value), { maxLength: 4 }).map((pairs) => Object.fromEntries(pairs));
const scalar = fc.oneof(text, fc.boolean(), fc.integer(), fc.constant(0.5), fc.bigInt(2n ** 53n, 2n ** 63n - 1n));
const json = (keys = key) =>
  fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 4 }, scalar, fc.array(tie('held'), { maxLength: 3 }), mapOf(tie('held'), keys)),
    held: fc.option(tie('value')),
  })).value;
const value = json();
const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const except = (...taken) => key.filter((each) => !taken.includes(each));
const inA = (arbitrary) => some({ a: arbitrary, other: value });
const int64 = fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n);
const word = fc.stringMatching(/^[a-z0-9/]{1,4}$/);

/** For each rule: steps, and the values that each version must get back from the other. */
const cases: Record<string, [steps: rules.Step[], first: fc.Arbitrary<any>, second: fc.Arbitrary<any>][]> = {
  move: [
    [[move('a', 'b.c')], some({ a: value, b: fc.record({ d: value }) }), some({ b: fc.record({ c: value }) })],
    [[move('a[].b', 'a[].c', list())], inA(fc.array(some({ b: value }))), inA(fc.array(some({ c: fc.tuple(value) })))],
    [
      [move('a', 'b.a'), move('c.a', 'a')],
      some({ a: value, c: fc.record({ a: value }) }),
      some({ a: value, b: fc.record({ a: value }) }),
    ],
    [
      [move('a', 'b[id=x].c')],
      some({ a: value, b: fc.tuple(fc.record({ id: fc.constant('y'), c: value })) }),
      some({ b: fc.tuple(fc.record({ id: fc.constant('y') }), fc.record({ id: fc.constant('x'), c: value })) }),
    ],
    [[move('b[id=1]', 'a')], some({ b: value.map((c) => [{ id: 1, c }]) }), some({ a: some({ c: value }) })],
  ],
  at: [
    [
      [at(['a.*', 'b[]'], move('c', 'd'))],
      some({ a: mapOf(some({ c: value })), b: fc.array(some({ c: value })) }),
      some({ a: mapOf(some({ d: value })), b: fc.array(some({ d: value })) }),
    ],
  ],
  added: [[[added('a.b')], inA(mapOf(value, except('b'))), inA(mapOf(value, except('b')))]],
  removed: [[[removed('a.b')], inA(mapOf(value, except('b'))), inA(mapOf(value, except('b')))]],
  mapValues: [
    [
      [
        mapValues('a', [
          [true, false],
          [false, true],
          [0, 2n ** 53n],
          [2n ** 53n, 0],
        ]),
      ],
      inA(fc.oneof(value, fc.constantFrom(0, 2n ** 53n))),
      inA(value),
    ],
    [[mapValues('a', { b: 'c', c: '' })], inA(fc.constantFrom('b', 'c', 'toString')), inA(fc.constantFrom('c', ''))],
  ],
  renameKeys: [
    [
      [renameKeys('a', { '*': 'a.b/c', 'a.b/c': '__proto__' })],
      inA(mapOf(value, except('__proto__'))),
      inA(mapOf(value, except('*'))),
    ],
  ],
  fill: [[[fill('a.b', 1)], inA(fc.record({ b: value })), inA(fc.record({ b: value }))]],
  obsolete: [[[rules.obsolete('a.b')], inA(mapOf(value, except('b'))), inA(mapOf(value, except('b')))]],
  union: [
    [
      [rules.union('a.id', { B: 'b', C: 'c' })],
      inA(fc.oneof(some({ b: value }), some({ c: value }))),
      inA(fc.oneof(fc.record({ id: fc.constant('B'), b: value }), fc.record({ id: fc.constant('C'), c: value }))),
    ],
  ],
  cel: [
    [[at('a', rules.cel({ forward: '-1 - self', backward: '-1 - self' }))], inA(int64), inA(int64)],
    [
      [at('a', rules.cel({ forward: "{?'c': self.?b}", backward: "{?'b': self.?c}" }))],
      inA(some({ b: value })),
      inA(some({ c: value })),
    ],
  ],
  compute: [
    [
      [reverse(rules.compute('a', 'root.b[0]')), rules.compute('b', '[self.a]'), removed('a'), added('c')],
      some({ a: value }).map((object) => ('a' in object ? { ...object, b: [object.a] } : object)),
      some({ b: fc.tuple(value) }),
    ],
  ],
  when: [
    [
      [rules.when('self.c == 1', move('a', 'b'))],
      some({ a: value, c: fc.constantFrom(1, 2) }),
      some({ b: value, c: fc.constantFrom(1, 2) }),
    ],
  ],
  lenient: [[[at('a', rules.lenient(jsonText()))], inA(value.map(canonicalJson)), inA(value)]],
  identify: [[[rules.identify('a', 'b')], inA(value), inA(value)]],
  tolerate: [[[tolerate('a')], inA(value), inA(value)]],
  oneWay: [[[oneWay(move('a', 'b'))], some({ b: value }), some({ b: value })]],
  reverse: [[[reverse(move('a', 'b'), at('b', wrap('c')))], some({ b: fc.record({ c: value }) }), some({ a: value })]],
  wrap: [[[at('a', wrap('__proto__'))], inA(fc.option(value)), inA(value.map((each) => ({ ['__proto__']: each })))]],
  list: [[[at('a', list())], inA(fc.option(value)), inA(fc.tuple(value))]],
  entries: [
    [
      [at('a', entries('id'))],
      inA(mapOf(some({ b: value }))),
      inA(fc.uniqueArray(key).map((ids) => ids.sort().map((id) => ({ id, b: id.length })))),
    ],
  ],
  split: [
    [[at('a', split(', '))], inA(fc.array(text).map((parts) => parts.join(', '))), inA(fc.array(word))],
    [
      [at('a', split(' ', { fields: ['b', 'c'], blank: '*' }))],
      inA(fc.stringMatching(/^[*a5]{0,2} [*a5]{0,2}$/)),
      inA(some({ b: word, c: word })),
    ],
  ],
  duration: [
    [[at('a', duration('s'))], inA(fc.stringMatching(/^-?[1-9]h[1-5]?\dm[1-5]?\ds$/)), inA(fc.integer())],
    [
      [at('a', duration('ms'))],
      inA(fc.stringMatching(/^([1-9]\d{0,2}ms|[1-9]\.\d{0,2}[1-9]s)$/)),
      inA(fc.integer({ min: -9_223_372_036_854, max: 9_223_372_036_854 })),
    ],
  ],
  jsonText: [[[at('a', jsonText())], inA(value.map(canonicalJson)), inA(value)]],
  yamlText: [[[at('a', yamlText())], inA(fc.nat().map((port) => `port: ${port}\n`)), inA(value)]],
};

const options = { seed: 5, numRuns: 150 };
const copy = (each) => parseJson(canonicalJson(each));

test('every rule has a case', () => {
  expect(Object.keys(cases).sort()).toEqual(Object.keys(definitions).sort());
});

describe.each(Object.entries(cases))('%s', (_name, each) => {
  const property = (arbitrary, check) => fc.assert(fc.property(arbitrary.map(copy), check), options);
  const expectSame = (actual, expected) => {
    expect(canonicalJson(actual)).toBe(canonicalJson(expected));
  };

  test('backward undoes forward, and forward undoes backward', () => {
    for (const [steps, first, second] of each) {
      const { forward, backward } = run(...steps);
      property(first, (object) => expectSame(backward(forward(object)), object));
      property(second, (object) => expectSame(forward(backward(object)), object));
    }
  });

  test('on any value at all: leaves its input alone, shares the rest, mirrors its reverse, or refuses by name', () => {
    const anything = json(fc.constantFrom('a', 'b', 'c', 'id'));
    for (const [steps] of each) {
      const [straight, mirrored] = [run(...steps), run(reverse(...steps))];
      property(some({ a: anything, b: anything, c: anything, other: value }), (object) => {
        const before = copy(object);
        for (const [way, opposite] of [
          ['forward', 'backward'],
          ['backward', 'forward'],
        ]) {
          const result = attempt(() => straight[way](object));
          expectSame(object, before);
          expectSame(
            attempt(() => mirrored[opposite](object)),
            result,
          );
          if (result !== 'refused') expect(result.other).toBe(object.other);
        }
      });
    }
  });
});

function attempt(action) {
  try {
    return action();
  } catch (error) {
    if (error instanceof Refusal) return 'refused';
    throw error;
  }
}
