import { spawnSync } from 'node:child_process';
import { appendFileSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkLaws, loadConfig } from 'crdshift/testing';
import { describe, expect, test } from 'vitest';
import { flatten } from '../../src/authoring/init/draft-step.js';
import { draftEdges } from '../../src/authoring/init/edges.js';
import { draftProject, draftYamlProject, writeProject } from '../../src/authoring/init/project.js';
import { prepareConversions } from '../../src/config/prepare.js';
import { readYamlConfig } from '../../src/config/yaml.js';
import { compile } from '../support/compile.js';
import { corpusCrd, corpusNames } from '../support/corpus.js';
import { SCALE, SEED } from '../support/property.js';
import { Random } from '../support/random.js';
import { crdOf, flag, free, integer, listMap, listOf, mapOf, setOf, struct, text } from '../support/schemas.js';
import { crdshift, folder } from '../support/server.js';
import { fromRoot, hasShared } from '../support/shared.js';

function inYaml(crd) {
  const { files, gaps } = draftYamlProject([crd], 'crd.json', '.');
  const config = files.get('crdshift.config.yaml')!;
  return {
    config,
    gaps,
    conversions: readYamlConfig(config, 'draft.yaml').map((each) => ({ ...each, options: { crd } })),
  };
}

async function init(crd) {
  const dir = folder({
    'crd.json': JSON.stringify(crd, (_, value) => (typeof value === 'bigint' ? Number(value) : value)),
  });
  const project = draftProject([crd], join(dir, 'crd.json'), dir);
  await writeProject(project, dir);
  const conversions = await loadConfig(join(dir, 'crdshift.config.ts'));
  // Whatever is drafted must read the same in both languages.
  const plain = ([{ edges }]) =>
    JSON.stringify(edges, (key, value) =>
      key === 'position' ? undefined : typeof value === 'bigint' ? `${value}` : value,
    );
  expect(plain(inYaml(crd).conversions)).toBe(plain(conversions));
  return {
    dir,
    project,
    config: project.files.get('crdshift.config.ts')!,
    conversions,
  };
}
const widget = (v1, v2) => crdOf('Widget', { v2: { spec: struct(v2) }, v1: { spec: struct(v1) } });
const oneOf = (...values) => ({ type: 'string', enum: values });
const described = (description) => ({ ...text, description });

test.each([
  [{ cohort: text }, { cohortName: text }, "move('spec.cohort', 'spec.cohortName')"],
  [{ keySize: integer }, { privateKey: struct({ size: integer }) }, "move('spec.keySize', 'spec.privateKey.size')"],
  [
    { a: described('Where the logs are sent.') },
    { b: described('Where the logs are sent.') },
    "move('spec.a', 'spec.b')",
  ],
  [
    { a: oneOf('read-only', 'rw') },
    { a: oneOf('ReadOnly', 'RW') },
    "mapValues('spec.a', { 'read-only': 'ReadOnly', rw: 'RW' })",
  ],
  [{ uriSANs: listOf(text) }, { uris: listOf(text) }, "move('spec.uriSANs', 'spec.uris')"],
  [
    { ready: text, v2: struct({ ready: text, size: integer }) },
    { ready: text, size: integer, deprecated: struct({ ready: text }) },
    "move('spec.ready', 'spec.deprecated.ready')",
  ],
  [
    { name: text, a: struct({ name: text, x: text }) },
    { name: text, b: struct({ name: text }) },
    "move('spec.a.name', 'spec.b.name')",
  ],
  [{ host: text }, { hosts: listOf(text) }, 'list()'],
  [{ tags: described('A comma-separated list.') }, { tags: listOf(text) }, "split(',')"],
  [{ tags: described('Tags, separated by spaces.') }, { tags: setOf(text) }, "split(' ')"],
  [{ tags: setOf(text) }, { tags: described('Semicolon delimited.') }, "split(';')"],
  [{ timeoutSeconds: integer }, { timeout: text }, "reverse(lenient(duration('s')))"],
  [{ disableTLS: flag }, { enableTLS: flag }, "cel({ forward: '!self', backward: '!self' })"],
  [{ a: listOf(text) }, { a: listOf(struct({ name: text }, { required: ['name'] })) }, "wrap('name')"],
  [{ a: mapOf(struct({ x: text })) }, { a: listOf(struct({ name: text, x: text })) }, "entries('name')"],
  [{ a: listOf(struct({ colour: text })) }, { a: listOf(struct({ size: integer })) }, "removed('colour')"],
  [{ a: mapOf(integer) }, { a: listOf(struct({ name: text, value: integer })) }, "wrap('value')"],
  [{ a: listMap('id', { x: text }) }, { a: mapOf(struct({ x: text })) }, "reverse(entries('id'))"],
  [{ a: listOf(text) }, { a: setOf(text) }, "cel({ forward: 'self.distinct()' })"],
  [{ a: setOf(text) }, { a: listOf(text) }, 'reverse(oneWay(cel('],
  [{ a: listOf(struct({ id: text }, { required: ['id'] })) }, { a: listMap('id', {}) }, "keywords: ['duplicate']"],
  [{ a: struct({ name: text, namespace: text }) }, { a: text }, "reverse(wrap('name'), added('namespace'))"],
  [
    { secretRef: struct({ name: described('Name of the referent, which must exist.') }) },
    { secret: described('Holds the password for the database.') },
    "move('spec.secretRef.name', 'spec.secret')",
  ],
  [
    { git: struct({ url: text }), ociImage: text },
    {
      source: struct(
        { type: oneOf('Git', 'OCI'), git: struct({ url: text }), oci: struct({ image: text }) },
        { required: ['type'] },
      ),
    },
    "union('spec.source.type', { Git: 'git', OCI: 'oci' })",
  ],
  [
    { replicas: integer, scale: struct({ replicas: integer }) },
    { scale: struct({ replicas: integer }), cache: struct({ replicas: integer }) },
    "oneWay(move('spec.replicas', 'spec.scale.replicas'))",
  ],
  [{ timeout: text }, { timeoutSeconds: integer }, "lenient(duration('s'))"],
  [{ a: oneOf('no', 'x y') }, { a: oneOf('No', 'X_Y') }, "mapValues('spec.a', { no: 'No', 'x y': 'X_Y' })"],
  [{ "it's\n*/": text, "it's\n*/ok": text }, { "it's\n*/Name": text, "it's\n*/ok": text }, 'move('],
])('drafts a guess that passes the check: %#', async (v1, v2, rule) => {
  const { config, conversions, project } = await init(widget(v1, v2));
  expect([config, project.gaps]).toEqual([expect.stringContaining(rule), 0]);
  expect(config).toContain('// GUESS');
  expect(
    (await checkLaws(conversions, { runs: 40 })).crds[0]!.findings.filter(({ severity }) => severity === 'error'),
  ).toEqual([]);
});

test.each([
  [{ a: text }, { a: struct({ x: text, y: text }) }],
  [{ a: oneOf('x', 'y') }, { a: oneOf('x') }],
  [{ a: text }, { a: oneOf('x') }],
  [{ a: integer }, { a: { ...integer, minimum: 1 } }],
  [{ a: { ...text, maxLength: 63 } }, { a: text }],
  [{ a: listOf(text) }, { a: listOf(text, { minItems: 1 }) }],
  [{ a: struct({ x: text }) }, { a: struct({ x: text }, { required: ['x'] }) }],
  [{ a: free }, { a: struct({ x: text }) }],
  [{ a: text }, { a: { ...text, 'x-kubernetes-validations': [{ rule: "self != 'a'" }] } }],
  [{ a: { ...text, pattern: '^a+$' } }, { a: { ...text, pattern: '^b+$' } }],
  [{ a: { ...text, nullable: true } }, { a: text }],
  [{ size: text, unit: text }, { a: struct({ size: text, unit: text }, { required: ['unit'] }) }],
])('marks a gap that the check fails on: %#', async (v1, v2) => {
  const { config, conversions } = await init(widget(v1, v2));
  expect([config, (await checkLaws(conversions, { runs: 40 })).ok]).toEqual([
    expect.stringContaining('// TODO: spec.a'),
    false,
  ]);
});

test.each([
  [{ tags: text }, { tags: listOf(text) }, 'If v1 holds several'],
  [{ tagsAny: listOf(text) }, { tagsAny: text }, 'If v2 holds several'],
  [{ diskGB: integer }, { diskMB: integer }, 'diskGB and diskMB name different units'],
  [{ waitSeconds: integer }, { waitMilliseconds: integer }, 'name different units'],
  [{ skipVerify: flag }, { verify: flag }, 'may be opposites'],
])('marks a change of meaning that the check cannot see: %#', (v1, v2, words) => {
  const { config, gaps } = inYaml(widget(v1, v2));
  expect([config, gaps]).toEqual([expect.stringContaining(words), 1]);
});

test.each([
  [{ waitSecs: integer }, { waitSeconds: integer }],
  [{ disableTLS: flag }, { tlsDisabled: flag }],
  [{ notify: flag }, { notifyEnabled: flag }],
])('only moves a field whose new name means the same: %#', (v1, v2) => {
  expect(draftEdges(widget(v1, v2) as any)[0]!.steps).toMatchObject([{ rule: 'move', steps: [] }]);
});

test('one TODO stands for many new limits, and its rule settles them', async () => {
  const fields = (schema) => ({ a: schema, b: schema, c: listOf(struct({ d: schema })), e: mapOf(schema) });
  const crd = widget(fields(text), fields({ ...text, minLength: 1, maxLength: 9 }));
  const { config, gaps } = inYaml(crd);
  const [settled] = readYamlConfig(config.replace(/# TODO: .* or add /, ''), 'draft.yaml');
  expect([gaps, settled!.edges[0]!.steps]).toMatchObject([
    1,
    [{ args: ['spec', { keywords: ['maxLength', 'minLength'] }] }],
  ]);
  expect((await checkLaws({ ...settled!, options: { crd } }, { runs: 40 })).ok).toBe(true);
});

test('a draft with no TODO passes the check', async () => {
  const values = [
    text, text, flag, integer, { ...text, maxLength: 5 }, oneOf('a', 'b'), oneOf('A', 'B'), oneOf('Host', 'Size'), { type: 'object' }, free,
    listOf(text), setOf(text), mapOf(text), listMap('name', { value: text }), mapOf(struct({ value: text })),
    struct({ name: text }), struct({ name: text }, { required: ['name'] }),
  ]; // prettier-ignore
  const names = ['host', 'hosts', 'hostName', 'size', 'sizeSeconds', 'name'];
  const schemaOf = (random: Random, depth: number) => {
    const keys = random.some(names, 0.35);
    const fields = keys.map((key) => [
      key,
      depth && random.some([1], 0.3).length ? schemaOf(random, depth - 1) : random.pick(values),
    ]);
    return struct(Object.fromEntries(fields), { required: random.some(keys, 0.15) });
  };
  let checked = 0;
  for (let run = 0; checked < 20 * SCALE; run++) {
    const random = new Random(SEED * 1e6 + run);
    const { config, gaps, conversions } = inYaml(
      crdOf('Widget', { v1: { spec: schemaOf(random, 1) }, v2: { spec: schemaOf(random, 1) } }),
    );
    if (gaps || !/move|reverse|at:/.test(config)) continue;
    const { findings } = (await checkLaws(conversions, { runs: 40 })).crds[0]!;
    expect
      .soft(
        findings.flatMap(({ severity, code, field, message }) =>
          severity === 'error' ? `${code} ${field} ${message}` : [],
        ),
        config,
      )
      .toEqual([]);
    checked++;
  }
});

test('matches each of many renamed fields with its own', () => {
  const fields = (suffix) =>
    Object.fromEntries(
      Array.from({ length: 300 }, (_, index) => [`limit${index}${suffix}`, described('The most that may be used.')]),
    );
  const moves = draftEdges(widget(fields(''), fields('Value')) as any)[0]!.steps;
  expect(moves.map(({ args }) => args)).toEqual(
    Object.keys(fields('')).map((name) => [`spec.${name}`, `spec.${name}Value`]),
  );
});

test('--yaml writes a config and values, and a second run prints only the edge that is missing', async () => {
  const versions = { v1: { spec: struct({ size: text }) }, v2: { spec: struct({ sizeName: text }) } };
  const cwd = folder({ 'crd.json': JSON.stringify(crdOf('Widget', versions)) });
  await crdshift(['init', 'crd.json', '--yaml'], { cwd });
  expect(readdirSync(cwd)).toEqual(['crd.json', 'crdshift.config.yaml', 'golden', 'values.yaml']);
  expect(await crdshift(['init', 'crd.json'], { cwd })).toMatchObject({
    code: 0,
    stdout: '',
    stderr: expect.stringContaining('nothing to draft'),
  });

  const v3 = { spec: struct({ sizeName: text, extras: struct({ metrics: flag }) }) };
  writeFileSync(join(cwd, 'crd.json'), JSON.stringify(crdOf('Widget', { ...versions, v3 })));
  const { stdout } = await crdshift(['init', 'crd.json'], { cwd });
  expect(stdout).toBe('  # widgets.example.com\n  - from: v2\n    to: v3\n    steps:\n      - added: [spec.extras]\n');
  appendFileSync(join(cwd, 'crdshift.config.yaml'), stdout);
  expect((await checkLaws(await loadConfig(join(cwd, 'crdshift.config.yaml')), { runs: 40 })).ok).toBe(true);
});

test.each([
  'crd: ./crds.yaml\nname: widgets.example.com\nbetween:\n- from: v1\n  to: v2',
  'crd: ./crds.yaml\nname: widgets.example.com\nbetween:\n    # The first.\n    - { from: v1, to: v2 }\n',
])('the draft can be appended to a config in another layout: %#', async (config) => {
  const spec = struct({ a: text });
  const crds = [
    crdOf('Gadget', { v1: { spec }, v2: { spec } }),
    crdOf('Widget', { v1: { spec }, v2: { spec }, v3: { spec } }),
  ];
  const cwd = folder({
    'crds.yaml': crds.map((crd) => JSON.stringify(crd)).join('\n---\n'),
    'crdshift.config.yaml': config,
  });
  const { stdout } = await crdshift(['init', 'crds.yaml'], { cwd });
  const conversions = readYamlConfig(config + stdout, 'crdshift.config.yaml');
  expect(conversions.map(({ edges }) => edges.map(({ to }) => to))).toEqual([['v2', 'v3'], ['v2']]);
});

test('beside a TypeScript config, the missing edge is TypeScript', async () => {
  const { dir } = await init(widget({ a: text }, { a: text }));
  const spec = struct({ a: text });
  writeFileSync(
    join(dir, 'crd.json'),
    JSON.stringify(crdOf('Widget', { v1: { spec }, v2: { spec }, v3: { spec: struct({}) } })),
  );
  const { stdout } = await crdshift(['init', 'crd.json'], { cwd: dir });
  expect(stdout).toBe("  // widgets.example.com\n  .between('v2', 'v3', removed('spec.a'))\n");
});

test('drafts only the CRDs that have several versions, even two of one kind', async () => {
  const versions = { v1: { spec: struct({ a: text }) }, v2: { spec: struct({ b: integer }) } };
  const crds = [
    crdOf('Widget', { v1: versions.v1 }, { group: 'a.example.com' }),
    ...['b', 'c'].map((name) => crdOf('Widget', versions, { group: `${name}.example.com` })),
  ];
  const { files } = draftProject(crds as any, 'crds.yaml', '.');
  expect(files.get('values.yaml')!.match(/widgets\.\w/g)).toEqual(['widgets.b', 'widgets.c']);
  expect(compile(Object.fromEntries([...files].filter(([name]) => name.endsWith('.ts'))))).toEqual([]);
});

test('overwrites nothing', async () => {
  const { project } = await init(widget({ a: text }, { a: text }));
  const dir = folder();
  writeFileSync(join(dir, 'Dockerfile'), 'mine');
  await expect(writeProject(project, dir)).rejects.toThrow('would overwrite Dockerfile');
  expect([readdirSync(dir), readFileSync(join(dir, 'Dockerfile'), 'utf8')]).toEqual([['Dockerfile'], 'mine']);
});

test('names a folder that it cannot write', async () => {
  const { project } = await init(widget({ a: text }, { a: text }));
  const where = join(folder({ file: '' }), 'file', 'below');
  await expect(writeProject(project, where)).rejects.toMatchObject({ code: 'unwritable-file', where, exitCode: 1 });
});

describe.skipIf(!hasShared)('the corpus', () => {
  test('gives projects that compile and start', async () => {
    const files = {};
    for (const name of corpusNames) {
      const { project, conversions } = await init(corpusCrd(name));
      await prepareConversions(conversions);
      for (const [file, content] of project.files)
        if (file.endsWith('.ts')) files[file.replace('crdshift', name)] = content;
    }
    expect(compile(files)).toEqual([]);
  });

  const moves = (name) =>
    draftEdges(corpusCrd(name)).flatMap(({ steps }) =>
      flatten(steps)
        .filter(({ rule }) => rule === 'move')
        .map(({ args }) => (args as string[]).join(' ').replaceAll('spec.', '')),
    );
  test("has Certificate's and Kueue's renames", () => {
    expect(moves('cert-manager-certificate')).toEqual([
      'organization subject.organizations',
      'keyAlgorithm privateKey.algorithm',
      'keyEncoding privateKey.encoding',
      'keySize privateKey.size',
      'emailSANs emailAddresses',
      'uriSANs uris',
    ]);
    expect(moves('kueue-clusterqueue')).toEqual([
      'cohort cohortName',
      'admissionChecks admissionChecksStrategy.admissionChecks',
    ]);
  });
});

test("the project's test holds it to its golden files, once they have results", async () => {
  const spec = struct({ a: text });
  const cwd = folder({ 'crd.json': JSON.stringify(crdOf('Widget', { v1: { spec }, v2: { spec } })) });
  await crdshift(['init', 'crd.json'], { cwd });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(fromRoot('.'), join(cwd, 'node_modules/crdshift'));
  const runTest = () => spawnSync(process.execPath, ['conversion.test.js'], { cwd, encoding: 'utf8' });
  expect(runTest().status).toBe(0);
  writeFileSync(join(cwd, 'golden/widget.v1.out.yaml'), '');
  expect(runTest()).toMatchObject({ status: 1, stdout: expect.stringContaining('error[golden]') });
});
