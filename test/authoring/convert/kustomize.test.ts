import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { convertTree, hasKubectl, indent, tree, widget } from './support.js';

const BASE = {
  'base/kustomization.yaml': 'resources: [w.yaml]\n',
  'base/w.yaml': widget('image: a\nsize: 1\nkeep: 365\nhost: h\nports:\n- name: web\n  port: 80'),
};
const overlay = (settings: string, files = {}) =>
  tree({ ...BASE, 'prod/kustomization.yaml': `resources: [../base]\n${settings}\n`, ...files });
const patched = (spec: string) => overlay('patches:\n- path: p.yaml', { 'prod/p.yaml': widget(spec) });
const inline = (operations: string, version = 'v1') =>
  `patches:\n- target: {kind: Widget, version: ${version}}\n  patch: |-\n${indent(operations, 4)}`;
const replacement = (path: string, version = 'v1') =>
  `replacements:\n- source: {kind: Widget, fieldPath: metadata.name}\n  targets:\n  - select: {kind: Widget, version: ${version}}\n    options: {create: true}\n    fieldPaths:\n    - ${path}`;
const mode = hasKubectl ? 'write' : 'check';

afterEach(() => void vi.unstubAllEnvs());

test.each([
  ['gains no default', 'image: b', 'image: b'],
  ['still pins a value that the base has too', 'size: 1 # pinned', 'replicas: 1 # pinned'],
  ['has its null moved', 'size: null', 'replicas: null'],
  ['has its null moved by a hand-written step', 'host: null', 'hostname: null'],
  ['writes the old default where a null brought it back', 'keep: null', 'keep: 7'],
  ['writes the old default of an object that it adds', 'retry:\n  reason: x', 'backoff:\n  reason: x\n  limit: 3'],
  ['keeps its directive', 'tags:\n  $patch: replace\n  a: b', 'labels:\n  $patch: replace\n  a: b'],
])('a merge patch %s', async (_name, before, after) => {
  expect((await convertTree(patched(before))).changed['prod/p.yaml']).toBe(widget(after, { version: 'v2' }));
});

test.each([
  [
    inline('# busy\n- op: replace\n  path: /spec/size\n  value: 50 # for now'),
    inline('# busy\n- op: replace\n  path: /spec/replicas\n  value: 50 # for now', 'v2'),
  ],
  [
    inline('- {op: add, path: /spec/ports/-, value: {name: dns, port: 53}}'),
    inline('- {op: add, path: /spec/listeners/-, value: {name: dns, number: 53}}', 'v2'),
  ],
  [
    inline('- {op: add, path: /spec/timeout, value: 1m}'),
    inline('- {op: add, path: /spec/policy, value: {seconds: 60}}', 'v2'),
  ],
  [replacement('spec.ports.[name=web].name'), replacement('spec.listeners.[name=web].name', 'v2')],
  [
    'patches:\n- target: {kind: ConfigMap}\n  patch: |\n    - {op: add, path: /data/w, value: {apiVersion: example.com/v1, kind: Widget, spec: {size: 1, keep: 1}}}',
    'patches:\n- target: {kind: ConfigMap}\n  patch: |\n    - {op: add, path: /data/w, value: {apiVersion: example.com/v2, kind: Widget, spec: {replicas: 1, keep: 1}}}',
  ],
  [replacement('spec.ports.*.name'), replacement('spec.listeners.*.name', 'v2')],
  [replacement('spec.tags.[a.b/c]'), replacement('spec.labels.[a.b/c]', 'v2')],
  [
    'vars:\n- name: HOST\n  objref: {apiVersion: example.com/v1, kind: Widget, name: a}\n  fieldref: {fieldpath: spec.host}',
    'vars:\n- name: HOST\n  objref: {apiVersion: example.com/v2, kind: Widget, name: a}\n  fieldref: {fieldpath: spec.hostname}',
  ],
  [
    'labels:\n- pairs: {a: b}\n  fields: [{kind: Widget, version: v1, path: spec/tags, create: true}]',
    'labels:\n- pairs: {a: b}\n  fields: [{kind: Widget, version: v2, path: spec/labels, create: true}]',
  ],
])('a kustomization is rewritten in place: %#', async (before, after) => {
  const { changed, listed } = await convertTree(overlay(before), { mode });
  expect([changed['prod/kustomization.yaml'], listed]).toEqual([`resources: [../base]\n${after}\n`, {}]);
});

test('a built-in transformer is rewritten as a patch is', async () => {
  const transformer = (path: string) =>
    `apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: t}\ntarget: {kind: Widget}\npatch: '[{"op": "remove", "path": "${path}"}]'\n`;
  const { changed } = await convertTree(
    overlay('transformers: [t.yaml]', { 'prod/t.yaml': transformer('/spec/size') }),
    { mode },
  );
  expect(changed['prod/t.yaml']).toBe(transformer('/spec/replicas'));
});

test('a target that also picks a kind that stays loses its version', async () => {
  const other = 'apiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: g}\n';
  const settings = (version: string) =>
    `resources: [../base, g.yaml]\npatches:\n- target: {group: example.com${version}}\n  patch: '[{"op": "add", "path": "/metadata/labels", "value": {"a": "b"}}]'\n`;
  const dir = tree({ ...BASE, 'prod/g.yaml': other, 'prod/kustomization.yaml': settings(', version: v1') });
  expect((await convertTree(dir, { mode })).changed['prod/kustomization.yaml']).toBe(settings(''));
});

test.each([
  [
    'a replacement into a value that changes',
    () => overlay(replacement('spec.timeout')),
    /takes other values.*\n.*kustomization.yaml:8/,
  ],
  ['a loss', () => patched('legacy: x'), /v2 cannot hold spec.legacy\n.*p.yaml:1/],
  [
    'a placeholder in a value that changes',
    () => patched('mode: ${MODE}'),
    /spec.mode is filled in later.*\n.*p.yaml:1/,
  ],
  ['a result that the target refuses', () => patched(`image: ${'x'.repeat(21)}`), /v2 would refuse it: spec.image/],
  ['a patch that is a template', () => patched('size: {{ n }}'), /it is a template\n.*p.yaml:6/],
  [
    'an operation that does not apply',
    () => overlay(inline('- {op: remove, path: /spec/mode}')),
    /not apply.*\n.*yaml:5/,
  ],
  [
    'a target that would begin to match',
    () => overlay(inline('- {op: remove, path: /spec/image}', 'v2')),
    /by their version/,
  ],
])('%s stops the run, with its file and line', async (_name, make, message) => {
  await expect(convertTree(make())).rejects.toThrow(message);
});

test('an overlay whose base is not given stays as it is', async () => {
  const { changed, listed } = await convertTree(patched('size: 2'), { mode: 'write', paths: ['prod/p.yaml'] });
  expect([changed, listed]).toEqual([{}, { 'prod/p.yaml:1': ['spec.size -> spec.replicas'] }]);
});

test('a read-only patch keeps its base from changing', async () => {
  const dir = patched('size: 2');
  chmodSync(join(dir, 'prod/p.yaml'), 0o444);
  await expect(convertTree(dir, { mode: 'write' })).rejects.toThrow('p.yaml is read-only');
});

test('a patch for a remote base is listed, and the overlay is not built', async () => {
  vi.stubEnv('PATH', '');
  const dir = tree({
    'kustomization.yaml': 'resources: [file:///nowhere/base, w.yaml]\npatches:\n- path: p.yaml\n',
    'w.yaml': widget('keep: 1', { name: 'local' }),
    'p.yaml': widget('size: 2'),
  });
  const { changed, listed, notes } = await convertTree(dir, { mode: 'write' });
  expect([Object.keys(changed), Object.keys(listed)]).toEqual([['w.yaml'], ['p.yaml:1']]);
  expect(notes).toContain('not verified: it has a remote part');
  expect(notes).not.toContain('PATH');
});

describe('beside a base that is not in sight', () => {
  const ELSEWHERE = 'resources: [../base, not-checked-out]\n';
  const LABEL = '- {op: add, path: /metadata/labels, value: {a: b}}';
  const RESIZE = '- {op: replace, path: /spec/size, value: 2}';
  const named = (name: string) => inline(RESIZE).replace('kind: Widget', `kind: Widget, name: '${name}'`);
  const beside = (settings: string, files = {}) =>
    tree({ ...BASE, 'prod/kustomization.yaml': `${ELSEWHERE}${settings}\n`, ...files });

  test.each([
    ['a target with no name', inline(RESIZE), {}],
    ['a target whose name is a pattern', named('.*'), {}],
    ['a target of which only the version changes', inline(LABEL), {}],
    ['a replacement', replacement('spec.host'), {}],
    ['a field spec', 'labels:\n- pairs: {a: b}\n  fields: [{kind: Widget, path: spec/tags, create: true}]', {}],
    ['a component', 'components: [../big]', { 'big/kustomization.yaml': `kind: Component\n${inline(RESIZE)}\n` }],
    [
      'a patch file that is also used on an object in sight',
      '',
      {
        'prod/kustomization.yaml': 'resources: [not-checked-out]\npatches: [{path: ../p.yaml}]\n',
        'dev/kustomization.yaml': 'resources: [../base]\npatches: [{path: ../p.yaml}]\n',
        'p.yaml': widget('size: 2'),
      },
    ],
  ])('%s stops the run', async (_name, settings, files) => {
    await expect(convertTree(beside(settings, files))).rejects.toThrow('objects that are not in sight');
  });

  test('a target that names an object in sight is rewritten', async () => {
    expect((await convertTree(beside(named('a')))).changed['prod/kustomization.yaml']).toContain('/spec/replicas');
  });
});

test('a kustomization file that two folders share by a link is followed in each', async () => {
  const patch = '- {op: replace, path: /spec/size, value: 2}\n';
  const dir = overlay('patches: [{path: p.yaml, target: {kind: Widget}}]', {
    'prod/p.yaml': patch,
    'qa/p.yaml': patch,
  });
  symlinkSync('../prod/kustomization.yaml', join(dir, 'qa/kustomization.yaml'));
  const { changed } = await convertTree(dir, { mode });
  expect(changed['qa/p.yaml']).toBe(patch.replace('size', 'replicas'));
});

test('a path that looks like inline YAML is still a path', async () => {
  const { changed } = await convertTree(
    overlay("patches: [{path: '[eu].yaml', target: {kind: Widget}}]", {
      'prod/[eu].yaml': '- {op: remove, path: /spec/size}\n',
    }),
  );
  expect(changed['prod/[eu].yaml']).toContain('/spec/replicas');
});

test('it says when there is nothing to verify with, and that other overlays were not seen', async () => {
  vi.stubEnv('PATH', '');
  const { notes } = await convertTree(tree(BASE), { mode: 'write' });
  expect(notes).toMatch(/Neither kustomize nor kubectl is on PATH.\nOverlays outside .* were not seen/);
});

describe.skipIf(!hasKubectl)('the real kustomize', () => {
  test('stops a change that only it can see', async () => {
    const settings = 'labels:\n- pairs: {a: b}\n  fields: [{group: example.com, path: spec/tags, create: true}]';
    const dir = overlay(settings, { 'dev/kustomization.yaml': 'resources: [../base]\nnamespace: dev\n' });
    await expect(convertTree(dir, { mode })).rejects.toThrow(
      /^.*Widget a with other values in spec.labels.a, spec.tags.a\n.*prod.kustomization.yaml:1\n.*$/,
    );
  });

  test('verifies through links, and a generator whose data is converted', async () => {
    const settings =
      'resources: [linked]\nconfigMapGenerator:\n- {name: c, files: [w.yaml]}\nsecretGenerator:\n- {name: s, files: [w.yaml]}\n';
    const dir = tree({ ...BASE, 'prod/kustomization.yaml': settings, 'prod/w.yaml': widget('size: 3') });
    symlinkSync('../base', join(dir, 'prod/linked'));
    const { changed, notes } = await convertTree(dir, { mode });
    expect(Object.keys(changed)).toEqual(['base/w.yaml', 'prod/w.yaml']);
    expect(notes).toContain('Verified 1 kustomization');
  });
});

describe('a file that no kustomization uses', () => {
  test.each([
    ['prod/debug.yaml', 'a'],
    ['prod/old/debug.yaml', 'a'],
    ['hack/size-patch.yaml', 'b'],
    ['patches/size.yaml', 'b'],
  ])('is listed if it looks like a patch, and converted if it is named: %s', async (path, name) => {
    const dir = overlay('', { [path]: widget('size: 2', { name }) });
    const { changed, listed } = await convertTree(dir);
    expect(Object.keys(changed)).toEqual(['base/w.yaml']);
    expect(listed).toEqual({ [`${path}:1`]: ['spec.size -> spec.replicas'] });
    expect((await convertTree(dir, { paths: ['.', path] })).changed[path]).toContain('keep: 7');
  });

  test.each([
    ['prod/other.yaml', 'b'],
    ['examples/dispatcher.yaml', 'b'],
  ])('is otherwise a whole object: %s', async (path, name) => {
    const { changed } = await convertTree(overlay('', { [path]: widget('size: 2', { name }) }));
    expect(changed[path]).toContain('keep: 7');
  });
});
