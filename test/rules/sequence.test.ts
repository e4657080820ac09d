import { added, at, duration, fill, move, removed, wrap } from 'crdshift';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileSteps } from '../../src/rules/compile.js';
import { ANY } from '../../src/schema/shape.js';

const key = fc.constantFrom('a', 'b', 'c', 'd');
const rest = fc.array(key, { minLength: 1, maxLength: 2 }).map((keys) => keys.join('.'));
const start = fc.constantFrom('spec', 'spec', 'spec', 'spec.a', 'spec.list[]');
const step = fc.oneof(
  {
    weight: 4,
    arbitrary: fc
      .tuple(start, rest, rest)
      .filter(([, from, to]) => !from.startsWith(to) && !to.startsWith(from))
      .map(([parent, from, to]) => move(`${parent}.${from}`, `${parent}.${to}`)),
  },
  fc
    .tuple(
      start,
      rest,
      fc.constantFrom<any>(
        removed,
        added,
        (path) => fill(path, 1),
        (path) => at(path, wrap('a')),
      ),
    )
    .map(([parent, path, rule]) => rule(`${parent}.${path}`)),
  rest.map((path) => at(`spec.${path}`, duration('s'))),
);
const leaf = fc.constantFrom(1, '5m', null);
const members = fc.dictionary(key, fc.oneof(leaf, fc.dictionary(key, leaf)), { noNullPrototype: true });
const spec = fc.tuple(members, fc.array(members, { maxLength: 2 })).map(([own, list]) => ({ ...own, list }));

test('steps that share a descent or a copy give what they give one by one, and leave their input alone', () => {
  const context: any = { metadata: {}, shape: ANY };
  const property = fc.property(fc.array(step, { minLength: 8, maxLength: 30 }), spec, (steps: any[], spec) => {
    const object = { spec };
    const before = JSON.stringify(object);
    for (const direction of ['forward', 'backward'] as const) {
      const alone = steps.map((each) => compileSteps([each])[direction].run);
      const inOrder = direction === 'forward' ? alone : alone.toReversed();
      const expected = inOrder.reduce((value: any, run) => run(value, context), object);
      expect(JSON.stringify(compileSteps(steps)[direction].run(object, context))).toBe(JSON.stringify(expected));
    }
    expect(JSON.stringify(object)).toBe(before);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
