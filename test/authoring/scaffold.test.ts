import { mkdirSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readScaffold } from '../../src/authoring/kubebuilder/scaffold.js';
import { folder } from '../support/server.js';

const LISTED = 'resources: [../crd, ../certmanager]';

/** `certificates` has each Certificate's Secret by its name. */
function read(kustomization: string, certificates: Record<string, string>) {
  const root = folder();
  for (const name of ['default', 'certmanager']) mkdirSync(`${root}/config/${name}`, { recursive: true });
  writeFileSync(`${root}/config/default/kustomization.yaml`, kustomization);
  const documents = Object.entries(certificates).map(
    ([name, secret]) => `kind: Certificate\nmetadata: { name: ${name} }\nspec: { secretName: ${secret} }\n`,
  );
  writeFileSync(`${root}/config/certmanager/all.yaml`, ['kind: Issuer\n', ...documents, ''].join('---\n'));
  return readScaffold(root);
}

test.each([
  [LISTED, { ca: 'a', 'serving-cert': 'b' }, { name: 'serving-cert', secret: 'b' }],
  [LISTED, { 'metrics-certs': 'a', hooks: 'b' }, { name: 'hooks', secret: 'b' }],
  [LISTED, { 'metrics-certs': 'a' }, undefined],
  ['bases: [../certmanager/]', { hooks: 'a' }, { name: 'hooks', secret: 'a' }],
  ['{ resources: [../crd], bases: [../certmanager] }', { hooks: 'a' }, { name: 'hooks', secret: 'a' }],
  ['resources: [../crd]', { 'serving-cert': 'a' }, undefined],
])("finds the webhooks' Certificate for %s among %j", async (kustomization, certificates, expected) => {
  expect((await read(kustomization, certificates)).certificate).toEqual(expected);
});

test.each([
  ['', {}, 'no list of resources'],
  [`${LISTED}\nnameSuffix: -eu`, {}, 'nameSuffix'],
  [LISTED, { ca: 'a', hooks: 'b' }, 'several Certificates'],
  [LISTED, { hooks: '$(SERVICE_NAME)-cert' }, 'spec.secretName'],
])('refuses %j with %j', async (kustomization, certificates, words) => {
  await expect(read(kustomization, certificates)).rejects.toThrow(words);
});
