import { compileSchema, createConverter, defineConversion } from 'crdshift';
import { describe, expect, test } from 'vitest';
import { conform } from '../../src/schema/conform.js';
import { shapesOf } from '../../src/schema/shape.js';
import { corpusCrd, corpusNames, corpusObjects } from '../support/corpus.js';
import { hasShared } from '../support/shared.js';
import { withEntries } from './support.js';

describe.skipIf(!hasShared)('with no steps but dropping values whose type differs', () => {
  const names = corpusNames.filter((name) => corpusCrd(name).spec.versions.length > 1);

  test.each(names)('each object of %s goes to every other version and back unchanged', async (name) => {
    const crd = corpusCrd(name);
    const shapes = shapesOf(crd);
    const versions = [...shapes.keys()];
    const fitTo = (version: string) => (object: any) => ({
      ...(conform(object, shapes.get(version)!, { keepMistyped: (value) => value === null }) as object),
      metadata: object.metadata,
    });
    const chain = versions
      .slice(1)
      .reduce(
        (edges, to, index) =>
          edges.between(versions[index]!, to, { forward: fitTo(to), backward: fitTo(versions[index]!) }),
        defineConversion({ crd }),
      );
    const { convert } = await createConverter(chain);
    const schemas = new Map(
      crd.spec.versions.map(({ name, schema }) => [name, compileSchema(schema!.openAPIV3Schema!)]),
    );
    const stored = (object: any, version: string) =>
      schemas.get(version)!.applyDefaults(schemas.get(version)!.prune(object));

    const objects = corpusObjects(name).filter(({ version }) => shapes.has(version));
    expect(objects.length).toBeGreaterThan(0);
    for (const { file, version, object } of objects) {
      const source = stored(object, version);
      for (const other of versions.filter((each) => each !== version)) {
        const there = convert(source, other);
        expect(convert(there, version), `${file} by ${other}`).toEqual(source);
        expect(withEntries(convert(stored(there, other), version), {}), `${file} by ${other}`).toEqual(
          withEntries(source, {}),
        );
      }
    }
  });
});
