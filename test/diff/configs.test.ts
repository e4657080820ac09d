import { added, defineConversion, duration, move, removed, type Step } from 'crdshift';
import { expect, test } from 'vitest';
import { crdOf, integer, objectOf, struct, text } from '../support/schemas.js';
import { diffOf, summaryOf } from './support.js';

type Specs = Record<string, Record<string, object>>;
const crdWith = (specs: Specs, storage = '') =>
  crdOf('Widget', Object.fromEntries(Object.entries(specs).map(([name, fields]) => [name, { spec: struct(fields) }])), {
    storage,
  });
const config = (specs: Specs, ...steps: Step[]) =>
  defineConversion({ crd: crdWith(specs) }).between('v1', 'v2', ...steps);
const SIZES = { v1: { size: integer }, v2: { replicas: integer } };
const moved = move('spec.size', 'spec.replicas');

test('a changed unit is shown in both directions, with the objects that it hits', async () => {
  const specs = { v1: { timeout: text, note: text }, v2: { wait: integer, note: text } };
  const [before, after] = (['s', 'ms'] as const).map((unit) =>
    config(specs, move('spec.timeout', 'spec.wait', duration(unit))),
  );
  const objects = [{ timeout: '5m' }, { note: 'a' }].map((spec, index) =>
    objectOf('Widget', 'v1', { metadata: { name: `w${index}` }, spec }),
  );
  const { findings, rollout } = await diffOf(before, after, objects);
  expect(findings).toMatchObject([
    { code: 'conversion', from: 'v1', to: 'v2', field: 'spec.wait', seenIn: { names: ['w0'], count: 1 } },
    { code: 'conversion', from: 'v2', to: 'v1', field: 'spec.timeout' },
  ]);
  const [, was, is] = /^was (\d+), and is (\d+) now$/.exec(findings[0]!.message)!;
  expect([Math.trunc(Number(is) / 1000), Object.keys(findings[0]!.object!.spec!)]).toEqual([Number(was), ['timeout']]);
  expect(rollout).toEqual({ steps: ['Roll out the config.'], needsMigrate: false });
});

test('a corrected move needs migrate', async () => {
  const diff = await diffOf(config(SIZES, removed('spec.size'), added('spec.replicas')), config(SIZES, moved));
  expect(summaryOf(diff)).toEqual(['error conversion spec.replicas', 'error conversion spec.size']);
  expect(diff.rollout).toMatchObject({
    needsMigrate: true,
    steps: [expect.anything(), expect.stringContaining('crdshift migrate')],
  });
});

test("a config that no longer restores the old one's remainder is shown on an object that carries it", async () => {
  const crd = crdWith({ v1: { a: text }, v2: { a: text, b: text } });
  const [before, after] = [true, false].map((remainder) =>
    defineConversion({ crd, remainder }).between('v1', 'v2', added('spec.b')),
  );
  const { findings } = await diffOf(before, after);
  expect(findings).toMatchObject([{ from: 'v1', to: 'v2', field: 'spec.b', message: 'was "a", and is nothing now' }]);
  expect(JSON.stringify(findings[0]!.object!.metadata)).toContain('crdshift1/spec.b');
});

test('rewired edges are shown to strand what was saved on the old route', async () => {
  const crd = crdWith({ v1: { a: text, b: text }, v2: { a: text }, v3: { a: text, b: text } });
  const before = defineConversion({ crd }).between('v1', 'v3').between('v3', 'v2');
  const { findings } = await diffOf(before, defineConversion({ crd }).between('v1', 'v2').between('v1', 'v3'));
  expect(findings).toMatchObject([{ from: 'v2', to: 'v1', field: 'spec.b', message: 'was "a", and is nothing now' }]);
});

test('a backported field breaks nothing, and needs migrate', async () => {
  const diff = await diffOf(
    config({ v1: { a: text }, v2: { a: text, b: text } }),
    config({ v1: { a: text, b: text }, v2: { a: text, b: text } }),
  );
  expect([diff.findings, diff.rollout!.needsMigrate]).toEqual([[], true]);
});

test('a new version needs an edge, which is rolled out first', async () => {
  const specs = { ...SIZES, v3: SIZES.v2 };
  const before = config(SIZES, moved);
  expect(summaryOf(await diffOf(before, config(specs, moved)))).toEqual(['error no-edge']);

  const after = defineConversion({ crd: crdWith(specs, 'v3') })
    .between('v1', 'v2', moved)
    .between('v2', 'v3');
  const { findings, rollout } = await diffOf(before, after);
  expect([findings, rollout!.steps.map((step) => step.split(' ', 3).join(' '))]).toEqual([
    [],
    ['Roll out the', 'Apply the CRD.', 'Run `crdshift migrate'],
  ]);
});

test('a config that moves a new field comes after the CRD', async () => {
  const before = config({ v1: { a: text }, v2: {} }, removed('spec.a'));
  const { rollout } = await diffOf(before, config({ v1: { a: text }, v2: { b: text } }, move('spec.a', 'spec.b')));
  expect(rollout!.steps.slice(0, 2)).toEqual(['Apply the CRD.', expect.stringContaining('held back')]);
});

test('a field that a rule names cannot go unnoticed', async () => {
  const diff = await diffOf(config(SIZES, moved), config({ ...SIZES, v2: { count: integer } }, moved));
  expect(summaryOf(diff)).toEqual(['error config-mismatch', 'error field-removed spec.replicas']);
});

test('accepting one change of a result does not accept another', async () => {
  const specs = { v1: { a: text, b: text, c: text }, v2: { d: text } };
  const from = (name: string) => config(specs, move(`spec.${name}`, 'spec.d'));
  const idOf = async (name: string) =>
    (await diffOf(from('a'), from(name))).findings.find(({ field }) => field === 'spec.d')!.id;
  expect(await idOf('b')).not.toBe(await idOf('c'));
});
