import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { CrdshiftError, explain } from '../../src/errors.js';
import { readCrds } from '../../src/files/crds.js';
import { stringifyYaml } from '../../src/yaml/text.js';
import { crdOfRoots, object } from '../support/crds.js';
import { hasShared, shared } from '../support/shared.js';

const schema = object({ size: { type: 'integer', description: 'How large,\nin µm.\n', minimum: 1 } });
const [widget, gadget] = [crdOfRoots({ v1: schema }), crdOfRoots({ v1: schema }, 'Gadget')];
const yaml = stringifyYaml(widget);

function folderWith(files: Record<string, string | Buffer>) {
  const folder = mkdtempSync(join(tmpdir(), 'crdshift-crds-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

const fileWith = (content: string | Buffer) => join(folderWith({ 'crd.yaml': content }), 'crd.yaml');

async function refusal(path: string) {
  const error = await readCrds(path).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(CrdshiftError);
  expect([error.exitCode, error.where]).toEqual([2, expect.stringContaining(path)]);
  return explain(error);
}

test.each(
  Object.entries({
    YAML: yaml,
    'a BOM and CRLF': `\ufeff${yaml.replaceAll('\n', '\r\n')}`,
    'UTF-16LE': Buffer.from(`\ufeff${yaml}`, 'utf16le'),
    'UTF-16BE': Buffer.from(`\ufeff${JSON.stringify(widget)}`, 'utf16le').swap16(),
    'CR alone': yaml.replaceAll('\n', '\r'),
    'other and empty documents': `---\n# A note.\n---\nkind: Service\n---\n${yaml}...\n---\n`,
    'the same CRD twice': `${yaml}---\n${yaml}`,
    "YAML 1.1's booleans": yaml.replace('served: true', 'served: yes'),
    JSON: JSON.stringify(widget, null, '\t'),
    'JSON with a BOM': `\ufeff${JSON.stringify(widget)}`,
    'JSON documents': `{"kind":"Service"}\n---\n${JSON.stringify(widget)}`,
    'a JSON stream': `{"kind":"Service","a":"}\\""}\n${JSON.stringify(widget, null, 2)}\n`,
    'a JSON array': JSON.stringify([widget]),
    'a List': stringifyYaml({ kind: 'List', items: [widget] }),
    "the apiserver's list": JSON.stringify({
      apiVersion: widget.apiVersion,
      kind: 'CustomResourceDefinitionList',
      items: [{ metadata: widget.metadata, spec: widget.spec }],
    }),
  }),
)('reads %s', async (_name, content) => expect(await readCrds(fileWith(content))).toEqual([widget]));

test('reads the manifests in a folder', async () => {
  const files = {
    'a.yml': yaml,
    'b.json': JSON.stringify(gadget),
    'kustomization.yaml': 'resources: []',
    'README.md': '{',
  };
  expect(await readCrds(folderWith(files))).toEqual([widget, gadget]);
});

test.each([
  ['an empty file', '', /found no CustomResourceDefinition/],
  ['an object of the CRD', 'kind: Widget', /only Widget/],
  ['a kustomization', 'resources: [a.yaml]', /kubectl kustomize/],
  ['a JSON patch', '- { op: add, path: /spec, value: 1 }', /a kustomize patch.*kubectl kustomize/s],
  ['a v1beta1 CRD', yaml.replace('k8s.io/v1', 'k8s.io/v1beta1'), /v1beta1 CRD.*controller-gen/s],
  ['a Helm template', `{{- if .Values.crds }}\n${yaml}{{- end }}`, /Helm template.*line 1.*helm template/s],
  ['UTF-16 cut short', Buffer.from(`\ufeff${yaml}`, 'utf16le').subarray(0, -1), /not UTF-8/],
  ['Latin-1', Buffer.from(yaml, 'latin1'), /not UTF-8/],
  ['tabs', yaml.replaceAll('  ', '\t'), /Tabs.*line \d/s],
  ['JSON cut short', JSON.stringify(widget).slice(0, -9), /not valid JSON/],
  ['protobuf cut short', 'k8s\0\n\x7fa', /damaged or cut short/],
  ['a quoted number', yaml.replace('minimum: 1', "minimum: '1'"), /properties\[size\].minimum must be a number/],
  ['a misspelt type', yaml.replace('integer', 'int'), /properties\[size\].type must be one of/],
  ['a misspelt keyword', yaml.replace('properties', 'propreties'), /propreties must be spelled properties/],
  ['a quoted default', yaml.replace('minimum: 1', "default: '1'"), /default must be of type integer/],
  ['a scope in lower case', yaml.replace('Cluster', 'cluster'), /must be Namespaced or Cluster/],
  ['a group that is no domain', yaml.replace('group: ', 'group: a/'), /group of .* must be a domain/],
  ['a Markdown fence', `\`\`\`yaml\n${yaml}\`\`\``, /Markdown fence/],
  ['a no-break space', yaml.replace(': ', ':\u00a0'), /no-break spaces/],
  ['a comment in JSON', `// A note.\n${JSON.stringify(widget, null, 2)}`, /remove the \/\/ comment/],
  ['two definitions', `${yaml}---\n${yaml.replace('minimum', 'maximum')}`, /defined twice/],
])('refuses %s, and says why', async (_name, content, why) => expect(await refusal(fileWith(content))).toMatch(why));

test('refuses a missing file', async () => expect(await refusal(join(folderWith({}), 'a'))).toMatch(/no such file/));

describe.skipIf(!hasShared)('files as people keep them', () => {
  const asFound = (name: string) => shared(`corpus/as-found/${name}`);

  test('CRDs among other objects, and in a List, are found', async () => {
    expect(await readCrds(asFound('multidoc-metallb-native.yaml'))).toHaveLength(7);
    expect((await readCrds(asFound('kubectl-list-reconstructed.yaml'))).length).toBeGreaterThan(1);
  });

  test.each(['karpenter-nodepools', 'kueue-clusterqueues', 'multidoc-metallb-crds'])(
    '%s is a Helm template',
    async (name) =>
      expect(await refusal(asFound(`helm-${name}.yaml`))).toMatch(/is a Helm template.*helm template CHART/s),
  );

  test.each([
    'json-patch-alertmanagerconfig.json',
    'kustomize-patch-cronjob-apiextensions-v1beta1.yaml',
    'kustomize-patch-cronjob.yaml',
    'kustomize-patch-metallb-review-versions.yaml',
    'kustomize-patch-placeholder-cabundle.yaml',
  ])('%s is a patch', async (name) =>
    expect(await refusal(asFound(name))).toMatch(/kustomize patch.*kubectl kustomize/s),
  );

  test('a Helm template that parses is read, with a warning', async () => {
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const [crd] = await readCrds(shared('corpus/cert-manager-certificate/crd.yaml'));
    expect(crd?.spec.versions).toHaveLength(4);
    expect(warn).toHaveBeenCalledExactlyOnceWith(expect.stringContaining('is a Helm template'));
  });
});
