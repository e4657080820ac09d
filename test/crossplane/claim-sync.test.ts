import { defineConversion } from 'crdshift';
import { expect, test } from 'vitest';
import { generatedCrdsOf } from '../../src/crossplane/derive.js';
import { guardOf } from '../guard/support.js';
import { integer, listOf, struct, text } from '../support/schemas.js';

test("only the client-side syncer may replace a composite's items, though it leaves their entry behind", () => {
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
  const { convert, write } = guardOf(defineConversion({ crd: crd! }).between('v1', 'v2'), crd);
  const claimRef = { apiVersion: 'example.com/v1', kind: 'Net', namespace: 'default', name: 'a' };
  const composite = (own: object) => {
    const spec = { ...own, pools: [{ size: 1, zone: 'a' }, { size: 2 }] };
    return convert({ apiVersion: 'example.com/v2', kind: 'XNet', metadata: { name: 'a' }, spec }, 'v1');
  };
  const pools = [{ size: 7 }];
  const record = (manager: string, second: number) => ({
    manager,
    operation: 'Update',
    time: `2026-01-01T00:00:0${second}Z`,
  });
  const replacePools = (own: object, managedFields: object[]) => {
    const { metadata, ...rest } = composite(own);
    const old = { ...rest, metadata: { ...metadata, managedFields: [record('crossplane', 1)] } };
    return write(old, { ...old, metadata: { ...metadata, managedFields }, spec: { ...own, pools } });
  };

  const synced = replacePools({ claimRef }, [record('crossplane', 2)]);
  expect(convert(synced, 'v2').spec).toEqual({ claimRef, pools });
  expect(synced.metadata.annotations).toEqual({});
  expect(() => replacePools({}, [record('crossplane', 2)])).toThrow('doubtful-item');
  // Most controllers name no field manager either.
  expect(() => replacePools({ claimRef }, [record('crossplane', 1), record('autoscaler', 2)])).toThrow('doubtful-item');
});
