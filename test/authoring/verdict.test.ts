// What `check` blames, what it leaves alone, and how it says so.
import {
  added,
  at,
  compileSchema,
  compute,
  entries,
  lenient,
  move,
  removed,
  reverse,
  jsonText,
  split,
  tolerate,
} from 'crdshift';
import { checkLaws, loadConfig } from 'crdshift/testing';
import { describe, expect, test } from 'vitest';
import { printReport } from '../../src/authoring/check/report.js';
import { corpusCrd } from '../support/corpus.js';
import { crdOf, flag, integer, listOf, mapOf, objectOf, struct, text } from '../support/schemas.js';
import { crdshift, folder } from '../support/server.js';
import { fromRoot, hasShared } from '../support/shared.js';
import { conversionOf } from './planted.js';

const same = (value) => value;
const check = (v1, v2, steps, options = {}, objects: object[] = []) =>
  checkLaws(conversionOf({ v1: struct(v1), v2: struct(v2) }, steps, options), { runs: 40, objects });
const idsOf = ({ crds }, level) => crds[0].findings.filter(({ severity }) => severity === level).map(({ id }) => id);

describe('blame', () => {
  const other = at('spec', {
    forward: (spec) => ({ ...spec, on: spec.on === undefined ? undefined : !spec.on }),
    backward: (spec) => ({ ...spec, on: spec.on === undefined ? undefined : !spec.on }),
  });

  test('a pair that only passes a field on is not blamed for what a rule does to it', async () => {
    const steps = [at('spec.tags', split(',')), other];
    const report = await check({ tags: text, on: flag }, { tags: listOf(text), on: flag }, steps);
    expect([idsOf(report, 'error'), idsOf(report, 'warning')]).toEqual([[], []]);
  });

  test.each([
    [
      'an annotation',
      { x: text },
      { x: text, a: listOf(text) },
      [move('metadata.annotations["example.com/a"]', 'spec.a', split(','))],
    ],
    [
      'a field whose parent moves',
      { p: struct({ a: text }) },
      { q: struct({ a: listOf(text) }) },
      [move('spec.p', 'spec.q'), at('spec.q.a', split(','))],
    ],
  ])('splitting %s invents nothing', async (_name, v1, v2, steps) => {
    expect(idsOf(await check(v1, v2, steps), 'warning')).toEqual([]);
  });

  test("a map's key that becomes a name is not invented", async () => {
    const items = listOf(struct({ name: text, on: flag }));
    const report = await check({ m: mapOf(struct({ on: flag })) }, { m: items }, [
      at('spec.m', lenient(entries('name'))),
    ]);
    expect(idsOf(report, 'warning').filter((id) => id.startsWith('invented'))).toEqual([]);
  });

  test('a field that is computed from the namespace is no constant', async () => {
    const steps = [reverse(compute('spec.ns', 'self.metadata.namespace')), removed('spec.ns')];
    expect(idsOf(await check({ a: text, ns: text }, { a: text }, steps), 'error')).toEqual([]);
  });

  test('a pair that gives one result for every value is an error, and one that has a ceiling is not', async () => {
    const errorsOf = async (type, forward, backward = same) =>
      idsOf(await check({ a: type }, { a: type }, [at('spec.a', { forward, backward })]), 'error');
    expect(await errorsOf(text, (a) => String(a.misspelt))).toEqual(['not-inverse spec.a', 'not-inverse spec.a']);
    expect(await errorsOf(text, () => '')).toContain('not-inverse spec.a');
    const capped = (a) => (a > 1 ? 1 : a);
    expect(await errorsOf(integer, capped, capped)).toEqual([]);
  });

  test('with the remainder off, a value that does not come back is said to be lost', async () => {
    const steps = [at('spec.a', split(','))];
    const { crds } = await check(
      { a: text },
      { a: listOf({ ...text, enum: ['a', 'b,c'] }) },
      [...steps, tolerate('spec.a[]')],
      { remainder: false },
    );
    expect(crds[0]!.findings).toMatchObject([
      { severity: 'warning', id: 'no-remainder spec.a', message: expect.stringContaining('the remainder is off') },
    ]);
  });

  test('of two pairs, the one that changed the field is named', async () => {
    const steps = [other, at('spec.n', { forward: (n) => n || undefined, backward: same })];
    const { crds } = await check({ n: integer, on: flag }, { n: integer, on: flag }, steps);
    expect(crds[0]!.findings[0]).toMatchObject({ code: 'fragile', message: expect.stringMatching(/^step 2\.1 does/) });
  });

  test('text that is not ASCII is not blamed where it is not the cause', async () => {
    const fields = { a: { ...text, enum: ['a', 'ż,ż', 'x,x'] } };
    const steps = [at('spec.a', { forward: (a) => (a.includes(',') ? undefined : a), backward: same })];
    const report = await check(fields, fields, steps);
    expect(idsOf(report, 'error')).toEqual([]);
  });

  test('a pair that prints all that is left does not miss a dropped field', async () => {
    const printing = { forward: (a) => JSON.stringify(a), backward: (a) => JSON.parse(a) };
    const v2 = { a: { ...text, enum: ['{}', '{"x":true}', '{"x":false}'] } };
    expect(
      idsOf(
        await check({ a: struct({ x: flag, y: flag }) }, v2, [removed('spec.a.y'), at('spec.a', printing)]),
        'error',
      ),
    ).toEqual([]);
  });

  test('a tolerate with a selector excuses only that item', async () => {
    const fields = { l: listOf(struct({ name: { ...text, enum: ['a', 'b'] }, on: flag })) };
    const steps = [at('spec.l[].on', { forward: (on) => !on, backward: same }), tolerate('spec.l[name=a].on')];
    expect(idsOf(await check(fields, fields, steps), 'error')).toContain('not-inverse spec.l[].on');
  });

  test('a refusal names the annotation that it is about', async () => {
    const steps = [move('spec.a', 'metadata.annotations["example.com/a"]', reverse(jsonText()))];
    expect(idsOf(await check({ a: struct({ x: text }), b: text }, { b: text }, steps), 'error')).toContain(
      'refused metadata.annotations["example.com/a"]',
    );
  });

  test("an invalid manifest is not the conversion's fault", async () => {
    const fields = { a: { ...text, enum: ['x'] } };
    const steps = [at('spec.a', { forward: (a) => (a === 'x' ? a : a.no.such), backward: same })];
    const report = await check(fields, fields, steps, {}, [objectOf('Widget', 'v1', { spec: { a: 'y' } })]);
    expect([report.ok, idsOf(report, 'warning')]).toEqual([true, ['invalid-input spec.a']]);
  });
});

describe('warnings', () => {
  const names = Array.from({ length: 30 }, (_, index) => `f${index}`);
  const parents = (fields) => Object.fromEntries(names.map((name) => [name, struct(fields)]));
  const many = (accept?) =>
    check(
      parents({ a: text }),
      parents({ a: { ...text, default: 'x' }, b: text }),
      [added(...names.map((name) => `spec.${name}.b`))],
      { accept },
    );

  test('take a screen at most, and the ids that are printed accept them all', async () => {
    const report = await many();
    const printed = printReport(report);
    expect(idsOf(report, 'warning').length).toBeGreaterThanOrEqual(90);
    expect(printed.split('\n').length).toBeLessThan(24);
    const ids = [...printed.matchAll(/accept: \{ '(.*)': REASON/g)].map(([, id]) => [id, 'known']);
    expect(printReport(await many(Object.fromEntries(ids)))).toMatch(/^Passed: 0 errors, 0 warnings, \d+ accepted/);
  });

  test('an acceptance covers neither a longer name nor an error, and needs a reason', async () => {
    const accept = { 'not-stored spec.b': 'known', 'unmapped spec.c': 'known' };
    const report = await check({ a: text }, { a: text, b: text, bb: text, c: text }, [added('spec.b', 'spec.bb')], {
      accept,
    });
    expect(idsOf(report, 'error')).toEqual(['unmapped spec.c']);
    expect(idsOf(report, 'warning')).toEqual(['not-stored spec.bb', 'unused-acceptance unmapped spec.c']);
    await expect(check({}, {}, [], { accept: { folded: ' ' } })).rejects.toThrow('none of them empty');
    await expect(check({}, {}, [], { accept: { folded: 'REASON' } })).rejects.toThrow('just REASON');
  });
});

describe('on a pull request', () => {
  const crd = JSON.stringify(
    crdOf('Widget', {
      v1: { spec: struct({ a: struct({ x: text, y: text }), c: text }) },
      v2: { spec: struct({ b: struct({ x: text }) }) },
    }),
  );

  test('a YAML config gives its lines, and its own spelling of a rule', async () => {
    const config = 'crd: crd.json\nbetween:\n  - from: v1\n    to: v2\n    steps:\n      - move: [spec.a, spec.b]\n';
    const cwd = folder({ 'crd.json': crd, 'crdshift.config.yaml': config });
    const { code, stdout } = await crdshift(['check', '--runs=30', '--format=github'], { cwd });
    expect(code).toBe(1);
    expect(stdout).toMatch(/^::error file=crdshift.config.yaml,line=6,.*removed: \['spec.a.y'\]/m);
    expect(stdout).toMatch(/^::error file=crdshift.config.yaml,line=3,.*removed: \['spec.c'\]/m);
  });

  test('a TypeScript config gives its lines', async () => {
    const config = `import { defineConversion, move } from 'crdshift';
interface Unused {
  a: string;
}
export default defineConversion({ crd: 'crd.json' })
  .between('v1', 'v2',
    move('spec.a', 'spec.b'),
  );`;
    const cwd = folder({ 'crd.json': crd, 'crdshift.config.ts': config });
    const { version, runs } = JSON.parse((await crdshift(['check', '--runs=30', '--format=sarif'], { cwd })).stdout);
    const places = runs[0].results.map(
      ({ ruleId, level, locations: [{ physicalLocation }] }) =>
        `${level} ${ruleId} ${physicalLocation.artifactLocation.uri}:${physicalLocation.region.startLine}`,
    );
    expect([version, places.sort()]).toEqual([
      '2.1.0',
      ['error unmapped crdshift.config.ts:6', 'error unmapped crdshift.config.ts:7'],
    ]);
  });
});

test('compileSchema enforces the newer formats only when asked to', () => {
  const schema = struct({
    n: { ...integer, format: 'int32' },
    f: { type: 'number', format: 'float' },
    s: { ...text, format: 'k8s-long-name' },
  });
  const [bad, good] = [
    { n: 2 ** 31, f: 1e39, s: 'a.-' },
    { n: -(2 ** 31), f: 3.4e38, s: 'a.b' },
  ];
  const newest = compileSchema(schema, { kubernetes: 'newest' });
  expect([compileSchema(schema).validate(bad), newest.validate(good)]).toEqual([[], []]);
  expect(newest.validate(bad).map(({ field }) => field)).toEqual(['n', 'f', 's']);
});

test.each([
  ["[1, 2].includes(2) && ![1].includes(2) && 'a'.includes('a') && !'ab'.includes('a')"],
  ["cidr('10.0.0.0/8').isMask() && !cidr('10.0.0.1/8').isMask()"],
])("the newest Kubernetes' CEL functions run: %s", (rule) => {
  const schema = compileSchema(struct({}, { 'x-kubernetes-validations': [{ rule }] }));
  expect([schema.validate({}), schema.unchecked({})]).toEqual([[], []]);
});

// The larger ones take too long for every run of the tests.
test.skipIf(!hasShared).each(['kubebuilder-cronjob', 'ocm-placement', 'kueue-clusterqueue'])(
  "%s's conversion passes with other seeds",
  async (name) => {
    const [conversion] = await loadConfig(fromRoot(`test/rules/upstream/${name}.yaml`));
    const withCrd = { ...conversion, options: { ...conversion.options, crd: corpusCrd(name) } };
    for (const seed of [2, 3]) expect(idsOf(await checkLaws(withCrd, { seed, runs: 60 }), 'error')).toEqual([]);
  },
);
