import { defineConversion } from 'crdshift';
import { expect, test } from 'vitest';
import { generatedCrdsOf } from '../support/xrds.js';
import { guardOf } from '../guard/support.js';
import { integer, listOf, struct, text } from '../support/schemas.js';
import { xnetsOf } from './support.js';

test("only the client-side syncer may replace a composite's items, though it leaves their entry behind", () => {
  const specOf = (fields) => struct({ pools: listOf(struct(fields)) });
  const [crd] = generatedCrdsOf(xnetsOf({ v1: specOf({ size: integer }), v2: specOf({ size: integer, zone: text }) }));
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
    apiVersion: 'example.com/v1',
    time: `2026-01-01T00:00:0${second}Z`,
  });
  const replacePools = (own: object, managedFields: object[], items: object[] = pools) => {
    const { metadata, ...rest } = composite(own);
    const old = { ...rest, metadata: { ...metadata, managedFields: [record('crossplane', 1)] } };
    return write(old, { ...old, metadata: { ...metadata, managedFields }, spec: { ...own, pools: items } });
  };

  const synced = replacePools({ claimRef }, [record('crossplane', 2)]);
  expect(convert(synced, 'v2').spec).toEqual({ claimRef, pools });
  expect(synced.metadata.annotations).toEqual({});
  const syncedAs = (items: object[]) =>
    convert(replacePools({ claimRef }, [record('crossplane', 2)], items), 'v2').spec;
  expect(syncedAs([{ size: 7 }, { size: 2 }]).pools).toEqual([{ size: 7 }, { size: 2 }]);
  expect(syncedAs([{ size: 1 }, { size: 2 }]).pools).toEqual([{ size: 1, zone: 'a' }, { size: 2 }]);
  // In the second of its last write, the syncer is known by the list that it owns.
  const sameSecond = { ...record('crossplane', 1), fieldsV1: { 'f:spec': { 'f:pools': {} } } };
  expect(replacePools({ claimRef }, [sameSecond], [{ size: 1 }]).metadata.annotations).toEqual({});
  expect(() => replacePools({}, [record('crossplane', 2)])).toThrow('doubtful-item');
  // Most controllers name no field manager either.
  expect(() => replacePools({ claimRef }, [record('crossplane', 1), record('autoscaler', 2)])).toThrow('doubtful-item');
});
