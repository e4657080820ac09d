import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createConverter } from 'crdshift';
import { describe, expect, test } from 'vitest';
import certificate from '../../examples/certificate/crdshift.config.js';
import { printTypes } from '../../src/authoring/types/print.js';
import { loadConfig } from '../../src/config/load.js';
import { prepareConversions } from '../../src/config/prepare.js';
import { kindsOf } from '../../src/schema/crd.js';
import { parseYaml } from '../../src/yaml/text.js';
import { runOn, versionOf, withoutRemainder } from '../support/conversions.js';
import { exampleNames, fromRoot } from '../support/shared.js';

describe.each(exampleNames)('examples/%s', async (name) => {
  const path = (...parts) => join(fromRoot('examples'), name, ...parts);
  const find = (pattern) => readdirSync(path()).find((file) => pattern.test(file));
  const { compiled, warnings } = await prepareConversions(await loadConfig(path(find(/^crdshift\.config\./))));
  const objects = readdirSync(path('objects')).map((file) => ({
    file,
    object: parseYaml(readFileSync(path('objects', file), 'utf8')) as any,
  }));

  test('loads with no warning', () => {
    expect(warnings).toEqual([]);
  });

  const types = find(/\.types\.ts$/);
  test.each(types ? [types] : [])('%s is what its CRDs give (vitest -u writes it)', async (file) => {
    await expect(printTypes(...compiled.map(({ crd }) => crd))).toMatchFileSnapshot(path(file));
  });

  test.each(objects)('$file is valid in every version, and loses nothing', async ({ object }) => {
    const { crd, conversion } = compiled.find((each) => kindsOf(each.crd).includes(object.kind))!;
    const { convert, validate, expectLossless } = await runOn(crd, conversion);
    for (const version of crd.spec.versions) expect(validate(convert(object, version.name))).toEqual([]);
    expectLossless(object);
  });

  test('an object written out in several versions converts to the newest of them', async () => {
    let compared = 0;
    for (const { crd, conversion } of compiled) {
      const { convert } = await runOn(crd, conversion);
      const newestFirst = crd.spec.versions
        .toReversed()
        .flatMap((version) =>
          objects
            .map(({ object }) => object)
            .filter((object) => kindsOf(crd).includes(object.kind) && versionOf(object) === version.name),
        );
      for (const object of newestFirst) {
        const newest = newestFirst.find(({ metadata }) => metadata.name === object.metadata.name);
        if (newest === object) continue;
        expect(withoutRemainder(convert(object, versionOf(newest)))).toEqual(newest);
        compared++;
      }
    }
    expect(compared).toBeGreaterThan(0);
  });
});

test("tolerate lets Ed25519 reach every version under enforce: 'constraints'", async () => {
  const strictly = (edges) =>
    createConverter({ ...certificate, edges, options: { ...certificate.options, enforce: 'constraints' } });
  const spec = { privateKey: { algorithm: 'Ed25519' } };
  const object = { apiVersion: 'cert-manager.example.com/v1', kind: 'Certificate', spec };
  const tolerant = await strictly(certificate.edges);
  expect(tolerant.convert(object, 'v1beta1').spec).toEqual(spec);
  expect(tolerant.convert(object, 'v1alpha2').spec).toEqual({ keyAlgorithm: 'Ed25519' });

  const intolerant = await strictly(
    certificate.edges.map((edge) => ({ ...edge, steps: edge.steps.filter((step: any) => step.rule !== 'tolerate') })),
  );
  for (const version of ['v1beta1', 'v1alpha2'])
    expect(() => intolerant.convert(object, version)).toThrow('broken-constraint');
});
