import { compileSchema, createConverter, type Conversion } from 'crdshift';
import { expect } from 'vitest';
import type { Crd } from '../../src/schema/crd.js';

export const versionOf = (object): string => object.apiVersion.split('/')[1];

export function withoutRemainder(object) {
  const { annotations = {}, ...metadata } = object.metadata;
  const own = Object.entries(annotations).filter(([key]) => !key.includes('.crdshift1/'));
  return { ...object, metadata: own.length ? { ...metadata, annotations: Object.fromEntries(own) } : metadata };
}

/** A conversion's edges, run against this CRD in place of its own. */
export async function runOn(crd: Crd, conversion: Conversion<any>) {
  const converter = await createConverter({ ...conversion, options: { crd } });
  const schemas = new Map(crd.spec.versions.map(({ name, schema }) => [name, compileSchema(schema!.openAPIV3Schema!)]));
  const schemaOf = (object) => schemas.get(versionOf(object))!;
  const stored = (object): any => schemaOf(object).applyDefaults(schemaOf(object).prune(object));
  const convert = (object, version: string): any => converter.convert(object, version);

  /** Through every version and back, with the defaults that an apiserver adds on the way. */
  const expectLossless = (object) => {
    for (const version of schemas.keys()) {
      const there = stored(convert(stored(object), version));
      // The other version's defaults may now ride along.
      const back = withoutRemainder(stored(convert(there, versionOf(object))));
      expect(back, `through ${version}`).toEqual(stored(object));
    }
  };

  /** Checks that nothing is lost, and gives what a client of the other version sees. */
  const view = (from: string, to: string, fields: object) => {
    const metadata = { name: 'a', namespace: 'team' };
    const object = { apiVersion: `${crd.spec.group}/${from}`, kind: crd.spec.names.kind, metadata, ...fields };
    const converted = withoutRemainder(convert(object, to));
    expectLossless(object);
    return converted;
  };
  return { convert, expectLossless, view, validate: (object) => schemaOf(object).validate(stored(object)) };
}
