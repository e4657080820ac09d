import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  added,
  at,
  defineConversion,
  fill,
  identify,
  list,
  move,
  parseJson,
  removed,
  reverse,
  tolerate,
} from 'crdshift';
import { assertLaws, checkLaws, type CheckReport } from 'crdshift/testing';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { SEED } from '../support/property.js';
import { crdOf, integer, listOf, objectOf, struct, text } from '../support/schemas.js';
import { crdshift, folder, startWebhook } from '../support/server.js';
import { exampleNames, fromRoot } from '../support/shared.js';
import { conversionOf, planted } from './planted.js';

const found = (report: CheckReport, level = 'error') =>
  report.crds.flatMap(({ findings }) =>
    findings.filter(({ severity }) => severity === level).map(({ code, field }) => `${code} ${field}`),
  );
const renamed = { v1: struct({ a: text, other: text }), v2: struct({ b: text, other: text }) };
const same = (value) => value;

describe.each(Object.entries(planted))('%s', (_name, entry) => {
  test('is caught with the default settings', async () => {
    expect(found(await checkLaws(conversionOf({ ...entry, samples: undefined }, entry.bug), { seed: SEED }))).toContain(
      entry.finds,
    );
  });
  test('passes once fixed', async () => {
    expect(found(await checkLaws(conversionOf(entry, entry.fixed), { seed: SEED, runs: 60 }))).toEqual([]);
  });
});

test.each(exampleNames)("the commands in the %s example's README succeed", async (name) => {
  const cwd = fromRoot(`examples/${name}`);
  const commands = readFileSync(join(cwd, 'README.md'), 'utf8').match(/(?<=^crdshift ).*/gm)!;
  expect(commands).toHaveLength(2);
  for (const command of commands) {
    const args = command.replace(/^check/, 'check --seed=1').split(' ');
    const { code, stdout, stderr } = await crdshift(args, { cwd });
    expect(code, stdout + stderr).toBe(0);
  }
});

test('hidden fields in unnamed items get a suggestion of identify, which clears it', async () => {
  const rows = (more = {}) => struct({ rows: listOf(struct({ host: text, ...more })) });
  const helpOf = async (...steps) => {
    const conversion = conversionOf({ v1: rows(), v2: rows({ weight: integer }) }, [
      added('spec.rows[].weight'),
      ...steps,
    ]);
    const report = await checkLaws(conversion, { seed: SEED, runs: 30 });
    expect(found(report)).toEqual([]);
    return report.crds[0]!.findings.map(({ help }) => help).join();
  };
  expect(await helpOf()).toContain("identify('spec.rows', FIELD)");
  expect(await helpOf(identify('spec.rows', 'host'))).not.toContain('identify');
});

test('a finding has a minimal object, and its seed gives it again', async () => {
  const conversion = conversionOf(renamed, [added('spec.b')]);
  const report = await checkLaws(conversion, { seed: 7 });
  expect(report.crds[0]!.generated).toBe(400);
  expect(report.crds[0]!.findings.find(({ code }) => code === 'unmapped')!.object).toEqual({
    apiVersion: 'example.com/v1',
    kind: 'Widget',
    metadata: { name: 'example', namespace: 'default' },
    spec: { a: 'a' },
  });
  expect(await checkLaws(conversion, { seed: 7 })).toEqual(report);
  await expect(assertLaws(conversionOf(renamed, []))).rejects.toThrow(
    /error\[unmapped\]: v1 -> v2: spec\.a.*--seed 1/s,
  );
});

test("a field that was only ever seen in a list's second item is not taken for unmapped", async () => {
  const item = struct({ a: text });
  const versions = { v1: struct({ one: { type: 'array', items: item } }), v2: struct({ one: item }) };
  const objects = [
    { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'a' }, spec: { one: [{}, { a: 'x' }, {}] } },
    { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: 'b' }, spec: { one: [{ a: 'x' }, { a: 'y' }] } },
  ];
  const report = await checkLaws(conversionOf(versions, [at('spec.one', reverse(list()))]), { runs: 0, objects });
  expect(found(report, 'note')).toContain('carried spec.one[]');
  expect(found(report).filter((finding) => finding.startsWith('unmapped'))).toEqual([]);
});

test('a field that would survive only in a list that is too short is unmapped', async () => {
  const spec = struct({ l: { type: 'array', minItems: 2, items: struct({ a: text, b: text }) } });
  const forward = (items) => (items.length > 1 ? items.map(({ a }) => ({ a })) : items);
  const conversion = conversionOf({ v1: spec, v2: spec }, [at('spec.l', { forward, backward: same })]);
  expect(found(await checkLaws(conversion))).toContain('unmapped spec.l[].b');
});

test("a CEL rule on the object's root is tolerated with no path, which excuses no field", async () => {
  const crd = crdOf('Widget', {
    v1: { spec: struct({ a: text }) },
    v2: { spec: struct({ a: { ...text, maxLength: 3 } }) },
  });
  crd.spec.versions[1]!.schema.openAPIV3Schema['x-kubernetes-validations'] = [{ rule: 'has(self.spec)' }];
  const laws = (...steps) => checkLaws(defineConversion({ crd }).between('v1', 'v2', ...steps), { runs: 60 });
  expect((await laws(tolerate('spec.a'))).crds[0]!.findings).toMatchObject([
    {
      code: 'invalid-output',
      field: '',
      help: expect.stringContaining("accept this with tolerate({ rule: 'has(self.spec)' })"),
    },
  ]);
  expect(found(await laws(tolerate()))).toEqual(['invalid-output spec.a']);
  expect((await laws(tolerate(), at('spec.a', tolerate()))).ok).toBe(true);
});

test('a run that exercised almost nothing does not pass', async () => {
  const never = struct({ a: text }, { 'x-kubernetes-validations': [{ rule: 'self.a.size() == 41' }], required: ['a'] });
  expect(
    found(await checkLaws(conversionOf({ v1: never, v2: never }, [at('spec', { forward: same, backward: same })]))),
  ).toContain('untested spec');
  expect(found(await checkLaws(conversionOf(renamed, [move('spec.a', 'spec.b')]), { runs: 3 }))).toContain('untested ');
});

test('edges to versions that the CRD lacks do not pass untried', async () => {
  const alone = defineConversion({ crd: crdOf('Widget', { v1: { spec: renamed.v1 } }) });
  expect(found(await checkLaws(alone.between('v1', 'v2', move('spec.a', 'spec.b'))))).toEqual(['untested ']);
  expect(found(await checkLaws(alone), 'warning')).toEqual(['untested ']);
});

test('a field that is not at fault gets the plainest value that its pattern allows', async () => {
  const every = { ...text, pattern: '^([0-9]+(ms|s|m|h))+$' };
  const [v1, v2] = [struct({ every, a: text }, { required: ['every'] }), struct({ every }, { required: ['every'] })];
  const { findings } = (await checkLaws(conversionOf({ v1, v2 }, []), { runs: 30 })).crds[0]!;
  expect(findings[0]!.object!.spec).toEqual({ every: '90s', a: 'a' });
});

test.each([
  [[], ['limit spec.p.b']],
  [['a'], []],
])('a parent that requires %j, and could be emptied around a hidden field, gives %j', async (required, warnings) => {
  const [v1, v2] = [{ a: text, b: text }, { a: text }].map((fields) => struct({ p: struct(fields, { required }) }));
  expect(found(await checkLaws(conversionOf({ v1, v2 }, [removed('spec.p.b')]), { runs: 30 }), 'warning')).toEqual(
    warnings,
  );
});

test('a respelled value is reported, and is no error', async () => {
  const report = await checkLaws(
    conversionOf({ v1: struct({ a: text }), v2: struct({ a: text }) }, [
      at('spec.a', { forward: (a) => a.trim(), backward: same }),
    ]),
  );
  expect([found(report), found(report, 'warning')]).toEqual([[], expect.arrayContaining(['respelled spec.a'])]);
});

test.each([
  ['fill', [fill('spec.b', 1), added('spec.b')], 'invented spec.b'],
  [
    'a pair that fills in',
    [at('spec', { forward: (spec) => ({ b: 1, ...spec }), backward: same }), added('spec.b')],
    'invented spec.b',
  ],
  ['a stored version that lacks a field', [added('spec.b')], 'limit spec.b'],
])('%s is a warning', async (_name, steps, warning) => {
  const report = await checkLaws(conversionOf({ v1: struct({ a: text }), v2: struct({ a: text, b: integer }) }, steps));
  expect([found(report), found(report, 'warning')]).toEqual([[], expect.arrayContaining([warning])]);
});

describe('samples', () => {
  const digits = at('spec.a', { forward: (a) => (/^\d+$/.test(a) ? a : a.no.such), backward: same });
  const withSamples = (samples) =>
    checkLaws(conversionOf({ v1: struct({ a: text }), v2: struct({ a: text }) }, [digits], { samples }));

  test('may be an arbitrary', async () => {
    const paths = { 'spec.a': fc.nat().map(String) };
    expect(found(await withSamples({ v1: paths, v2: paths }))).toEqual([]);
  });
  test.each([
    [{ v3: { 'spec.a': ['1'] } }, 'no version v3'],
    [{ v1: { 'spec.b': ['1'] } }, 'no field spec.b'],
    [{ v1: { 'spec.a': '1' } }, 'takes a list'],
    [{ v1: { 'spec.a': [1] } }, 'no sample that its schema allows'],
  ])('%j is a mistake', (samples, message) => expect(withSamples(samples)).rejects.toThrow(message));
});

describe('the command', () => {
  const crd = crdOf('Widget', { v1: { spec: renamed.v1 }, v2: { spec: renamed.v2 } });
  const project = (steps: string, files = {}) =>
    folder({
      'crd.json': JSON.stringify(crd),
      'crdshift.config.yaml': `crd: crd.json\nbetween: [{ from: v1, to: v2, steps: [${steps}] }]`,
      ...files,
    });

  test('names the manifests that show a fault, and has no colour under NO_COLOR', async () => {
    const cwd = project('', { 'web.json': JSON.stringify(objectOf('Widget', 'v1', { spec: { a: 'secret' } })) });
    const { code, stdout } = await crdshift(['check', '--objects', '.'], {
      cwd,
      env: { NO_COLOR: '1', FORCE_COLOR: '1' },
    });
    expect([code, stdout]).toEqual([1, expect.stringContaining('in default/a (web.json)')]);
    expect(stdout).not.toContain('\x1b');
    expect(stdout).not.toContain('secret');
  });

  test("compares with another webhook's answers", async () => {
    const theirs = defineConversion({ crd }).between(
      'v1',
      'v2',
      move('spec.a', 'spec.b', { forward: (a) => a.trim(), backward: same }),
    );
    const webhook = await startWebhook(theirs);
    const args = [
      'check',
      '--json',
      '--seed=1',
      '--runs=100',
      '--webhook',
      webhook.url,
      '--webhook-ca',
      join(webhook.certDir, 'ca.crt'),
    ];
    const { code, stdout } = await crdshift(args, { cwd: project('move: [spec.a, spec.b]') }).finally(() =>
      webhook.close(),
    );
    expect([code, found(parseJson(stdout) as any)]).toEqual([1, ['webhook-differs spec.b']]);
  });
});

test.each([
  [{ update: true }, 'update has no effect without golden'],
  [{ objects: [{ apiVersion: 'example.com/v1', kind: 'Wigdet' }] }, 'apiVersion "example.com/v1" and kind "Wigdet"'],
  [{ objects: [{ apiVersion: 'v1', kind: 'Widget' }] }, 'apiVersion "v1" and kind "Widget"'],
  [{ objects: [null as any] }, 'apiVersion null and kind null'],
])('checkLaws refuses options that would have no effect: %j', async (options, message) => {
  await expect(checkLaws(conversionOf(renamed, [move('spec.a', 'spec.b')]), options)).rejects.toThrow(message);
});
