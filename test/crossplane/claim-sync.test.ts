import { defineConversion } from 'crdshift';
import { expect, test } from 'vitest';
import { generatedCrdsOf } from '../../src/crossplane/derive.js';
import { mutate } from '../../src/guard/mutate.js';
import { guardOf } from '../guard/support.js';
import { integer, listOf, struct, text } from '../support/schemas.js';

test("the client-side syncer may replace a composite's items, though it leaves their entry behind", () => {
  const version = (name: string, fields) => ({
    name,
    served: true,
    referenceable: name === 'v1',
    schema: { openAPIV3Schema: struct({ spec: struct({ pools: listOf(struct(fields)) }) }) },
  });
  const [crd] = generatedCrdsOf({
    apiVersion: 'apiextensions.crossplane.io/v1',
    kind: 'CompositeResourceDefinition',
    metadata: { name: 'xnets.example.com' },
    spec: {
      group: 'example.com',
      names: { kind: 'XNet', plural: 'xnets' },
      versions: [version('v1', { size: integer }), version('v2', { size: integer, zone: text })],
    },
  });
  const { kind, convert, edit } = guardOf(defineConversion({ crd: crd! }).between('v1', 'v2'), crd);
  const claimRef = { apiVersion: 'example.com/v1', kind: 'Net', namespace: 'default', name: 'a' };
  const composite = (own: object) => {
    const spec = { ...own, pools: [{ size: 1, zone: 'a' }, { size: 2 }] };
    return convert({ apiVersion: 'example.com/v2', kind: 'XNet', metadata: { name: 'a' }, spec }, 'v1');
  };
  const pools = [{ size: 7 }];
  const bound = composite({ claimRef });

  expect(convert(edit(bound, { claimRef, pools }), 'v2').spec).toEqual({ claimRef, pools });
  expect(() => edit(composite({}), { pools })).toThrow('doubtful-item');
  const object = { ...bound, spec: { claimRef, pools } };
  const byHand = { oldObject: bound, object, isStatus: false, fieldManager: 'kubectl-edit' };
  expect(mutate(kind, byHand).denial?.code).toBe('doubtful-item');
});
