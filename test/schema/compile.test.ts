import { ObjectSerializer } from '@kubernetes/client-node/dist/gen/models/ObjectSerializer.js';
import { createConverter, defineConversion } from 'crdshift';
import { expect, test } from 'vitest';
import { compileSchema } from '../../src/schema/compile.js';
import { crdOfRoots, object } from '../support/crds.js';

const spec = (schema: object) => compileSchema(object({ spec: schema }));
const fields = (schema: object, value: unknown) =>
  spec(schema)
    .validate({ spec: value })
    .map(({ field }) => field);

test('prunes, defaults and validates without changing its argument', () => {
  const schema = spec(object({ replicas: { type: 'integer', minimum: 1, default: 1 } }));
  const given = Object.freeze({ spec: Object.freeze({ colour: 'red' }) });
  expect(schema.prune(given)).toEqual({ spec: {} });
  expect(schema.applyDefaults(given)).toEqual({ spec: { colour: 'red', replicas: 1 } });
  expect(schema.validate({ spec: { replicas: 0 } })).toEqual([
    { field: 'spec.replicas', message: 'must be at least 1', keyword: 'minimum', path: ['spec', 'replicas'] },
  ]);
});

test("takes client-node's typed models, as defineConversion does", async () => {
  const v1 = object({
    spec: {
      ...object({
        _default: { type: 'string', enum: ['a'], default: 'a' },
        free: { 'x-kubernetes-preserve-unknown-fields': true },
      }),
      'x-kubernetes-validations': [{ rule: 'has(self.free)' }],
    },
  });
  const crd = ObjectSerializer.deserialize(crdOfRoots({ v1, v2: v1 }), 'V1CustomResourceDefinition', '');
  const model = crd.spec.versions[0].schema.openAPIV3Schema;
  expect(model.properties.spec.properties._default).toMatchObject({ _default: 'a', _enum: ['a'] });

  const schema = compileSchema(model);
  expect(schema.applyDefaults({ spec: {} })).toEqual({ spec: { _default: 'a' } });
  expect(schema.validate({ spec: { _default: 'b', free: 1 } })).toMatchObject([{ field: 'spec._default' }]);
  expect(schema.validate({ spec: {} })).toMatchObject([{ field: 'spec' }]);
  const converter = await createConverter(defineConversion({ crd }).between('v1', 'v2'));
  const widget = { apiVersion: 'example.com/v1', kind: 'Widget', spec: { _default: 'a', free: { a: 1 } } };
  expect(converter.convert(widget, 'v2').spec).toEqual(widget.spec);
});

// Long differential runs found each of these.
test('an enum past int64 is rounded like the value', () => {
  const value = [2n ** 64n + 1n];
  expect(fields({ type: 'array', items: { type: 'number' }, enum: [value] }, value)).toEqual([]);
});

test('of failed branches, the one that looks deepest is reported', () => {
  const anyOf = [{ minItems: 3 }, { items: { maxLength: 0 } }];
  expect(fields({ type: 'array', items: { type: 'string' }, anyOf }, ['a'])).toEqual(['spec', 'spec[0]']);
});

test('a set of objects cannot be compared', () => {
  const items = { type: 'object', 'x-kubernetes-map-type': 'atomic' };
  const set = { type: 'array', items, 'x-kubernetes-list-type': 'set' };
  expect(fields({ ...set, 'x-kubernetes-validations': [{ rule: 'self == self' }] }, [{}])).toEqual(['spec']);
});

test('an owner reference has all four of its names, if only as empty text', () => {
  const { metadata } = spec({ type: 'object' }).prune({ metadata: { ownerReferences: [{ name: 'a' }] } });
  expect(metadata.ownerReferences).toEqual([{ apiVersion: '', kind: '', name: 'a', uid: '' }]);
});
