// Patches and settings whose objects `convert` cannot see, or whose build it cannot verify.
import { added, defineConversion, mapValues, move } from 'crdshift';
import { expect, test } from 'vitest';
import { crdOf, listOf, struct, text } from '../../support/schemas.js';
import { convertTree, tree, widget } from './support.js';

const flux = (target: string, patch: unknown) =>
  `apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\npatches:\n- target: ${target}\n  patch: '${JSON.stringify(patch)}'\n`;
const set = (path: string, value: unknown) => [{ op: 'add', path, value }];
const listedIn = async (files: Record<string, string>, options = {}) =>
  Object.keys((await convertTree(tree(files), options)).listed);

const spec = struct({ mode: text, image: text }, { required: ['image'] });
const respelled = defineConversion({ crd: crdOf('Widget', { v1: { spec }, v2: { spec } }) }).between(
  'v1',
  'v2',
  mapValues('spec.mode', { fast: 'Fast' }),
);

test.each<[string, unknown, boolean]>([
  ['{name: a}', set('/spec/size', 2), true],
  ['{labelSelector: app=a}', { kind: 'any', spec: { size: 2 } }, true],
  ['{kind: "Widget|Gadget"}', set('/spec/size', 2), true],
  ['{name: a}', [{ op: 'copy', from: '/spec/host', path: '/spec/image' }], true],
  ['{name: a, version: v1}', set('/spec/image', 'x'), true],
  ['{name: a}', set('/spec/image', 'x'), false],
  ['{name: a}', set('/spec/replicas', 2), false],
  ['{name: a}', { kind: 'any', metadata: { name: 'b', namespace: 'c', labels: { d: 'e' } } }, false],
  ['{name: a, version: v1}', set('/data/key', 'x'), false],
  ['{name: a, kind: Deployment}', set('/spec/size', 2), false],
])('a patch for %s with %j is listed: %s', async (target, patch, isListed) => {
  expect(await listedIn({ 'flux.yaml': flux(target, patch) })).toEqual(isListed ? ['flux.yaml:4'] : []);
});

test('a patch with no version is listed for a value that only the old version spells so', async () => {
  const patchOf = (mode: string) => flux('{kind: Widget}', set('/spec/mode', mode));
  const files = { 'old.yaml': patchOf('fast'), 'new.yaml': patchOf('Fast') };
  expect(await listedIn(files, { config: respelled })).toEqual(['old.yaml:4']);
});

test('an unused file is taken for a patch if it lacks a required field, or fields that its namesake has', async () => {
  expect(await listedIn({ 'tweak.yaml': widget('mode: fast') }, { config: respelled })).toEqual(['tweak.yaml:1']);
  const files = {
    'base/kustomization.yaml': 'resources: [w.yaml]',
    'base/w.yaml': widget('image: a\nkeep: 1'),
    'shared/tweak.yaml': widget('image: b'),
    'samples/whole.yaml': widget('image: b\nkeep: 2'),
  };
  expect(await listedIn(files)).toEqual(['shared/tweak.yaml:1']);
});

test('any namesake with more fields counts, unless it is in another namespace', async () => {
  const inNamespace = (namespace: string, spec: string) =>
    widget(spec).replace('name: a', `name: a\n  namespace: ${namespace}`);
  const files = {
    'a/kustomization.yaml': 'resources: [w.yaml]',
    'a/w.yaml': inNamespace('prod', 'image: a\nsize: 1'),
    'b/kustomization.yaml': 'resources: [w.yaml]',
    'b/w.yaml': inNamespace('test', 'image: a'),
    'shared/prod.yaml': inNamespace('prod', 'image: b'),
    'shared/test.yaml': inNamespace('test', 'image: b'),
  };
  expect(await listedIn(files)).toEqual(['shared/prod.yaml:1']);
});

test('an overlay that cannot be verified stops the run only if a setting may no longer fit', async () => {
  const convert = (spec: string, resource = "'https://git.invalid/base'") => {
    const settings = `resources: [w.yaml, ${resource}]\nlabels: [{pairs: {a: b}, fields: [{${spec}}]}]`;
    const files = { 'kustomization.yaml': settings, 'w.yaml': widget('tags: {}'), 'nameless.yaml': 'kind: Secret' };
    return convertTree(tree(files), { mode: 'write' });
  };
  const refusal = 'the field spec for spec/tags, which names no kind, may no longer';
  await expect(convert('path: spec/tags')).rejects.toThrow(refusal);
  await expect(convert('path: spec/tags', 'nameless.yaml')).rejects.toThrow(refusal);
  expect((await convert('path: spec/selector')).notes).toContain('not verified');
  expect((await convert('path: spec/tags, group: apps')).notes).toContain('not verified');
});

test('images stop an overlay that cannot be verified only if containers get another name', async () => {
  const containers = listOf(struct({ image: text }));
  const convert = (v2: object, rule: any) => {
    const crd = crdOf('Widget', { v1: { spec: struct({ containers }) }, v2: { spec: struct(v2) } });
    const settings = "resources: [w.yaml, 'https://git.invalid/base']\nimages: [{name: a, newTag: b}]";
    const dir = tree({ 'kustomization.yaml': settings, 'w.yaml': widget('containers: [{image: a}]') });
    return convertTree(dir, { mode: 'write', config: defineConversion({ crd }).between('v1', 'v2', rule) });
  };
  await expect(convert({ workers: containers }, move('spec.containers', 'spec.workers'))).rejects.toThrow('images may');
  const { notes } = await convert({ containers, initContainers: containers }, added('spec.initContainers'));
  expect(notes).toContain('not verified');
});
