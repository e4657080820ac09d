import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, linkSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { replaceFiles } from '../../../src/files/manifests.js';
import { findBinary, requireBinary } from '../../../src/testing/binaries.js';
import { CLI, crdshift } from '../../support/server.js';
import { fromRoot } from '../../support/shared.js';
import { convertTree, indent, tree, widget } from './support.js';

const OLD = widget('size: 1 # one\nkeep: 1');
const NEW = widget('replicas: 1 # one\nkeep: 1', { version: 'v2' });
const MOVE = 'spec.size -> spec.replicas';
const host = (rest: string) => `apiVersion: other.org/v1\nkind: Host\n${rest}`;

test.each<[string, string, (object: string) => string]>([
  ['a fence', 'a.md', (object) => `# Use\n\n\`\`\`yaml\n${object}\`\`\`\n\nexample.com/v1 is old.\n`],
  ['a fence in a list', 'a.md', (object) => `1. Apply:\n\n${indent(`~~~yml title="w"\n${object}~~~`, 3)}\n`],
  ['a quoted fence', 'a.md', (object) => `\`\`\`\n${object}\`\`\``.replace(/^/gm, '> ')],
  [
    'a fence that starts a list item',
    'a.md',
    (object) => `- \`\`\`sh\n  ls\n  \`\`\`\n\n1. \`\`\`yaml\n${indent(`${object}\`\`\``, 3)}\n`,
  ],
  [
    'a fence with blanks on an empty line',
    'a.md',
    (object) => indent(`\`\`\`\n${object}\n\`\`\``, 2).replace('\n\n', '\n  \n'),
  ],
  ['a value', 'a.yaml', (object) => host(`spec:\n  manifest:\n${indent(object, 4)}`)],
  ['a string', 'a.yaml', (object) => host(`data:\n  w.yaml: |\n${indent(object, 4)}  other: x\n`)],
])('an object in %s is converted', async (_name, file, around) => {
  expect(await convertTree(tree({ [file]: around(OLD) }))).toEqual({
    changed: { [file]: around(NEW) },
    listed: {},
    notes: '',
  });
});

test.each<[string, string | Buffer, string[]]>([
  [
    'w.yaml:2',
    `{{- if .Values.on }}\n${widget('size: {{ .Values.n }}\ntimeout: 1s\nports:\n  {{- toYaml .Values.ports }}\nlegacy: x')}{{- end }}\n`,
    [
      MOVE,
      'spec.timeout -> spec.policy.seconds: the value changes',
      'spec.ports[].name -> spec.listeners[].name',
      'spec.ports[].port -> spec.listeners[].number',
      'spec.legacy: v2 cannot hold it',
      'spec.keep: write out the old default, 7',
    ],
  ],
  [
    'quoted.yaml:1',
    widget('keep: 1\nmode: "{{ .Values.mode }}"'),
    ['spec.mode -> spec.policy.mode: the value changes'],
  ],
  ['install.sh:2', `kubectl apply -f - <<EOF\n${OLD}EOF\n`, [MOVE]],
  ['shell.md:3', `\`\`\`sh\ncat <<EOF\n${OLD}EOF\n\`\`\`\n`, [MOVE]],
  ['lossy.md:2', `\`\`\`yaml\n${widget('keep: 1\nlegacy: x')}\`\`\`\n`, ['spec.legacy: v2 cannot hold it']],
  ['shortened.md:2', `\`\`\`yaml\n${OLD.replace('spec:', '...\nspec:')}\`\`\`\n`, [MOVE]],
  [
    'by-group.yaml:4',
    host('patches:\n- target: {group: example.com}\n  patch: \'[{"op": "remove", "path": "/spec/size"}]\''),
    [MOVE],
  ],
  ['latin1.yaml:1', Buffer.from(`${OLD}# é\n`, 'latin1'), [MOVE]],
  ['unmarked.yaml:1', Buffer.from(OLD, 'utf16le'), [MOVE]],
  ['reference.yaml:3', host('spec: {scaleTargetRef: {apiVersion: example.com/v1, kind: Widget, name: a}}'), []],
  [
    'flux.yaml:4',
    host('patches:\n- target: {kind: Widget}\n  patch: \'[{"op": "remove", "path": "/spec/size"}]\''),
    [MOVE],
  ],
  ['crossplane.yaml:5', host(`resources:\n- base:\n${indent(OLD, 4)}  patches: [{toFieldPath: spec.size}]`), [MOVE]],
])('%s is listed with the fields to change, and the rest is converted', async (place, content, advice) => {
  const { changed, listed } = await convertTree(tree({ [place.split(':')[0]!]: content, 'rest.yaml': OLD }));
  expect([changed, listed]).toEqual([{ 'rest.yaml': NEW }, { [place]: advice }]);
});

test('files that have nothing to do with the config are passed over', async () => {
  const dir = tree({
    'tsconfig.json': '{\n  // a widget\n}\n',
    'other.yaml': '{{ if .x }}\napiVersion: example.com/v1\nkind: Gadget\n{{ end }}',
    'main.go': 'import "git.org/example.com/v1"',
    'logo.png': Buffer.from([0x89, 0, 0xff]),
  });
  expect(await convertTree(dir)).toEqual({ changed: {}, listed: {}, notes: '' });
});

test('a placeholder moves with a field whose value stays', async () => {
  const { changed } = await convertTree(tree({ 'a.yaml': widget('size: ${N}\nkeep: 1') }));
  expect(changed['a.yaml']).toBe(widget('replicas: ${N}\nkeep: 1', { version: 'v2' }));
});

test('nothing is skipped in silence', async () => {
  const dir = tree({ 'in/locked.yaml': OLD, 'in/.hidden/a.yaml': OLD, 'out/a.yaml': OLD });
  chmodSync(join(dir, 'in/locked.yaml'), 0o444);
  for (const [name, target] of Object.entries({ 'file.yaml': '../out/a.yaml', folder: '../out', 'gone.yaml': 'x' })) {
    symlinkSync(target, join(dir, 'in', name));
  }
  const { changed, listed, notes } = await convertTree(dir, { mode: 'write', paths: ['in'] });
  expect([changed, listed]).toEqual([{}, { 'in/file.yaml:1': [MOVE], 'in/locked.yaml:1': [MOVE] }]);
  expect(notes).toMatch(/folder: passed over.*\n.*gone.yaml: passed over.*\n.*\.hidden/);
});

test('a hard link still shares its content', async () => {
  const dir = tree({ 'a.yaml': 'old' });
  linkSync(join(dir, 'a.yaml'), join(dir, 'b.yaml'));
  await replaceFiles(new Map([[join(dir, 'a.yaml'), Buffer.from('new')]]));
  expect(readFileSync(join(dir, 'b.yaml'), 'utf8')).toBe('new');
});

test('if a file fails to take its place, those before it are put back', async () => {
  const dir = tree({ 'a.yaml': 'old', 'b.yaml/now-a-folder': '' });
  const contents = new Map(['a.yaml', 'b.yaml'].map((name) => [join(dir, name), Buffer.from('new')]));
  await expect(replaceFiles(contents)).rejects.toMatchObject({ code: 'unwritable-file', where: join(dir, 'b.yaml') });
  expect([readdirSync(dir), readFileSync(join(dir, 'a.yaml'), 'utf8')]).toEqual([['a.yaml', 'b.yaml'], 'old']);
});

test('accepting one loss does not accept another', async () => {
  const dir = tree({ 'a.yaml': widget('legacy: x\nports: [{name: a, typo: b}]') });
  await expect(convertTree(dir, { remainder: ['spec.legacy', 'spec.port'] })).rejects.toThrow(
    /v2: v1 has no field spec.ports\[0\].typo\n/,
  );
  const { notes } = await convertTree(dir, { remainder: ['spec.legacy', 'spec.ports[].typo'] });
  expect(notes).toContain('dropped: spec.legacy, spec.ports[0].typo');
});

describe('the command', () => {
  const config = `--config=${fromRoot('examples/cronjob/crdshift.config.ts')}`;
  const job = 'apiVersion: batch.example.com/v2\nkind: CronJob\nmetadata: {name: a}\nspec:\n  suspend: true\n';

  test('--check fails until --write has run, and a template keeps both at 1', async () => {
    const cwd = tree({ 'app/a.yaml': job, 'chart/t.yaml': job.replace('true', '{{ .Values.off }}') });
    const run = (...args: string[]) => crdshift(['convert', '--to=v3', config, ...args], { cwd });
    expect(await run('app', '--check')).toMatchObject({ code: 1, stdout: 'app/a.yaml: 1 to convert\n' });
    expect(await run('.', '--write')).toMatchObject({
      code: 1,
      stdout: 'app/a.yaml: 1 converted\n',
      stderr:
        /chart\/t.yaml:1: CronJob batch.example.com\/v2 was not converted: it is a template\n {2}spec.suspend -> /,
    });
    expect((await run('app', '--check')).code).toBe(0);
  });

  test('a Flux patch is listed if only the value of its field changes', async () => {
    const patch = '[{"op": "replace", "path": "/spec/schedule", "value": "5 * * * *"}]';
    const cwd = tree({ 'flux.yaml': host(`patches:\n- target: {kind: CronJob}\n  patch: '${patch}'\n`) });
    expect(await crdshift(['convert', '.', '--to=v3', '--check', config], { cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('flux.yaml:4: CronJob batch.example.com/v1 was not converted'),
    });
  });

  test('an interrupt during verification leaves no copy of the files', () => {
    const cwd = tree({ 'kustomization.yaml': 'resources: [a.yaml]\n', 'a.yaml': job });
    const PATH = tree({ kustomize: '#!/bin/sh\n[ "$2" = --help ] || kill -INT $PPID\n' });
    chmodSync(join(PATH, 'kustomize'), 0o755);
    const TMPDIR = tree({});
    const args = [CLI, 'convert', '.', '--to=v3', '--write', config];
    const { signal } = spawnSync(process.execPath, args, { cwd, env: { PATH, TMPDIR } });
    const copies = readdirSync(TMPDIR).filter((name) => name.startsWith('crdshift-'));
    expect([signal, copies, readFileSync(join(cwd, 'a.yaml'), 'utf8')]).toEqual(['SIGINT', [], job]);
  });

  test('a file that is saved during verification is not overwritten', () => {
    const cwd = tree({ 'kustomization.yaml': 'resources: [a.yaml]\n', 'a.yaml': job });
    const PATH = tree({ kustomize: '#!/bin/sh\necho edited > a.yaml\n' });
    chmodSync(join(PATH, 'kustomize'), 0o755);
    const args = [CLI, 'convert', '.', '--to=v3', '--write', config];
    const { status, stderr } = spawnSync(process.execPath, args, { cwd, env: { PATH }, encoding: 'utf8' });
    expect(stderr).toContain('was changed while convert ran');
    expect([status, readFileSync(join(cwd, 'a.yaml'), 'utf8')]).toEqual([1, 'edited\n']);
  });

  test('as a KRM function, it returns the ResourceList with its items converted', async () => {
    const list = (item: string) =>
      `apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n- ${indent(item, 2).trimStart()}functionConfig: {kind: Convert}\n`;
    const item = job.replace('{name: a}', "{name: a, annotations: {config.kubernetes.io/index: '0'}}");
    const converted = item.replace('v2', 'v3').replace('suspend:', 'policy:\n    paused:');
    const result = await crdshift(['convert', '-', '--to=v3', config], { input: list(item) });
    expect(result).toMatchObject({ code: 0, stdout: list(converted) });
  });

  // kubectl cannot run such a function.
  test.skipIf(!findBinary('kustomize'))('kustomize runs it as a KRM function, as the docs set it up', () => {
    const page = readFileSync(fromRoot('docs/converting.md'), 'utf8').split('## As a KRM function')[1]!;
    const blocks = [...page.matchAll(/^```\w+\n(.*?)^```/gms)].map(([, code]) => code!);
    const [script, settings, command] = blocks as [string, string, string];
    const dir = tree({
      'cronjob.yaml': job,
      'kustomization.yaml': settings,
      'to-v3.sh': script.replace('crdshift', `'${process.execPath}' '${CLI}'`).replace(/--config \S+/, `'${config}'`),
    });
    chmodSync(join(dir, 'to-v3.sh'), 0o755);
    const output = execFileSync(requireBinary('kustomize'), command.trim().split(' ').slice(1), {
      cwd: dir,
      encoding: 'utf8',
    });
    expect(output).toMatch(/^apiVersion: batch.example.com\/v3\n.*\n {2}policy:\n {4}paused: true\n/s);
  });
});

describe('golden files', () => {
  const golden = { 'golden/a.in.yaml': OLD, 'golden/a.v1.out.yaml': OLD, 'golden/b.refused.yaml': OLD };

  test('are passed over in a folder, with a note', async () => {
    expect(await convertTree(tree({ ...golden, 'w.yaml': OLD }))).toEqual({
      changed: { 'w.yaml': NEW },
      listed: {},
      notes: expect.stringMatching(
        /a\.in\.yaml.*a\.v1\.out\.yaml.*b\.refused\.yaml\. To convert a golden file, name it/,
      ),
    });
  });

  test('are converted if a kustomization uses them', async () => {
    const { changed, notes } = await convertTree(
      tree({ 'kustomization.yaml': 'resources: [a.in.yaml]', 'a.in.yaml': OLD }),
    );
    expect(changed).toEqual({ 'a.in.yaml': NEW });
    expect(notes).not.toContain('golden');
  });
});
