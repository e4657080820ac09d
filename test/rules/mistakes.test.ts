import { identify } from 'crdshift';
import { describe, expect, test } from 'vitest';
import { explain } from '../../src/errors.js';
import { compileSteps, findPathMistakes, findStepMistakes } from '../../src/rules/compile.js';
import { added, at, duration, fill, list, mapValues, move, oneWay, removed } from '../../src/rules/index.js';
import { renameKeys, reverse, split, tolerate, wrap, yamlText } from '../../src/rules/index.js';
import { shapeOf } from '../../src/schema/shape.js';

describe('without a schema', () => {
  test.each<[unknown, string]>([
    [move('a', 'a'), 'from and to are the same'],
    [move('a', 'a.b'), 'use at(from, wrap(key))'],
    [move('a.b', 'a'), 'use at(to, reverse(wrap(key)))'],
    [move('a[].b', 'c[].b'), 'a[].b has [] or * after the two paths part'],
    [move('a.b', 'a.*'), 'a.* has [] or *'],
    [move('a[0]', 'b'), 'paths have no indexes'],
    [move(5 as any, 'b'), 'a path must be text'],
    [mapValues('a', { b: 'x', c: 'x' }), 'several rows give "x", so the table has no inverse'],
    [oneWay(reverse(mapValues('a', { b: 'x', c: 'x' }))), 'has no inverse'],
    [
      mapValues('a', [
        [1, 'b'],
        [1n, 'c'],
      ]),
      'the table lists 1 twice',
    ],
    [mapValues('a', {}), 'it cannot be empty'],
    [mapValues({ a: 'b' }), 'mapValues needs a field to act on'],
    [renameKeys('a', { b: 1 as any }), 'the key must be text'],
    [fill('a[]', 1), 'its path must end in a name'],
    [fill('a', new Date()), 'a Date is not JSON'],
    [fill('a', undefined), 'it is missing'],
    [added(), 'added has the wrong number of arguments'],
    [at([], list()), 'the list of paths is empty'],
    [wrap('a'), 'put it inside at or move'],
    [at('a', duration('h' as any)), 'the unit must be s or ms'],
    [at('a', split('')), 'the separator must be text, and not empty'],
    [at('a', split(',', { feilds: [] } as any)), 'did you mean fields?'],
    [at('a', split(',', { fields: ['b', 'b'] })), 'a list of distinct names'],
    [at('a', yamlText({ otherwise: null as any })), 'otherwise must be an object or a list'],
    [at('a', list as any), 'call the rule'],
    [[move('a', 'b')], 'spread it'],
    [{ forward: (value) => value }, 'this has no backward function'],
    [undefined, 'this has no forward function'],
    [{ rule: 'mvoe', args: [] }, 'did you mean move?'],
    [{ rule: 'constructor', args: [] }, 'there is no rule constructor'],
  ])('case %# is refused: $1', (step, text) => {
    expect(findStepMistakes([step]).map((mistake) => explain(mistake))).toEqual([expect.stringContaining(text)]);
    expect(() => compileSteps([step as any])).toThrow(text);
  });

  test('all are reported, each once and with its step', () => {
    const mistakes = findStepMistakes([move('a', 'a'), at(['b', 'c'], list(), move('d', 'd'))]);
    expect(mistakes.map(({ where }) => where)).toEqual(['step 1 (move)', 'step 2.2 (move)']);
  });
});

describe('against the schemas', () => {
  const string = { type: 'string' };
  const object = (properties) => ({ type: 'object', properties });
  const both = {
    ports: { type: 'array', items: object({ name: string }) },
    paused: { type: 'boolean' },
    limits: { type: 'object', additionalProperties: string },
    free: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
  };
  const first = shapeOf(object({ spec: object({ ...both, replicas: string, old: object({ size: string }) }) }));
  const second = shapeOf(object({ spec: object({ ...both, count: string, new: object({ length: string }) }) }));
  const find = (...steps) => findPathMistakes(steps, first, second, ['v1', 'v2']).map((mistake) => explain(mistake));

  test('a typo names the version, the step and what was meant', () => {
    expect(find(at('spec', move('replica', 'count')))).toEqual([
      'error[unknown-field]: v1 has no field spec.replica\n  in step 1.1 (move)\n  help: did you mean spec.replicas?',
    ]);
  });

  test.each<[unknown, string]>([
    [move('spec.replicas', 'spec.cuont'), 'did you mean spec.count?'],
    [added('spec.replicas'), 'only v1 has it'],
    [removed('spec.count'), 'only v2 has it'],
    [fill('spec.replicas', '1'), 'v2 has no field spec.replicas'],
    [reverse(fill('spec.count', '1')), 'v1 has no field spec.count'],
    [tolerate('spec.zzz'), 'neither v1 nor v2 has a field spec.zzz'],
    [tolerate('spec.new.lenght'), 'did you mean spec.new.length?'],
    [removed('spec.ports.name'), 'did you mean spec.ports[].name?'],
    [identify('spec.ports', 'nmae'), 'did you mean spec.ports[].name?'],
    [identify('spec.limits', 'name'), 'spec.limits is a map'],
    [removed('spec.limits[]'), 'spec.limits is a map'],
    [removed('spec.replicas.max'), 'spec.replicas is of type string'],
    [removed('spec.old.zzz'), 'spec.old has size'],
    [removed('metadata.labels.example.com/tier'), 'did you mean metadata.labels["example.com/tier"]?'],
    [removed('metadata.uid'), 'metadata has labels, annotations'],
    [move('metadata.name', 'spec.count'), 'a rule cannot act on metadata.name'],
    [mapValues('spec.paused', { true: 'Yes' }), 'in v1 spec.paused is of type boolean'],
    [reverse(move('spec.paused', 'spec.replicas', mapValues({ true: 'Yes' }))), 'in v2 spec.paused is of type boolean'],
    [at('sepc', move('replicas', 'count')), 'did you mean spec?'],
    [move('spec.old', 'spec.new', move('size', 'size2')), 'v2 has no field spec.new.size2'],
  ])('case %# is refused: $1', (step, text) => {
    expect(find(step)).toEqual([expect.stringContaining(text)]);
  });

  test('maps, free-form objects, labels and shapes in between pass', () => {
    expect(
      find(
        removed('spec.limits.*', 'spec.limits["a.b/c"]', 'spec.free.any[].thing', 'metadata.labels.tier'),
        move('spec.old', 'spec.new', move('size', 'length')),
        move('spec.replicas', 'spec.new', wrap('size'), move('size', 'length')),
        move('spec.replicas', 'spec.paused', mapValues({ true: true })),
        move('spec.paused', 'spec.count', reverse(yamlText()), mapValues({ true: 'Yes' })),
        reverse(move('spec.count', 'spec.replicas')),
      ),
    ).toEqual([]);
  });

  test('a version that the CRD lacks is not checked, but the other is', () => {
    const mistakes = findPathMistakes([move('spec.replica', 'spec.any'), tolerate('spec.any')], first, undefined);
    expect(mistakes.map(({ message }) => message)).toEqual(['the first version has no field spec.replica']);
  });
});
