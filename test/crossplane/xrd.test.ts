import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { at, createConverter, defineConversion, move } from 'crdshift';
import { describe, expect, test } from 'vitest';
import { RECORD_ANNOTATION } from '../../src/attach/record.js';
import { judgeGeneratedCrd, keepStanza } from '../../src/attach/definition-writes.js';
import { generatedCrdsOf } from '../support/xrds.js';
import { authoredPartOf } from '../../src/crossplane/fields.js';
import { checkDefinition } from '../../src/files/check-xrd.js';
import { withValueAt } from '../../src/json/field.js';
import { DETACHED_ANNOTATION } from '../../src/kube/names.js';
import { RemainderAnnotations } from '../../src/remainder/annotations.js';
import { parseYaml } from '../../src/yaml/text.js';
import { crdshift, folder } from '../support/server.js';
import { fromRoot } from '../support/shared.js';

const GROUP = 'platform.example.com';
const TEXT = readFileSync(fromRoot('examples/crossplane/xrd.yaml'), 'utf8');
const LEGACY: any = parseYaml(TEXT);
const modern = (scope?: string) => ({
  ...LEGACY,
  apiVersion: 'apiextensions.crossplane.io/v2',
  spec: { ...LEGACY.spec, claimNames: undefined, scope },
});
const specOf = (crd: any) => crd.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties;
const objectOf = (kind: string, version: string, body: any) => ({
  apiVersion: `${GROUP}/${version}`,
  kind,
  ...body,
  metadata: { name: 'a', ...body.metadata },
});

/** A pair that keeps nothing it does not know. */
const converterFor = (crd: object) =>
  createConverter(
    defineConversion({ crd }).between(
      'v1alpha1',
      'v1beta1',
      at('spec', {
        forward: ({ engine, storageGB }) => ({ engine, storage: storageGB && { sizeGB: storageGB } }),
        backward: ({ engine, storage }) => ({ engine, storageGB: storage?.sizeGB }),
      }),
      move('status.address', 'status.endpoint'),
    ),
  );

describe('the CRDs of an XRD', () => {
  test.each([
    ['v1 with claims', LEGACY, ['Cluster', 'Namespaced'], 'claimRef'],
    ['v2', modern(), ['Namespaced'], 'crossplane'],
    ['v2 of scope Cluster', modern('Cluster'), ['Cluster'], 'crossplane'],
  ])('%s', (_title, xrd, scopes, field) => {
    const crds = generatedCrdsOf(xrd);
    expect(crds.map(({ spec }) => spec.scope)).toEqual(scopes);
    expect(specOf(crds[0])).toHaveProperty(field);
    for (const crd of [...crds, checkDefinition(xrd, 'xrd.yaml')]) {
      expect(crd.spec.versions.map(({ storage }) => storage)).toEqual([true, false]);
      expect(Object.keys(specOf(authoredPartOf(crd)))).toEqual(['engine', 'storageGB']);
    }
  });

  test("a name that only Crossplane's legacy scope takes is the author's in another scope", () => {
    const path = ['spec', 'versions', 0, 'schema', 'openAPIV3Schema', 'properties', 'spec', 'properties'];
    const xrd = withValueAt(modern(), [...path, 'writeConnectionSecretToRef'], { type: 'string' });
    expect(specOf(authoredPartOf(checkDefinition(xrd, 'xrd.yaml')))).toHaveProperty('writeConnectionSecretToRef');
  });

  test.each([
    [['spec', 'names'], undefined, 'kustomize patch'],
    [['spec', 'versions'], [], 'has no spec.versions'],
    [['spec', 'versions', 0], 'v1', 'has no schema'],
    [['spec', 'versions', 1, 'referenceable'], true, 'exactly one version'],
    [['spec', 'versions', 1, 'referenceable'], 'false', 'unquoted'],
    [['spec', 'versions', 0, 'schema', 'openAPIV3Schema', 'properties', 'spec'], 'text', 'needs a map'],
    [['spec', 'scope'], 'Namespaced', 'has claimNames'],
    [['spec', 'scope'], 'Global', 'must be one of'],
    [['spec', 'claimNames'], { kind: 'Database' }, 'needs a kind and a plural'],
  ])('%j set to %j is refused', (path, value, message) => {
    expect(() => checkDefinition(withValueAt(LEGACY, path, value), 'xrd.yaml')).toThrow(message);
  });
});

describe("Crossplane's own fields", () => {
  const status = { conditions: [{ type: 'Ready', status: 'True' }] };
  const composite = { compositionRef: { name: 'a' }, writeConnectionSecretToRef: { name: 'a', namespace: 'b' } };
  const claim = { resourceRef: { name: 'a' }, compositeDeletePolicy: 'Foreground' };

  test.each([
    ['a composite', LEGACY, 'XDatabase', composite],
    ['a claim', LEGACY, 'Database', claim],
    ['a claim of Crossplane 1', LEGACY, 'Database', { publishConnectionDetailsTo: { name: 'a' } }],
    ['a composite of Crossplane 2', modern(), 'XDatabase', { crossplane: { compositionRef: { name: 'a' } } }],
    ["a claim, under the cluster's CRD", generatedCrdsOf(LEGACY)[1]!, 'Database', claim],
  ])('pass a pair that drops them, with no annotation: %s', async (_title, crd, kind, own) => {
    const { convert } = await converterFor(crd);
    const old = objectOf(kind, 'v1alpha1', { spec: { engine: 'mysql', storageGB: 5, ...own }, status });
    const converted = convert(old, 'v1beta1');
    expect(converted).toEqual(
      objectOf(kind, 'v1beta1', { spec: { engine: 'mysql', storage: { sizeGB: 5 }, ...own }, status }),
    );
    expect(convert(converted, 'v1alpha1')).toEqual(old);
  });

  test("cannot be set by an entry, which a claim's author could pass to the composite", async () => {
    const crd = generatedCrdsOf(LEGACY)[0]!;
    const key = `${RemainderAnnotations.of(crd).prefix('v1beta1')}spec.resourceRefs`;
    const annotations = { [key]: '{"value":[{"apiVersion":"v1","kind":"Secret","name":"other"}]}' };
    const { convert } = await converterFor(crd);
    const forged = objectOf('XDatabase', 'v1alpha1', { metadata: { annotations }, spec: { engine: 'mysql' } });
    expect(convert(forged, 'v1beta1').spec).toEqual({ engine: 'mysql' });
  });

  test('cannot be named by a rule', async () => {
    const conversion = defineConversion({ crd: LEGACY }).between(
      'v1alpha1',
      'v1beta1',
      move('spec.engine', 'spec.compositionRef.name'),
    );
    await expect(createConverter(conversion)).rejects.toThrow('compositionRef');
  });

  test("may be under the author's constraints, which `check` leaves to the apiserver", async () => {
    const xrd = structuredClone(LEGACY);
    const own = { rule: "self.engine != ''" };
    for (const { schema } of xrd.spec.versions) {
      const root = schema.openAPIV3Schema;
      root['x-kubernetes-validations'] = [{ rule: 'has(self.spec.writeConnectionSecretToRef)' }];
      root.properties.spec.required.push('writeConnectionSecretToRef');
      root.properties.spec.oneOf = [{ required: ['compositionRef'] }, { required: ['compositionSelector'] }];
      root.properties.spec['x-kubernetes-validations'] = [{ rule: 'has(self.compositionUpdatePolicy)' }, own];
    }
    const [{ schema }]: any = authoredPartOf(checkDefinition(xrd, 'xrd.yaml')).spec.versions;
    expect(schema.openAPIV3Schema.properties.spec).toMatchObject({
      required: ['engine'],
      'x-kubernetes-validations': [own],
    });

    const config = readFileSync(fromRoot('examples/crossplane/crdshift.config.yaml'), 'utf8');
    const cwd = folder({ 'xrd.yaml': JSON.stringify(xrd), 'crdshift.config.yaml': config });
    const { code, stdout } = await crdshift(['check', '--runs=40', '--verbose'], { cwd });
    expect(code, stdout).toBe(0);
    expect(stdout).not.toMatch(/composition|connection/i);
  });

  test('show in no draft, type or finding', async () => {
    const cwd = folder({ 'xrd.yaml': TEXT, 'old.yaml': TEXT.replaceAll('minimum: 1', 'minimum: 0') });
    const texts = [(await crdshift(['types', 'xrd.yaml'], { cwd })).stdout];
    await crdshift(['init', 'xrd.yaml', '--yaml'], { cwd });
    texts.push(readFileSync(join(cwd, 'crdshift.config.yaml'), 'utf8'));
    for (const command of [
      'check --verbose',
      'diff xrd.yaml --against old.yaml',
      'explain --from v1alpha1 --to v1beta1',
    ])
      texts.push((await crdshift(command.split(' '), { cwd })).stdout);
    for (const text of texts) {
      expect(text).toContain('sizeGB');
      expect(text).not.toMatch(/composition|conditions|claimRef|resourceRef|connection/i);
    }
  });
});

test("entries under a claim's own kind are read, and then kept under the shared name", async () => {
  const crd = generatedCrdsOf(LEGACY)[1]!;
  const { convert } = await converterFor(crd);
  const [old, shared] = [new RemainderAnnotations(GROUP, 'Database'), RemainderAnnotations.of(crd)].map((each) => ({
    [`${each.prefix('v1beta1')}spec.backupSchedule`]: '{"value":"@daily"}',
  }));
  const claim = objectOf('Database', 'v1alpha1', { metadata: { annotations: old }, spec: { engine: 'mysql' } });
  const converted = convert(claim, 'v1beta1');
  expect(converted.spec.backupSchedule).toBe('@daily');
  expect(convert(converted, 'v1alpha1').metadata.annotations).toEqual(shared);
});

test("`diff` plans a new referenceable version with Crossplane's own steps", async () => {
  const [first, second] = LEGACY.spec.versions;
  const xrdWith = (version: object) => JSON.stringify(withValueAt(LEGACY, ['spec', 'versions'], [version]));
  const cwd = folder({ 'old.yaml': xrdWith(first), 'new.yaml': xrdWith({ ...second, referenceable: true }) });
  const { stdout } = await crdshift(['diff', 'new.yaml', '--against=old.yaml', '--json'], { cwd });
  expect(JSON.parse(stdout).crds[0].rollout.steps).toEqual([
    expect.stringContaining('Write Compositions for v1beta1'),
    'Apply the XRD, but with v1alpha1 still in it.',
    expect.stringContaining('crdshift migrate'),
    expect.stringContaining('Restart Crossplane'),
    expect.stringContaining('crdshift retire'),
  ]);
});

describe('a write to an XRD', () => {
  const target = { url: 'https://127.0.0.1:9443/convert' };
  const stanza = (clientConfig: object) => ({ strategy: 'Webhook', webhook: { clientConfig } });
  const ours = stanza({ ...target, caBundle: 'Y2E=' });
  const record = { [RECORD_ANNOTATION]: '{}' };
  const detached = { ...record, [DETACHED_ANNOTATION]: 'true' };
  const xrd = (conversion?: object, annotations?: object): any => ({
    apiVersion: 'apiextensions.crossplane.io/v1',
    kind: 'CompositeResourceDefinition',
    metadata: { annotations },
    spec: { conversion, versions: [] },
  });
  const decide = (oldObject: any, object: any) =>
    keepStanza({ object, oldObject, isStatus: false, fieldManager: undefined }, target, 'bmV3');

  test.each([
    ['a replacement', xrd(), { conversion: ours, metadata: { annotations: record } }],
    [
      'a replacement with an old caBundle',
      xrd(stanza({ ...target, caBundle: 'b2xk' })),
      { conversion: ours, metadata: { annotations: record } },
    ],
    ['an apply that drops the caBundle', xrd(stanza(target), record), { conversion: ours }],
    ["a replica's new caBundle", xrd(stanza({ ...target, caBundle: 'bmV3' }), record), {}],
    ['a move to another webhook', xrd(stanza({ url: 'https://127.0.0.1:1' })), {}],
    ['detaching', xrd(undefined, detached), {}],
  ])('%s', (_title, object, decision) => {
    expect(decide(xrd(ours, record), object)).toEqual(decision);
  });

  test('a detached XRD stays so when it is replaced, and its mark can be removed', () => {
    expect(decide(xrd(undefined, detached), xrd())).toEqual({ metadata: { annotations: detached } });
    expect(decide(xrd(undefined, detached), xrd(undefined, record))).toEqual({});
  });

  test('a detached XRD that regains a version with other fields is attached in the same write', () => {
    expect(decide(xrd(undefined, detached), LEGACY)).toMatchObject({ conversion: stanza(target) });
    expect(decide(xrd(undefined, detached), LEGACY).metadata).toEqual({ annotations: record });
  });

  test('its CRDs may lose their stanza only once it is detached', () => {
    expect(judgeGeneratedCrd(xrd(undefined, record), target).denial?.code).toBe('lost-stanza');
    expect(judgeGeneratedCrd(xrd(undefined, detached), target)).toEqual({});
  });

  test('a new XRD gets the stanza', () => {
    expect(decide(undefined, xrd()).conversion).toMatchObject(stanza({ ...target, caBundle: 'bmV3' }));
  });
});
