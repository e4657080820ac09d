import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import {
  added,
  at,
  defineConversion,
  duration,
  mapValues,
  move,
  oneWay,
  parseJson,
  removed,
  renameKeys,
} from 'crdshift';
import { loadConfig } from 'crdshift/testing';
import { describe, expect, test } from 'vitest';
import { readInputObjects } from '../../../src/authoring/check/inputs.js';
import { convertPaths } from '../../../src/authoring/upgrade/files.js';
import { prepareConversions } from '../../../src/config/prepare.js';
import { replaceFiles } from '../../../src/files/manifests.js';
import { fieldsOf, valueAt } from '../../../src/json/field.js';
import { canonicalJson } from '../../../src/json/text.js';
import { parseYaml } from '../../../src/yaml/text.js';
import { corpusCrd, corpusObjects } from '../../support/corpus.js';
import { crdOf, integer, mapOf, struct, text } from '../../support/schemas.js';
import { crdshift, folder } from '../../support/server.js';
import { fromRoot, hasShared } from '../../support/shared.js';

const crd = crdOf('Widget', {
  v1: {
    spec: struct({
      mode: text,
      timeout: text,
      old: text,
      new: text,
      limits: mapOf(text),
      inner: struct({ retries: { ...integer, default: 3 } }),
    }),
  },
  v2: {
    spec: struct({
      policy: struct({ mode: text }),
      timeout: integer,
      new: { ...text, maxLength: 5 },
      zone: text,
      selfSigned: struct({ key: text }),
      limits: mapOf(text),
      inner: struct({ retries: { ...integer, default: 5 } }),
    }),
  },
});
const widgets = defineConversion({ crd }).between(
  'v1',
  'v2',
  at(
    'spec',
    move('mode', 'policy.mode', mapValues({ fast: 'Fast' })),
    at('timeout', duration('s')),
    oneWay(move('old', 'new')),
    renameKeys('limits', { gpu: 'example.com/gpu' }),
    added('zone', 'selfSigned'),
  ),
);
const widget = (version: string, spec: string) =>
  `apiVersion: example.com/${version}\nkind: Widget\nmetadata:\n  name: a\nspec:\n${spec.replace(/^/gm, '  ')}\n`;

async function convert(input: string | Buffer, to: string, remainder?: 'keep' | 'drop', conversion: any = widgets) {
  const { compiled } = await prepareConversions(conversion);
  const { files, notes } = await convertPaths(['-'], compiled, {
    to,
    remainder,
    mode: 'print',
    stdin: Buffer.from(input),
  });
  return { ...files[0]!, notes };
}

test.each([
  [
    'a comment follows a value that moves and changes',
    "# why\nmode: 'fast' # really\nnew: x",
    "policy:\n  # why\n  mode: 'Fast' # really\nnew: x",
  ],
  [
    'a renamed key keeps its place',
    'limits:\n  gpu: "1" # big\n  cpu: "1"',
    'limits:\n  example.com/gpu: "1" # big\n  cpu: "1"',
  ],
  ['a respelling is no loss', 'timeout: 5m\nold: x', 'timeout: 300\nnew: x'],
  ['two spellings that agree are no loss', 'old: x\nnew: x', 'new: x'],
  ['a null stays, since it deletes in a patch', 'new: null # unset\ntimeout: 1s', 'new: null # unset\ntimeout: 1'],
  ['a null moves with its field', 'mode: null # unset', 'policy:\n  mode: null # unset'],
  ['a null in place of a map stays', 'limits: null', 'limits: null'],
  ['a default that differs is written out', 'inner: {}', 'inner:\n  retries: 3'],
])('%s', async (_name, before, after) => {
  expect((await convert(widget('v1', before), 'v2')).text).toBe(widget('v2', after));
});

test.each([
  ['v2', 'zone: a', 'v1', 'spec.zone'],
  ['v1', 'timeout: 1500ms', 'v2', 'spec.timeout'],
  ['v1', 'old: x\nnew: z', 'v2', 'spec.old'],
  ['v1', 'old: a\nnew: z', 'v2', 'spec.old'], // The name is `a` too.
  ['v2', 'selfSigned: {}', 'v1', 'spec.selfSigned'],
])('stops where %s has %j', async (from, spec, to, field) => {
  await expect(convert(widget(from, spec), to)).rejects.toThrow(`${to} cannot hold ${field}`);
});

test('stops where an empty value moves, and a later edge removes it', async () => {
  const marker = struct({ key: text });
  const versions = {
    v1: { spec: struct({ a: marker }) },
    v2: { spec: struct({ b: marker }) },
    v3: { spec: struct({}) },
  };
  const chain = defineConversion({ crd: crdOf('Widget', versions) })
    .between('v1', 'v2', move('spec.a', 'spec.b'))
    .between('v2', 'v3', removed('spec.b'));
  await expect(convert(widget('v1', 'a: {}'), 'v3', undefined, chain)).rejects.toThrow('v3 cannot hold spec.a');
});

test('a loss is blamed on the version that lacks the field', async () => {
  const versions = { v1: { spec: struct({ a: text }) }, v2: { spec: struct({}) }, v3: { spec: struct({ a: text }) } };
  const chain = defineConversion({ crd: crdOf('Widget', versions) })
    .between('v1', 'v2', removed('spec.a'))
    .between('v2', 'v3', added('spec.a'));
  await expect(convert(widget('v1', 'a: x\ntypo: x'), 'v3', undefined, chain)).rejects.toThrow(
    'v1 -> v3: v2 cannot hold spec.a; v1 has no field spec.typo',
  );
});

test('an object that only the target would refuse is an error', async () => {
  await expect(convert(widget('v1', 'new: too-long'), 'v2')).rejects.toThrow(
    /broken-constraint.* v2 would refuse it: spec.new must have at most 5 characters\n {2}in stdin:1/,
  );
  const { notes } = await convert(widget('v1', 'new: too-long\ninner: {retries: many}'), 'v2');
  expect(notes).toEqual([expect.stringContaining('v2 will refuse it: spec.new')]);
});

test('an empty parent is no loss', async () => {
  expect(await convert(widget('v2', 'policy: {}\nnew: x'), 'v1')).toMatchObject({
    text: widget('v1', 'new: x'),
    notes: [],
  });
});

test.each([
  [widget('v1', 'typo: null'), 'left out spec.typo, which is null'],
  [widget('v1', 'new: x').replace('Widget', 'Widgte'), 'did you mean Widget of example.com?'],
  [widget('v1', 'new: x').replace('example.com', 'exmaple.com'), 'did you mean Widget of example.com?'],
  [widget('v1', 'new: x').replace('/v1', ''), 'did you mean Widget of example.com?'],
  [
    widget('v1', 'new: x').replace('kind: Widget\n', ''),
    'with apiVersion "example.com/v1" and no kind; did you mean Widget',
  ],
  [widget('v1', 'new: x').replace(/.*\n/, ''), 'with no apiVersion and kind "Widget"; did you mean Widget'],
  [widget('v1', 'new: x').replace('Widget', '[Widget]'), 'and kind ["Widget"]; did you mean Widget'],
  [widget('v1', 'new: x').replace('apiVersion', 'apiversion').replace('kind', 'Kind'), 'no apiVersion and no kind'],
  [widget('v1', 'new: x').replace('example', 'exmaple').replace('Widget', 'widgets'), 'did you mean Widget'],
  ['{ apiVersion: v1, kind: List, items: [{ apiVersion: example.com/v1 }] }', 'and no kind'],
  ['{ apiVersion: v1, kind: Widget }', undefined],
  ['{ apiVersion: other.org/v1 }', undefined],
  ['{ replicas: 2 }', undefined],
  [widget('v1', 'new: x').replace('Widget', 'Sprocket'), undefined],
])('says what it could not do: %#', async (input, note) => {
  expect((await convert(input, 'v2')).notes).toEqual(note ? [expect.stringContaining(note)] : []);
});

test('check --objects notes a near miss too', async () => {
  const manifest = widget('v1', 'new: x');
  const dir = folder({ 'a.yaml': `${manifest}---\n${manifest.replace('kind: Widget\n', '')}` });
  const notes: string[] = [];
  const { compiled } = await prepareConversions(widgets);
  expect(await readInputObjects([dir], compiled, (note) => notes.push(note))).toHaveLength(1);
  expect(notes).toEqual([expect.stringMatching(/a\.yaml: passed over .* no kind/)]);
});

test('a file that cannot be written is named, and no other is replaced', async () => {
  const dir = folder({ 'a.yaml': 'old' });
  const [kept, gone] = [join(dir, 'a.yaml'), join(dir, 'gone.yaml')];
  const contents = new Map([kept, gone].map((path) => [path, Buffer.from('new')]));
  await expect(replaceFiles(contents)).rejects.toMatchObject({ code: 'unwritable-file', where: gone });
  expect([readdirSync(dir), readFileSync(kept, 'utf8')]).toEqual([['a.yaml'], 'old']);
});

test('what is kept comes back, and what is dropped does not', async () => {
  const original = widget('v2', 'new: x\nzone: a');
  const kept = await convert(original, 'v1', 'keep');
  expect(kept.text).toContain('crdshift1/spec.zone');
  expect((await convert(kept.text, 'v2')).text).toBe(original);
  expect(await convert(original, 'v1', 'drop')).toMatchObject({
    text: widget('v1', 'new: x'),
    notes: [expect.stringContaining('dropped: spec.zone')],
  });
});

test('other kinds, empty documents and Lists keep their text', async () => {
  const list = (item: string) => `kind: List\napiVersion: v1\nitems:\n- ${item.trimEnd().replaceAll('\n', '\n  ')}\n`;
  const file = (item: string) => `# head\n---\nkind:   ConfigMap\ndata: {a: 010}\n---\n---\n${list(item)}...\n`;
  expect((await convert(file(widget('v1', 'mode: fast # c')), 'v2')).text).toBe(
    file(widget('v2', 'policy:\n  mode: Fast # c')),
  );
});

describe.skipIf(!hasShared)("the corpus's manifests", () => {
  const upstream = (name: string) => `test/rules/upstream/${name}.ts`;
  test.each([
    ['cert-manager-certificate', 'examples/certificate/crdshift.config.ts'],
    ['kubebuilder-cronjob', undefined],
    ['ocm-placement', 'examples/placement/crdshift.config.ts'],
    ['kueue-clusterqueue', upstream('kueue')],
    ['karpenter-nodepool', upstream('karpenter')],
    ['capi-machinedeployment', upstream('machinedeployment')],
    ['otel-collector', upstream('otel')],
    ['strimzi-kafkaconnect', upstream('strimzi')],
  ])('%s: only the lines of changed fields change', async (name, config) => {
    const [conversion] = await loadConfig(fromRoot(config ?? 'examples/cronjob/crdshift.config.ts'));
    const whole = corpusCrd(name);
    const versions = whole.spec.versions.filter((each) =>
      conversion!.edges.some(({ from, to }) => [from, to].includes(each.name)),
    );
    const edges = conversion!.edges.filter(({ to }) => versions.some((each) => each.name === to));
    const { compiled } = await prepareConversions({
      ...conversion!,
      edges,
      options: { crd: { ...whole, spec: { ...whole.spec, versions } } },
    });
    // Strimzi's own converter refuses an externalConfiguration too.
    const objects = corpusObjects(name).filter(
      ({ version, object }) =>
        versions.some((known) => known.name === version) && !valueAt(object, ['spec', 'externalConfiguration']),
    );
    const sources = objects.map(({ file }) => file);
    let conversions = 0;
    for (const { name: to } of versions) {
      const { files: results, notes } = await convertPaths(sources, compiled, { to, remainder: 'drop', mode: 'print' });
      expect(notes.join()).not.toContain('anew');

      for (const { file, text: after, converted } of results) {
        // A line that has gone must spell a key or a value of a field that is no longer as it was.
        const staying = new Set(fieldsOf(parseYaml(after)).map(canonicalJson));
        const changed = fieldsOf(parseYaml(file.text)).filter((field) => !staying.has(canonicalJson(field)));
        const words = changed.flatMap(([path, value]) => [
          `${path.at(-1)}:`,
          ...(typeof value === 'object' ? [] : String(value).split('\n')),
        ]);
        const left = new Set(after.split('\n'));
        const gone = file.text.split('\n').filter((line) => !left.has(line) && !/^\s*(#|$)/.test(line));
        expect(
          gone.filter((line) => !words.some((word) => word && line.includes(word))),
          `${file.path} to ${to}`,
        ).toEqual([]);
        conversions += converted;
      }
    }
    expect(conversions).toBeGreaterThan(0);
  });
});

describe('the command', () => {
  const config = `--config=${fromRoot('examples/cronjob/crdshift.config.ts')}`;
  const job = (version: string, rest: string) =>
    `apiVersion: batch.example.com/${version}\nkind: CronJob\nspec:\n  image: a\n  ${rest}\n`;

  test('--write replaces all the files or none, and keeps modes and links', async () => {
    const dir = folder({ 'a.yaml': job('v3', 'policy: {paused: true}'), 'b.yaml': job('v3', 'timeZone: UTC') });
    const read = () => readdirSync(dir).map((name) => readFileSync(join(dir, name), 'utf8'));
    chmodSync(join(dir, 'a.yaml'), 0o640);
    symlinkSync('a.yaml', join(dir, '0.yaml'));
    const before = read();
    const stopped = await crdshift(['convert', dir, '--to=v2', '--write', config]);
    expect([stopped.code, stopped.stderr, read()]).toEqual([1, expect.stringContaining('spec.timeZone'), before]);

    expect((await crdshift(['convert', dir, '--to=v2', '--write', '--remainder=drop', config])).code).toBe(0);
    expect(read().slice(0, 2)).toEqual([job('v2', 'suspend: true'), job('v2', 'suspend: true')]);
    expect(statSync(join(dir, 'a.yaml')).mode & 0o777).toBe(0o640);
  });

  test('reads stdin, and prints exact JSON', async () => {
    const input = job('v2', 'startingDeadlineSeconds: 9223372036854775807');
    const { stdout } = await crdshift(['convert', '-', '--to=batch.example.com/v3', '-o', 'json', config], { input });
    expect(parseJson(stdout)).toMatchObject({ spec: { policy: { deadlineSeconds: 2n ** 63n - 1n } } });
  });
});
