// Repositories under rules whose effect depends on an object's values, and defaults below a missing parent.
import { at, defineConversion, move, union, when } from 'crdshift';
import { expect, test } from 'vitest';
import { crdOf, integer, listOf, struct, text } from '../../support/schemas.js';
import { convertTree, hasKubectl, indent, tree, widget } from './support.js';

const shared = {
  params: listOf(struct({ name: text, value: text })),
  git: struct({ url: text }),
  oci: struct({ url: text }),
};
const crd = crdOf('Widget', {
  v1: { spec: struct({ ...shared, image: text, auth: struct({ kind: text, name: text }) }) },
  v2: {
    spec: struct({ ...shared, region: text, type: text, auth: struct({ kind: text, name: text, secretName: text }) }),
  },
});
const config = defineConversion({ crd }).between(
  'v1',
  'v2',
  move('spec.params[name=region].value', 'spec.region'),
  move('spec.image', 'spec.params[name=image].value'),
  union('spec.type', { Git: 'git', OCI: 'oci' }),
  at('spec.auth', when("self.kind == 'Secret'", move('name', 'secretName'))),
);

const overlay = (settings: string, kind = 'Secret') =>
  tree({
    'base/kustomization.yaml': 'resources: [w.yaml]\n',
    'base/w.yaml': widget(`image: a\nparams: [{name: x, value: b}]\ngit: {url: u}\nauth: {kind: ${kind}, name: c}`),
    'prod/kustomization.yaml': `resources: [../base]\n${settings}\n`,
  });
const rewritten = async (dir: string, mode: 'write' | 'check' = 'check') =>
  (await convertTree(dir, { config, mode })).changed['prod/kustomization.yaml'];
const operations = (lines: string) => `patches:\n- target: {kind: Widget}\n  patch: |-\n${indent(lines, 4)}`;
const replacement = (from: string, to: string) =>
  `replacements:\n- source: {kind: Widget, fieldPath: ${from}}\n  targets:\n  - select: {kind: Widget}\n    fieldPaths:\n    - ${to}`;

test.each([
  [{}, 'scale:\n  size: 1'],
  [{ min: 4 }, 'scale:\n  size: 1'],
])('an old default is written below a missing parent whose default is %j', async (parent, written) => {
  const scale = struct({ size: { ...integer, default: 2 }, min: integer }, { default: parent });
  const versions = {
    v1: { spec: struct({ image: text, size: { ...integer, default: 1 } }) },
    v2: { spec: struct({ image: text, scale }) },
  };
  const scaled = defineConversion({ crd: crdOf('Widget', versions) }).between(
    'v1',
    'v2',
    move('spec.size', 'spec.scale.size'),
  );
  const { changed } = await convertTree(tree({ 'w.yaml': widget('image: a') }), { config: scaled });
  expect(changed['w.yaml']).toBe(widget(`image: a\n${written}`, { version: 'v2' }));
});

test('an appended item does not copy the items of the base into the patch', async () => {
  const dir = overlay(operations('- {op: add, path: /spec/params/-, value: {name: q, value: r}}'));
  expect(await rewritten(dir)).toMatch(
    /\|-\n {4}- \{op: add, path: \/spec\/params\/1, value: \{name: q, value: r\}\}\n$/,
  );
});

test('a JSON patch may add one member of a union before it removes the other, but not keep both', async () => {
  const add = '- {op: add, path: /spec/oci, value: {url: o}}';
  const dir = overlay(operations(`${add}\n- {op: remove, path: /spec/git}`));
  expect(await rewritten(dir, hasKubectl ? 'write' : 'check')).toContain('value: OCI');
  await expect(rewritten(overlay(operations(add)))).rejects.toThrow('v2 cannot hold spec.oci');
});

test('a replacement selects a new item by its name, not by its index', async () => {
  const dir = overlay(replacement('metadata.name', 'spec.image'));
  expect(await rewritten(dir)).toContain('- spec.params.[name=image].value\n');
});

test('a replacement may read what a condition reads, but not write it', async () => {
  expect(await rewritten(overlay(replacement('spec.auth.kind', 'spec.auth.name')))).toContain('spec.auth.secretName');
  const writing = overlay(replacement('metadata.name', 'spec.auth.kind'), 'ConfigMap');
  await expect(rewritten(writing)).rejects.toThrow('spec.auth.kind also decides');
});

test.each(['auth: {kind: "${KIND}", name: c}', 'params: [{name: "${NAME}", value: c}]'])(
  'a placeholder that a rule goes by is listed: %s',
  async (spec) => {
    const { changed, listed } = await convertTree(tree({ 'w.yaml': widget(spec) }), { config });
    expect([changed, Object.keys(listed)]).toEqual([{}, ['w.yaml:1']]);
  },
);

test('the advice for a template names items, discriminators and conditions', async () => {
  const spec =
    '{{- if .on }}\nimage: {{ .image }}\nparams:\n{{ .params }}\noci:\n  url: u\nauth:\n  name: c\n{{- end }}';
  const { listed } = await convertTree(tree({ 'w.yaml': widget(spec) }), { config });
  expect(listed['w.yaml:1']).toEqual([
    'spec.params[name=region].value -> spec.region',
    'spec.image -> spec.params[name=image].value',
    'spec.oci: also set spec.type to "OCI"',
    "spec.auth.name -> spec.auth.secretName, if self.kind == 'Secret'",
  ]);
});

test('a new item does not take the comments of one that became a field', async () => {
  const spec = 'image: a # pinned\nparams:\n# the place\n- name: region\n  value: eu # by law';
  const { changed, notes } = await convertTree(tree({ 'w.yaml': widget(spec) }), { config });
  expect(changed['w.yaml']).toContain('value: a # pinned\n');
  expect(changed['w.yaml']).toContain('region: eu # by law\n');
  expect(changed['w.yaml']).not.toContain('the place');
  expect(notes).toContain('1 comment went');
});
