import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { explain } from '../../src/errors.js';
import { findPathMistakes, findStepMistakes } from '../../src/rules/compile.js';
import { at, cel, compute, lenient, move, oneWay, tolerate, union, when } from '../../src/rules/index.js';
import { shapeOf } from '../../src/schema/shape.js';
import { integer, listOf, mapOf, struct, text } from '../support/schemas.js';
import { fromRoot } from '../support/shared.js';
import { run, thrownBy } from './support.js';

const inA = (forward: string) => oneWay(at('a', cel({ forward })));
const evaluate = (source: string, self) => run(inA(source)).forward({ a: self }).a;

test.each<[string, unknown, unknown]>([
  ['self + 1', 2n ** 62n, 2n ** 62n + 1n],
  ['double(self) / 4.0', 1, 0.25],
  ["{?'b': self.?a, 'c': [?self.?x, ?self.?a, '[?'], ?'d': self[?'x']}", { a: 1 }, { b: 1, c: [1, '[?'] }],
  ["{'b': self.?x}", {}, {}],
  ['1 in [?self.?a]', { a: 1 }, true],
  ["self['a-b'] + self.namespace", { 'a-b': 'x', namespace: 'y' }, 'xy'],
  ['self.a', { a: { b: null } }, { b: null }],
  ['has(self.a)', { a: null }, false],
  ['self.a.b', {}, undefined],
  ['self[1]', [0], undefined],
  ['optional.none()', 1, undefined],
  ["duration(self) + duration('1h')", '90s', '1h1m30s'],
  ['timestamp(self)', 0, '1970-01-01T00:00:00Z'],
  ['bytes(self)', 'a', 'YQ=='],
  ['quantity(self).asInteger()', '1Ki', 1024],
])('%s', (source, self, result) => {
  expect(evaluate(source, self)).toEqual(result);
});

test.each([
  ['int(self)', 'not an int'],
  ["refuse('no such thing')", 'no such thing'],
  ['{1: self}', 'the keys of a map must be text'],
  ['1.0 / 0.0', 'no infinity'],
  ['lists.range(3000000)', 'too costly'],
])('%s refuses the object, by field and step and with no value', (source, cause) => {
  const { message, path, step } = thrownBy(() => evaluate(source, 'secret'));
  expect([message, path, step]).toEqual([expect.stringContaining(cause), ['a'], 'step 1.1.1 (cel)']);
  expect(message).not.toContain('secret');
});

test('root is the object as it stands at that step', () => {
  const { forward } = run(
    move('old', 'top'),
    at(
      'spec',
      move('a', 'b'),
      at('rows[]', move('x', 'y'), compute('z', '[root.top, root.spec.b, root.spec.rows[0].y]')),
    ),
  );
  expect(forward({ old: 1, spec: { a: 2, rows: [{ x: 3 }] } }).spec.rows).toEqual([{ y: 3, z: [1, 2, 3] }]);
  expect(run(oneWay(move('a.b', 'c', cel({ forward: 'root.a.b + self' })))).forward({ a: { b: 2 } })).toEqual({ c: 4 });
});

test('compute runs only where it is needed, and a condition must be a boolean', () => {
  const { forward } = run(compute('a.b', "refuse('no')"));
  expect([forward({}), forward({ a: { b: 0 } })]).toEqual([{}, { a: { b: 0 } }]);
  expect(() => run(when('self.a', move('a', 'b'))).forward({ a: 1 })).toThrow('must give true or false');
});

test('only a config with an expression loads the CEL parser', () => {
  const script = `
    import { createRequire } from 'node:module';
    import { compileSteps } from './dist/rules/compile.js';
    import { compute, move } from 'crdshift';
    const isLoaded = () => Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes('cel-js'));
    for (const step of [move('a', 'b'), compute('a', '1')]) console.log(compileSteps([step]) && isLoaded());`;
  const output = execFileSync(process.execPath, ['--input-type=module', '--eval', script], { cwd: fromRoot() });
  expect(String(output)).toBe('false\ntrue\n');
});

describe('at start-up', () => {
  const rows = listOf(struct({ name: { ...text, enum: ['image'] }, id: text, port: integer }));
  const rules = { 'x-kubernetes-validations': [{ rule: 'self.size > 0', message: 'size must be positive' }] };
  const first = shapeOf(struct({ spec: struct({ size: integer, rows, pools: mapOf(struct({ min: integer })) }) }));
  const second = shapeOf(struct({ spec: struct({ count: integer, type: { ...text, enum: ['Size'] } }, rules) }));
  const find = (step) => [...findStepMistakes([step]), ...findPathMistakes([step], first, second, ['v1', 'v2'])];
  const computing = (source) => at('spec', compute('count', source));

  test('a typo has its place and what was meant', () => {
    expect(find(computing('1 + self.sise')).map((mistake) => explain(mistake))).toEqual([
      'error[unknown-field]: neither v1 nor v2 has a field spec.sise\n' +
        '  in step 1.1 (compute), character 5 of `1 + self.sise`\n  help: did you mean spec.size?',
    ]);
  });

  test.each<[unknown, string]>([
    [computing('self.size +'), 'cannot parse it'],
    [computing('rot.spec.size'), 'did you mean root?'],
    [computing('self.rows.fitler(r, true)'), 'did you mean filter?'],
    [computing('size(self.rows, 1)'), 'wrong number of arguments'],
    [computing('refuse(self.rows[0].id)'), 'takes one fixed text'],
    [computing('self.rows.filter(r, r.nmae == "a")'), 'did you mean spec.rows[].name?'],
    [computing('self.rwos.filter(r, r.id == "a")[0].port'), 'did you mean spec.rows?'],
    [computing('self.pools.transformList(k, p, p.mni)'), 'did you mean spec.pools[].min?'],
    [computing('root.metadata.nmae'), 'did you mean metadata.name?'],
    [computing(true), 'put it in quotes'],
    [at('spec', cel({ forward: 'self' } as any)), 'has no backward expression'],
    [at('spec', cel({ forward: 'self', backwards: 'self' } as any)), 'did you mean backward?'],
    [cel({ forward: 'self', backward: 'self' }), 'put it inside at or move'],
    [lenient(), 'put it inside at or move'],
    [when('true'), 'when has no steps'],
    [union('spec.type', { Size: 'sise' }), 'did you mean spec.size?'],
    [union('spec.type', { size: 'size' }), 'did you mean Size?'],
    [union('spec.type', { A: 'size', B: 'size' }), 'has the field "size" twice'],
    [move('spec.rows[nmae=image].port', 'spec.count'), 'did you mean spec.rows[name=image].port?'],
    [move('spec.rows[name=imgae].port', 'spec.count'), 'did you mean spec.rows[name=image].port?'],
    [move('spec.rows[id=80].port', 'spec.count'), 'did you mean spec.rows[id="80"].port?'],
    [move('spec.rows[port=web].id', 'spec.count'), 'port is of type integer'],
    [move('spec.rows[id=a].id', 'spec.count'), 'the field that selects its item'],
    [tolerate('spec', { keywords: ['maxLenght' as any] }), 'did you mean maxLength?'],
    [tolerate('spec', { keywords: ['type' as any] }), 'type cannot be tolerated'],
    [tolerate('spec', { rule: 'size must be postive' }), 'did you mean "size must be positive"?'],
  ])('case %# is refused: $1', (step, words) => {
    const helps = new Set(find(step).map((mistake) => explain(mistake).replace(/\n {2}in .*/, '')));
    expect([...helps]).toEqual([expect.stringContaining(words)]);
  });

  test('names, map values and the fields of either version pass', () => {
    const source =
      'root.metadata.name + root.kind + self.pools[self.rows[0].id].min + self.pools.map(k, k) + self.count';
    expect(find(computing(source))).toEqual([]);
  });
});
