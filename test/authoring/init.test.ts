import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkLaws, loadConfig } from 'crdshift/testing';
import { describe, expect, test } from 'vitest';
import { draftEdges, flatten } from '../../src/authoring/init/config-text.js';
import { draftProject, writeProject } from '../../src/authoring/init/project.js';
import { prepareConversions } from '../../src/config/prepare.js';
import { compile } from '../support/compile.js';
import { corpusCrd, corpusNames } from '../support/corpus.js';
import { crdOf, integer, listOf, mapOf, struct, text } from '../support/schemas.js';
import { folder } from '../support/server.js';
import { hasShared } from '../support/shared.js';

async function init(crd) {
  const dir = folder({
    'crd.json': JSON.stringify(crd, (_, value) => (typeof value === 'bigint' ? Number(value) : value)),
  });
  const project = await draftProject([crd], join(dir, 'crd.json'), dir);
  await writeProject(project, dir);
  return {
    dir,
    project,
    config: project.files.get('crdshift.config.ts')!,
    conversions: await loadConfig(join(dir, 'crdshift.config.ts')),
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
  [{ a: listOf(text) }, { a: listOf(struct({ name: text }, { required: ['name'] })) }, "wrap('name')"],
  [{ a: mapOf(struct({ x: text })) }, { a: listOf(struct({ name: text, x: text })) }, "entries('name')"],
  [{ a: listOf(struct({ colour: text })) }, { a: listOf(struct({ size: integer })) }, "removed('colour')"],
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
])('marks a gap that the check fails on: %#', async (v1, v2) => {
  const { config, conversions } = await init(widget(v1, v2));
  expect([config, (await checkLaws(conversions, { runs: 40 })).ok]).toEqual([
    expect.stringContaining('// TODO: spec.a'),
    false,
  ]);
});

test('drafts only the CRDs that have several versions, even two of one kind', async () => {
  const versions = { v1: { spec: struct({ a: text }) }, v2: { spec: struct({ b: integer }) } };
  const crds = [
    crdOf('Widget', { v1: versions.v1 }, { group: 'a.example.com' }),
    ...['b', 'c'].map((name) => crdOf('Widget', versions, { group: `${name}.example.com` })),
  ];
  const { files } = await draftProject(crds as any, 'crds.yaml', '.');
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
