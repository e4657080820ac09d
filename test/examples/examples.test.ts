import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { printTypes } from '../../src/authoring/types.js';
import { loadConfig } from '../../src/config/load.js';
import { prepareKinds } from '../../src/config/prepare.js';
import { parseYaml } from '../../src/values/yaml.js';
import { runOn, versionOf, withoutRemainder } from '../support/conversions.js';
import { fromRoot } from '../support/shared.js';

const folders = readdirSync(fromRoot('examples')).filter((name) => !name.includes('.'));

describe.each(folders)('examples/%s', async (name) => {
  const path = (...parts) => join(fromRoot('examples'), name, ...parts);
  const find = (pattern) => readdirSync(path()).find((file) => pattern.test(file));
  const { kinds, warnings } = await prepareKinds(await loadConfig(path(find(/^crdshift\.config\./))));
  const objects = readdirSync(path('objects')).map((file) => ({
    file,
    object: parseYaml(readFileSync(path('objects', file), 'utf8')) as any,
  }));

  test('loads with no warning', () => {
    expect(warnings).toEqual([]);
  });

  const types = find(/\.types\.ts$/);
  test.runIf(types)('has the types that its CRDs give (vitest -u writes them)', async () => {
    await expect(printTypes(...kinds.map(({ crd }) => crd))).toMatchFileSnapshot(path(types));
  });

  test.each(objects)('$file is valid in every version, and loses nothing', async ({ object }) => {
    const { crd, conversion } = kinds.find((kind) => kind.crd.spec.names.kind === object.kind)!;
    const { convert, validate, expectLossless } = await runOn(crd, conversion);
    for (const version of crd.spec.versions) expect(validate(convert(object, version.name))).toEqual([]);
    expectLossless(object);
  });

  test('an object written out in several versions converts to the newest of them', async () => {
    let compared = 0;
    for (const { crd, conversion } of kinds) {
      const { convert } = await runOn(crd, conversion);
      const newestFirst = crd.spec.versions
        .toReversed()
        .flatMap((version) =>
          objects
            .map(({ object }) => object)
            .filter((object) => object.kind === crd.spec.names.kind && versionOf(object) === version.name),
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
