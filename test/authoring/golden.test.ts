import { chmodSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { added, defineConversion, move, tolerate } from 'crdshift';
import { assertLaws, checkLaws } from 'crdshift/testing';
import { expect, test } from 'vitest';
import { draftGoldenFolder } from '../../src/authoring/golden/start.js';
import { checkGolden } from '../../src/authoring/golden/golden.js';
import { prepareConversions } from '../../src/config/prepare.js';
import { parseYaml, stringifyYaml } from '../../src/yaml/text.js';
import { corpusCrd } from '../support/corpus.js';
import { crdOf, objectOf, struct, text } from '../support/schemas.js';
import { crdshift, folder } from '../support/server.js';
import { fromRoot, hasShared, shared } from '../support/shared.js';
import { conversionOf } from './planted.js';

const schemas = { v1: struct({ a: text, b: text }), v2: struct({ x: text, y: { ...text, maxLength: 9 }, z: text }) };
const rest = [added('spec.z'), tolerate('spec.y')];
const right = conversionOf(schemas, [move('spec.a', 'spec.x'), move('spec.b', 'spec.y'), ...rest]);
const swapped = conversionOf(schemas, [move('spec.a', 'spec.y'), move('spec.b', 'spec.x'), ...rest]);
const yaml = (version, spec) => stringifyYaml(objectOf('Widget', version, { spec }));
const input = yaml('v1', { a: 'first', b: 'second' });

async function run(conversion, dir, updates = false) {
  const { findings, ...summary } = await checkGolden((await prepareConversions(conversion)).compiled, dir, updates);
  return { ...summary, faults: [...findings.values()].flat().map(({ message }) => message) };
}

test('a conversion that is consistent and wrong passes the laws, and fails its golden file', async () => {
  const golden = folder({ 'a.in.yaml': input });
  await assertLaws(right, { runs: 30, golden, update: true });
  await assertLaws(swapped, { runs: 30 });
  const { ok, crds } = await checkLaws(swapped, { runs: 30, golden });
  expect(ok).toBe(false);
  expect(crds[0]!.findings[0]).toMatchObject({
    code: 'golden',
    help: expect.stringContaining('--update'),
    diff: '- spec.x: "first"\n+ spec.x: "second"\n- spec.y: "second"\n+ spec.y: "first"',
    location: { file: expect.stringMatching(/a\.v2\.out\.yaml$/), line: 7 },
  });
  await assertLaws(swapped, { runs: 30, golden, update: true });
  await assertLaws(swapped, { runs: 30, golden });
});

test('results are compared as data, and update leaves an equal file alone', async () => {
  const output = `# Reviewed.\r\n${JSON.stringify(objectOf('Widget', 'v2', { spec: { y: 'second', x: 'first' } }))}`;
  const dir = folder({ 'a.in.yaml': input, 'a.v2.out.yaml': output });
  expect(await run(right, dir, true)).toEqual({ checked: 1, written: [], faults: [] });
  expect(readFileSync(join(dir, 'a.v2.out.yaml'), 'utf8')).toBe(output);
});

test('a result keeps its remainder', async () => {
  const dir = folder({ 'a.in.yaml': yaml('v2', { z: 'hidden' }) });
  await run(right, dir, true);
  expect(readFileSync(join(dir, 'a.v1.out.yaml'), 'utf8')).toMatch(/crdshift1\/spec\.z: .*hidden/);
});

test.each([
  [{ 'a.refused.yaml': yaml('v2', { z: 'lost' }), 'b.refused.yaml': yaml('v1', { b: 'far too long' }) }, []],
  [{ 'a.refused.yaml': input }, [/should be refused/]],
  [{ 'a.refused.yaml': yaml('v1', { bb: 'misspelt' }) }, [/has spec\.bb, which v1 lacks/]],
  [{ 'a.refused.yaml': yaml('v9', {}) }, [/unknown version/]],
  [{ 'a.in.yaml': input }, [/has no result/]],
  [{ 'a.in.yaml': input.replace('Widget', 'Wigdet') }, [/another kind/]],
  [{ 'a.in.yaml': input, 'a.v9.out.yaml': input }, [/version that the CRD lacks/]],
  [{ 'a.in.yaml': input, 'a.v2.out.yaml': '' }, [/has 0 objects/]],
  [{ 'a.in.yaml': yaml('v1', { b: 'far too long' }), 'a.v2.out.yaml': input }, [/does not convert.*spec\.y/]],
  [
    { 'a.in.yaml': input, 'a.v1.out.yaml': input, 'b.v2.out.yaml': input, 'c.yml': input },
    [/^b.*no case/, /^c.*no case/],
  ],
])('the folder %# has the faults that it should', async (files, faults) => {
  expect((await run(right, folder(files))).faults).toEqual(faults.map((each) => expect.stringMatching(each)));
});

test.each([
  ['a new file', (dir) => mkdirSync(join(dir, 'c.v2.out.yaml'))],
  ['an old file', (dir) => chmodSync(join(dir, 'a.v2.out.yaml'), 0o444)],
])('if %s cannot be written, update changes nothing', async (_name, obstruct) => {
  const dir = folder({ 'a.in.yaml': input, 'a.v2.out.yaml': input, 'b.in.yaml': input, 'c.in.yaml': input });
  obstruct(dir);
  const names = readdirSync(dir);
  await expect(run(right, dir, true)).rejects.toThrow('cannot write the file');
  expect([readdirSync(dir), readFileSync(join(dir, 'a.v2.out.yaml'), 'utf8')]).toEqual([names, input]);
});

test('update fails on a case that converts to no version, and warns of one that converts to some', async () => {
  const upTo = (maxLength) => ({ spec: struct({ a: { ...text, maxLength } }) });
  const crd = crdOf('Widget', { v1: upTo(9), v2: upTo(1), v3: upTo(2) });
  const { compiled } = await prepareConversions(defineConversion({ crd }).between('v1', 'v2').between('v1', 'v3'));
  const severitiesOf = async (a) => {
    const { findings } = await checkGolden(compiled, folder({ 'a.in.yaml': yaml('v1', { a }) }), true);
    return [...findings.values()].flat().map(({ severity }) => severity);
  };
  expect([await severitiesOf('ab'), await severitiesOf('abc')]).toEqual([['warning'], ['error', 'error']]);
});

test('a folder with no case does not pass', () => expect(run(right, folder())).rejects.toThrow('no golden case'));

test('the case that init starts has a value of its own in each changed field', async () => {
  const crd: any = crdOf('Widget', { v1: { spec: schemas.v1 }, v2: { spec: schemas.v2 } }, { storage: 'v2' });
  const files = await draftGoldenFolder([crd]);
  expect(parseYaml(files.get('golden/widget.in.yaml')!)).toMatchObject({ spec: { a: 'my-a', b: 'my-b' } });
});

test.skipIf(!hasShared).each([
  ['cert-manager-certificate', 13],
  ['strimzi-kafkaconnect', 5],
])("%s's own golden files pass", async (name, checked) => {
  const source = shared(`corpus/${name}/golden`);
  // What Go's encoder adds to upstream's results.
  const withoutArtefacts = (file) =>
    readFileSync(join(source, file), 'utf8')
      .replace(/^ *(creationTimestamp: null|status: \{\})\n/gm, '')
      .replaceAll('h0m0s', 'h');
  const golden = folder(Object.fromEntries(readdirSync(source).map((file) => [file, withoutArtefacts(file)])));
  const config = `crd: crd.json\n${readFileSync(fromRoot(`test/rules/upstream/${name}.yaml`), 'utf8')}`;
  const cwd = folder({ 'crd.json': JSON.stringify(corpusCrd(name)), 'crdshift.config.yaml': config });
  const { code, stdout } = await crdshift(['check', '--golden', golden, '--runs=60'], { cwd });
  expect([code, stdout]).toEqual([0, expect.stringContaining(`and ${checked} golden files`)]);
});

test('a file in place of the folder is bad usage', async () => {
  const dir = folder({ 'a.in.yaml': input, 'a.v2.out.yaml': input });
  await expect(run(right, join(dir, 'a.in.yaml'))).rejects.toThrow('this is a file');
});

test('the case that init starts has the status fields that move', async () => {
  const crd: any = crdOf(
    'Widget',
    { v1: { status: struct({ a: text, same: text }) }, v2: { status: struct({ x: text, same: text }) } },
    { storage: 'v2' },
  );
  const files = await draftGoldenFolder([crd]);
  expect(parseYaml(files.get('golden/widget.in.yaml')!)).toHaveProperty('status', { a: 'my-a' });
});

test('a difference in the remainder is shown decoded', async () => {
  const dir = folder({ 'a.in.yaml': yaml('v2', { z: 'old' }) });
  await run(right, dir, true);
  const diffAfter = async (input: string, change = (output: string) => output) => {
    const output = change(readFileSync(join(dir, 'a.v1.out.yaml'), 'utf8'));
    const golden = folder({ 'a.in.yaml': input, 'a.v1.out.yaml': output });
    const { findings } = await checkGolden((await prepareConversions(right)).compiled, golden, false);
    return [...findings.values()].flat()[0]?.diff;
  };
  expect(await diffAfter(yaml('v2', { z: 'new' }))).toBe(
    '- saved for v2: spec.z: "old"\n+ saved for v2: spec.z: "new"',
  );
  // The same value in another spelling is still a difference.
  const respelled = await diffAfter(yaml('v2', { z: 'old' }), (output) => output.replace('"value":', '"value": '));
  expect(respelled).toMatch(/^- metadata\.annotations/);
});
