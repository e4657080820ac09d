import { at, createConverter, defineConversion, wrap } from 'crdshift';
import { expect, test } from 'vitest';
import { struct } from '../support/schemas.js';
import { xnetsOf } from './support.js';

test("a value that steps put under one of Crossplane's names in a free-form spec is saved", async () => {
  const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const crd = xnetsOf({ v1: open, v2: struct({ parameters: open }) });
  const { convert } = await createConverter(
    defineConversion({ crd }).between('v1', 'v2', at('spec', wrap('parameters'))),
  );
  const compositionRef = { name: 'real' };
  const spec = { compositionRef, parameters: { size: 1, compositionRef: 'own', claimRef: 'own' } };
  const object = { apiVersion: 'example.com/v2', kind: 'XNet', metadata: { name: 'a' }, spec };
  const stored = convert(object, 'v1');
  expect(stored.spec).toEqual({ compositionRef, size: 1 });
  expect(convert(stored, 'v2')).toEqual(object);
});
