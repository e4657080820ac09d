// What `check`, `convert` and `retire` make of the rules that take expressions, select items or excuse something.
import { added, at, cel, compute, createConverter, defineConversion, duration, lenient, move } from 'crdshift';
import { obsolete, removed, reverse, tolerate, union, when, wrap } from 'crdshift';
import { checkLaws } from 'crdshift/testing';
import { describe, expect, test } from 'vitest';
import { draftTighter } from '../../src/authoring/init/constraints.js';
import { Retirement } from '../../src/lifecycle/retire/retirement.js';
import { withoutRemainder } from '../support/conversions.js';
import { crdOf, flag, integer, listMap, listOf, objectOf, struct, text } from '../support/schemas.js';
import { crdshift, folder } from '../support/server.js';
import { conversionOf } from './planted.js';

async function findings(v1, v2, steps, level = 'error') {
  const [report] = (await checkLaws(conversionOf({ v1, v2 }, steps), { runs: 80 })).crds;
  return report!.findings.filter(({ severity }) => severity === level).map(({ code, field }) => `${code} ${field}`);
}

const small = { ...integer, minimum: 0, maximum: 1000 };
const short = { ...text, maxLength: 3 };
const params = listOf(struct({ name: text, value: text }));
const kind = { ...text, enum: ['A', 'B'] };
const pair = (forward, backward) => at('spec.a', cel({ forward, backward }));
const restating = (back) =>
  at('spec', reverse(compute('a', back), obsolete('b')), compute('b', 'self.a * 2'), obsolete('a'));
const ruled = struct(
  { a: flag, b: flag },
  {
    'x-kubernetes-validations': [{ rule: 'has(self.a)', message: 'a is needed' }, { rule: 'has(self.b)' }],
  },
);

describe.each<[string, object, object, any[], any[]]>([
  [
    'no-result spec.a',
    { a: struct({ x: text }) },
    { a: struct({ y: text }) },
    [pair("{'y': self.x}", "{?'x': self.?y}")],
    [pair("{?'y': self.?x}", "{?'x': self.?y}")],
  ],
  ['not-inverse spec.a', { a: flag }, { a: flag }, [pair('!self', 'self')], [pair('!self', '!self')]],
  [
    'not-inverse spec.a',
    { a: { ...small, maximum: 4 } },
    { b: { ...small, enum: [0, 2, 4, 6, 8] } },
    [restating('self.b / 4')],
    [restating('self.b / 2')],
  ],
  [
    'refused spec.a',
    { a: text },
    { a: integer },
    [at('spec.a', duration('s'))],
    [at('spec.a', lenient(duration('s')))],
  ],
  ['invalid-output spec.a', { a: { 'x-kubernetes-int-or-string': true } }, { a: text }, [], [at('spec.a', lenient())]],
  [
    'unmapped spec.a.y',
    { a: struct({ x: text, y: text }), b: text },
    { type: kind, a: struct({ x: text }), b: text },
    [union('spec.type', { A: 'a', B: 'b' })],
    [union('spec.type', { A: 'a', B: 'b' }), removed('spec.a.y')],
  ],
  [
    'idle-rule spec.a',
    { k: text, a: text, b: text },
    { k: text, a: text, b: text },
    [at('spec', when("self.k == 'x' && self.k == 'y'", move('a', 'b')))],
    [at('spec', when("self.k == 'x'", move('a', 'b')))],
  ],
  [
    'unmapped spec.params',
    { a: text },
    { params },
    [move('spec.a', 'spec.params[name=a].value')],
    [added('spec.params'), move('spec.a', 'spec.params[name=a].value')],
  ],
  ['unmapped spec.a', { a: text, params }, { params }, [], [move('spec.a', 'spec.params[name=a].value')]],
  [
    'invalid-output spec.b[].c',
    { a: text, b: listOf(struct({ c: text })) },
    { a: short, b: listOf(struct({ c: short })) },
    [tolerate('spec', { keywords: ['minLength'] })],
    [tolerate('spec', { keywords: ['maxLength'] })],
  ],
  [
    'invalid-output spec.a',
    { a: struct({ a: flag, b: flag }) },
    { a: ruled },
    [tolerate('spec', { rule: 'a is needed' })],
    [tolerate('spec.a', { rule: 'a is needed' }), tolerate({ rule: 'has(self.b)' })],
  ],
  [
    'invalid-output spec.params[].value',
    { params },
    { params: listOf(struct({ name: text, value: short })) },
    [tolerate('spec.params[name=a].value')],
    [tolerate('spec.params[].value')],
  ],
])('case %#: %s', (fault, v1: any, v2: any, bug, fixed) => {
  test('is found', async () => expect(await findings(struct(v1), struct(v2), bug)).toContain(fault));
  test('passes once fixed', async () => expect(await findings(struct(v1), struct(v2), fixed)).toEqual([]));
});

test.each([
  [struct({ name: text, k: text, a: text, b: text }), 'spec.x', 'k', true],
  [struct({ k: text, a: text, b: text }, { 'x-kubernetes-map-type': 'atomic' }), 'spec.x', 'k', false],
  [listMap('name', { k: text, a: text, b: text }), 'spec.x[]', 'k', true],
  [listMap('name', { k: text, a: text, b: text }), 'spec.x[]', 'name', false],
])('a condition that a fragment can miss is a warning: %#', async (x, path, field, warns) => {
  const steps = [at(path, when(`self.${field} == 'x'`, move('a', 'b')))];
  expect((await findings(struct({ x }), struct({ x }), steps, 'warning')).includes(`fragment ${path}.a`)).toBe(warns);
});

test('CEL rules that share a message are each tolerated by their text', async () => {
  const rules = ['has(self.a)', 'has(self.b)'];
  const v1 = struct({ a: flag, b: flag });
  const v2 = { ...v1, 'x-kubernetes-validations': rules.map((rule) => ({ rule, message: 'incomplete' })) };
  await expect(createConverter(conversionOf({ v1, v2 }, [tolerate('spec', { rule: 'incomplete' })]))).rejects.toThrow(
    'several CEL rules in spec have the message "incomplete"',
  );
  const [report] = (await checkLaws(conversionOf({ v1, v2 }, [tolerate('spec', { rule: rules[0] })]), { runs: 40 }))
    .crds;
  const helps = report!.findings.filter(({ code }) => code === 'invalid-output').map(({ help }) => help);
  expect(helps).toEqual([expect.stringContaining("{ rule: 'has(self.b)' }")]);
  expect(draftTighter(v1, v2, 'v2').map(({ tolerance }) => tolerance!.rule)).toEqual(rules);
});

describe('lenient', () => {
  const either = { 'x-kubernetes-int-or-string': true };
  const convert = async (v2, steps, a) => {
    const converter = await createConverter(conversionOf({ v1: struct({ a: either }), v2: struct(v2) }, steps));
    const converted = converter.convert(objectOf('Widget', 'v1', { spec: { a } }), 'v2');
    expect(withoutRemainder(converter.convert(converted, 'v1')).spec).toEqual({ a });
    return converted.spec;
  };

  test('keeps a value of the wrong type in the remainder, whatever steps follow elsewhere', async () => {
    const steps = [at('spec.a', lenient()), added('spec.b'), at('spec.b', wrap('c'))];
    expect(await convert({ a: integer, b: text }, steps, 'web')).toEqual({});
    expect(await convert({ a: integer, b: text }, steps, 80)).toEqual({ a: 80 });
  });

  test('does not judge a type that a later step changes', async () => {
    const v2 = { a: struct({ port: either }) };
    expect(await convert(v2, [at('spec.a', lenient(), wrap('port'))], 'web')).toEqual({ a: { port: 'web' } });
    expect(await convert(v2, [at('spec.a', lenient()), at('spec.a', wrap('port'))], 80)).toEqual({ a: { port: 80 } });
  });
});

describe('obsolete', () => {
  const rows = listOf(struct({ kind: text, note: text }));
  const versions = {
    v1: { spec: struct({ a: text, old: struct({ x: text, y: text }), rows }) },
    v2: { spec: struct({ b: text, rows: listOf(struct({ kind: text })) }) },
    v3: { spec: struct({ rows: listOf(struct({ kind: text })) }) },
  };
  const crd: any = crdOf('Widget', versions, { storage: 'v3' });
  crd.spec.conversion = { strategy: 'Webhook' };
  const config = `
    crd: crd.json
    between:
      - from: v1
        to: v2
        steps:
          - move: [spec.a, spec.b]
          - obsolete: [spec.old.x]
          - removed: [spec.old]
          - at: ['spec.rows[]', when: ["self.kind == 'old'", obsolete: [note]], removed: [note]]
      - { from: v2, to: v3, steps: [obsolete: [spec.b]] }`;
  const conversion = defineConversion({ crd })
    .between(
      'v1',
      'v2',
      move('spec.a', 'spec.b'),
      obsolete('spec.old.x'),
      removed('spec.old'),
      at('spec.rows[]', when("self.kind == 'old'", obsolete('note')), removed('note')),
    )
    .between('v2', 'v3', obsolete('spec.b'));
  const harmless = { a: 'a', old: { x: 'x' }, rows: [{ kind: 'old', note: 'n' }] };
  const lossy = { old: { x: 'x', y: 'y' }, rows: ['old', 'new'].map((each) => ({ kind: each, note: 'n' })) };

  test.each([
    [harmless, []],
    [lossy, ['spec.old', 'spec.rows[1].note']],
  ])('convert and retire ask only about other data: %#', async (spec, lost) => {
    const object = objectOf('Widget', 'v1', { spec });
    const files = { 'crd.json': JSON.stringify(crd), 'crdshift.config.yaml': config, 'a.json': JSON.stringify(object) };
    const { code, stderr } = await crdshift(['convert', 'a.json', '--to=v3'], { cwd: folder(files) });
    expect([code, stderr.split('help:')[0]!.match(/spec\.[\w.[\]]*\w/g) ?? []]).toEqual([lost.length ? 1 : 0, lost]);

    const stored: any = (await createConverter(conversion)).convert(object, 'v3');
    expect(new Retirement(conversion, crd, 'v1').cleanupOf(stored).lost).toEqual(lost);
  });
});

describe('the help fits the mistake', () => {
  const number = { type: 'number' };
  const copying = [compute('b', 'self.a'), reverse(compute('a', 'self.b'))];
  test.each([
    [{ a: text }, { b: text }, [...copying, removed('a'), added('b')], /\(added\) has already dropped spec.b.*before/],
    [{ a: text }, { b: text }, [added('b'), removed('a'), ...copying], /\(removed\) has already dropped spec.a.*after/],
    [{ a: text }, { a: text, b: integer }, [compute('b', 'int(self.a)'), added('b')], /give optional.none\(\)/],
    [{ a: number }, { a: number }, [at('a', cel({ forward: 'self * 2', backward: 'self' }))], /write double\(self\)/],
  ])('case %#', async (v1, v2, steps, words) => {
    const crd = crdOf('Widget', { v1: { spec: struct(v1) }, v2: { spec: struct(v2) } });
    const conversion = defineConversion({ crd }).between('v1', 'v2', at('spec', ...steps));
    const [report] = (await checkLaws(conversion, { runs: 40 })).crds;
    expect(report!.findings.map(({ help }) => help).join('\n')).toMatch(words);
  });
});
