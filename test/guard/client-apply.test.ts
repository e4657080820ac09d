import { defineConversion, fill, move } from 'crdshift';
import { expect, test } from 'vitest';
import { convertApplied, LAST_APPLIED } from '../../src/convert/last-applied.js';
import { mutate } from '../../src/guard/mutate.js';
import { crdOf, objectOf, struct, text } from '../support/schemas.js';
import { guardOf } from './support.js';

const crd = crdOf('Widget', {
  v1: { spec: struct({ from: text, also: text, legacy: text }) },
  v2: { spec: struct({ allow: struct({ from: text, also: text, level: { ...text, default: 'low' } }), mode: text }) },
});
const steps = [move('spec.from', 'spec.allow.from'), move('spec.also', 'spec.allow.also'), fill('spec.mode', 'auto')];
const { kind } = guardOf(defineConversion({ crd }).between('v1', 'v2', ...steps), crd);

/** What the guard deletes when the manifest goes from `was` in v1 to `is` in v2, and kubectl leaves `live` as it is. */
function deletions(
  was: object,
  is: object,
  live: object,
  { write = {}, metadata = {}, sent = live, guard = kind } = {},
) {
  const withManifest = (version: string, manifest: object, spec: object) => {
    const annotations = { [LAST_APPLIED]: JSON.stringify(objectOf('Widget', version, { spec: manifest })) };
    return objectOf('Widget', 'v2', { metadata: { name: 'a', annotations, ...metadata }, spec });
  };
  const objects = { oldObject: withManifest('v1', was, live), object: withManifest('v2', is, sent) };
  const { deleted = [] } = mutate(guard, { ...objects, isStatus: false, fieldManager: 'kubectl', ...write });
  return deleted.map((field) => field.join('.'));
}
const allow = { from: 'a', also: 'b', level: 'low' };

test('a dropped field goes, and its struct too unless another writer has a value in it', () => {
  expect(deletions({ from: 'a', also: 'b' }, { allow: { from: 'a' } }, { allow })).toEqual(['spec.allow.also']);
  expect(deletions({ from: 'a', also: 'b' }, {}, { allow })).toEqual(['spec.allow']);
  expect(deletions({ from: 'a' }, {}, { allow })).toEqual(['spec.allow.from']);
});

test('what the manifest never had stays, as does what this write sets', () => {
  expect(deletions({ legacy: 'x' }, {}, { mode: 'manual' })).toEqual([]);
  expect(deletions({ from: 'a' }, {}, { allow }, { sent: { allow: { ...allow, from: 'c' } } })).toEqual([]);
});

test('only a client-side apply is finished', () => {
  const managedFields = [{ manager: 'kubectl', operation: 'Apply', apiVersion: 'example.com/v2' }];
  for (const options of [
    { write: { fieldManager: undefined } },
    { write: { isStatus: true } },
    { metadata: { managedFields } },
  ]) {
    expect(deletions({ from: 'a' }, {}, { allow }, options)).toEqual([]);
  }
});

test('an edit of the annotation alone deletes nothing that it still lists, or that did not move', () => {
  expect(deletions({ from: 'a', also: 'b' }, { from: 'a', also: 'b' }, { allow })).toEqual([]);
  const crd = crdOf('Widget', { v1: { spec: struct({ mode: text }) }, v2: { spec: struct({ mode: text }) } });
  const { kind: guard } = guardOf(defineConversion({ crd }).between('v1', 'v2'), crd);
  expect(deletions({ mode: 'a' }, {}, { mode: 'a' }, { guard })).toEqual([]);
});

test('a dropped field goes, with a warning, though both manifests have things that the apiserver does not store', () => {
  const manifest = (version: string, spec: object) =>
    JSON.stringify(objectOf('Widget', version, { metadata: { name: 'a', labels: {} }, spec: { ...spec, typo: 1 } }));
  const [oldObject, object] = [manifest('v1', { from: 'a' }), manifest('v2', {})].map((text) =>
    objectOf('Widget', 'v2', { metadata: { name: 'a', annotations: { [LAST_APPLIED]: text } }, spec: { allow } }),
  );
  expect(mutate(kind, { object: object!, oldObject, isStatus: false, fieldManager: 'kubectl' })).toMatchObject({
    deleted: [['spec', 'allow', 'from']],
    warnings: [expect.stringContaining('changed version: spec.allow.from')],
  });
});

test('a filled field is not taken for written because another field has the same value', () => {
  expect(deletions({ legacy: 'auto' }, {}, { mode: 'manual' })).toEqual([]);
  const manifest = { allow: { from: 'auto' } };
  expect(deletions({ from: 'auto' }, manifest, { ...manifest, mode: 'manual' })).toEqual([]);
});

test('a converted manifest has a filled value only if it stated it', () => {
  const crd = crdOf('Widget', {
    v1: { spec: struct({ name: text, mode: text }) },
    v2: { spec: struct({ policy: struct({ name: text, mode: text }) }) },
  });
  const steps = [
    move('spec.name', 'spec.policy.name'),
    move('spec.mode', 'spec.policy.mode'),
    fill('spec.policy.mode', 'auto'),
  ];
  const { kind } = guardOf(defineConversion({ crd }).between('v1', 'v2', ...steps), crd);
  const converted = (spec: object, mode = 'manual') => {
    const live = objectOf('Widget', 'v2', { spec: { policy: { name: 'a', mode } } });
    return convertApplied(objectOf('Widget', 'v1', { spec }), live, kind.compiled.annotations, kind.tryConvert)!.spec;
  };
  expect(converted({ name: 'a' }, 'auto')).toEqual({ policy: { name: 'a' } });
  expect(converted({ name: 'a' })).toEqual({ policy: { name: 'a' } });
  expect(converted({ mode: 'auto' })).toEqual({ policy: { mode: 'auto' } });
});

test("a value stays if the steps have joined another writer's field into it", () => {
  const crd = crdOf('Widget', {
    v1: { spec: struct({ host: text, port: text }) },
    v2: { spec: struct({ address: text }) },
  });
  const join = {
    forward: ({ spec: { host = '', port = '' }, ...rest }: any) => ({
      ...rest,
      spec: host || port ? { address: `${host}:${port}` } : {},
    }),
    backward: ({ spec: { address = ':' }, ...rest }: any) => {
      const [host, port] = address.split(':');
      return { ...rest, spec: { ...(host && { host }), ...(port && { port }) } };
    },
  };
  const { kind: guard } = guardOf(defineConversion({ crd }).between('v1', 'v2', join), crd);
  expect(deletions({ host: 'a' }, {}, { address: 'a:80' }, { guard })).toEqual([]);
  expect(deletions({ host: 'a' }, {}, { address: 'edited:' }, { guard })).toEqual(['spec.address']);
});
