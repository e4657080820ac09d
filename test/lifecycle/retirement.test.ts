import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { defineConversion } from '../../src/convert/define.js';
import { CompiledConversion } from '../../src/convert/compiled.js';
import { withoutVersion } from '../../src/lifecycle/job/versions.js';
import { toFieldsV1, pathsOf } from '../../src/ownership/managed-fields.js';
import { Retirement } from '../../src/lifecycle/retire/retirement.js';
import { at, entries, fill, move, split } from '../../src/rules/index.js';
import { crdOf, objectOf } from '../support/schemas.js';
import { folder } from '../support/server.js';
import { gadgetConfig, gadgetCrd } from './gadgets.js';

const [text, whole] = [{ type: 'string' }, { type: 'integer' }];
const struct = (properties: object) => ({ type: 'object', properties });
const keyed = (properties: object) => ({
  type: 'array',
  items: struct({ name: text, ...properties }),
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': ['name'],
});

/** What a manager that owns `owned` of a v1 spec comes to own of the v2 spec. */
function moved([v1, v2]: object[], steps: any[], spec: object, owned: object, operation = 'Apply') {
  const crd: any = gadgetCrd('g.io', 'v2', ['v1', 'v2']);
  for (const [index, fields] of [v1, v2].entries())
    crd.spec.versions[index].schema.openAPIV3Schema = struct({ spec: struct(fields!) });
  const conversion = defineConversion({ crd }).between('v1', 'v2', ...steps);
  const managedFields = [{ manager: 'm', operation, apiVersion: 'g.io/v1', fieldsV1: { 'f:spec': owned } }];
  const old: any = { apiVersion: 'g.io/v1', kind: 'Gadget', metadata: { name: 'a', managedFields }, spec };
  const item: any = new CompiledConversion(conversion, crd).convert(old, 'v1', 'v2').object;
  return new Retirement(conversion, crd, 'v1').cleanupOf(item).change!.managedFields![0]!.fieldsV1?.['f:spec'];
}

describe('a manager that moves', () => {
  it('owns a renamed field, and its new parent only as an updater', () => {
    const args = [
      [
        { a: whole, b: whole },
        { p: struct({ a: whole }), b: whole },
      ],
      [move('spec.a', 'spec.p.a')],
      { a: 1, b: 2 },
      { 'f:a': {} },
    ] as [object[], any[], object, object];
    expect(moved(...args)).toEqual({ 'f:p': { 'f:a': {} } });
    expect(moved(...args, 'Update')).toEqual({ 'f:p': { '.': {}, 'f:a': {} } });
  });

  it('does not own what the steps fill in, unless it set that very value', () => {
    const schemas = [
      { a: whole, old: whole },
      { a: whole, n: whole },
    ];
    const steps = [move('spec.old', 'spec.n'), fill('spec.n', 5)];
    expect(moved(schemas, steps, { a: 1 }, { 'f:a': {} })).toEqual({ 'f:a': {} });
    expect(moved(schemas, steps, { a: 1, old: 5 }, { 'f:old': {} })).toEqual({ 'f:n': {} });
  });

  it("owns one field of an item without the item's key", () => {
    const schemas = [{ l: keyed({ a: whole, b: whole }) }, { m: keyed({ a: whole, b: whole }) }];
    const owned = { 'k:{"name":"x"}': { 'f:a': {} } };
    const spec = { l: [{ name: 'w' }, { name: 'x', a: 1, b: 2 }] };
    expect(moved(schemas, [move('spec.l', 'spec.m')], spec, { 'f:l': owned }, 'Update')).toEqual({ 'f:m': owned });
  });

  it('owns an item whose key is in part a default that the other version lacks', () => {
    const withDefault = {
      ...keyed({ a: whole, protocol: { ...text, default: 'TCP' } }),
      'x-kubernetes-list-map-keys': ['name', 'protocol'],
    };
    const owned = { 'f:l': { 'k:{"name":"x","protocol":"TCP"}': { '.': {}, 'f:name': {}, 'f:a': {} } } };
    expect(moved([{ l: withDefault }, { l: keyed({ a: whole }) }], [], { l: [{ name: 'x', a: 1 }] }, owned)).toEqual({
      'f:l': { 'k:{"name":"x"}': { '.': {}, 'f:name': {}, 'f:a': {} } },
    });
  });

  it('owns the items that its map entries become', () => {
    const schemas = [{ l: { type: 'object', additionalProperties: struct({ a: whole }) } }, { l: keyed({ a: whole }) }];
    const owned = { 'f:l': { 'f:x': { '.': {}, 'f:a': {} } } };
    expect(moved(schemas, [at('spec.l', entries('name'))], { l: { x: { a: 1 }, y: { a: 2 } } }, owned)).toEqual({
      'f:l': { 'k:{"name":"x"}': { '.': {}, 'f:a': {}, 'f:name': {} } },
    });
  });

  it('owns all the parts of a text that is split', () => {
    const schemas = [{ t: text }, { t: struct({ m: text, h: text }) }];
    const steps = [at('spec.t', split(' ', { fields: ['m', 'h'] }))];
    expect(moved(schemas, steps, { t: '5 6' }, { 'f:t': {} })).toEqual({ 'f:t': { 'f:m': {}, 'f:h': {} } });
  });

  it.each(['refuse', 'skip'])('shares a field made from several, where the steps %s a part of them', (manner) => {
    const join = ({ m, h, ...rest }: any) => {
      if (m && h) return { ...rest, t: `${m} ${h}` };
      if (manner === 'refuse' && (m ?? h)) throw new Error('both are needed');
      return rest;
    };
    const part = ({ t, ...rest }: any) => ({ ...rest, m: t?.split(' ')[0], h: t?.split(' ')[1] });
    const schemas = [
      { m: text, h: text, z: text },
      { t: text, z: text },
    ];
    const steps = [at('spec', { forward: join, backward: part })];
    expect(moved(schemas, steps, { m: '5', h: '6', z: 'z' }, { 'f:m': {} })).toEqual({ 'f:t': {} });
  });

  it('is dropped when nothing that it owns survives', () => {
    expect(moved([{ a: whole, b: whole }, { b: whole }], [], { a: 1, b: 2 }, { 'f:a': {} })).toBeUndefined();
  });
});

describe('what only the retiring version holds', () => {
  const tls = struct({ cert: text, key: text, ciphers: { type: 'array', items: text } });
  const spec = { size: 1, tls: { cert: 'c', key: 'k', ciphers: ['a', 'b'] }, ports: [{ name: 'a' }], none: { of: {} } };

  it.each([
    ['a hidden subtree is one field', [{}], ['spec.ports', 'spec.tls']],
    [
      'a parent that survives is not named',
      [{ tls: struct({ cert: text }), ports: keyed({}) }],
      ['spec.tls.ciphers', 'spec.tls.key'],
    ],
    [
      'one survivor is enough to keep a part',
      [{}, { tls: struct({ key: text }) }],
      ['spec.ports', 'spec.tls.cert', 'spec.tls.ciphers'],
    ],
  ])('%s', (_name, survivors, lost) => {
    const specs = [{ tls, ports: keyed({}), none: struct({ of: struct({}) }) }, ...survivors];
    const versions = specs.map((fields, index) => [`v${index + 1}`, { spec: struct({ size: whole, ...fields }) }]);
    const crd: any = crdOf('Widget', Object.fromEntries(versions), { storage: 'v2' });
    const conversion = survivors.reduce(
      (chain: any, _, index) => chain.between('v1', `v${index + 2}`),
      defineConversion({ crd }),
    );
    const item: any = new CompiledConversion(conversion, crd).convert(
      objectOf('Widget', 'v1', { spec }),
      'v1',
      'v2',
    ).object;
    expect(new Retirement(conversion, crd, 'v1').cleanupOf(item).lost.toSorted()).toEqual(lost);
  });
});

it('reads and writes fieldsV1 alike', () => {
  const fields = { 'f:a': { '.': {}, 'f:__proto__': {}, 'f:l': { 'v:"."': {}, 'k:{"n":1}': { 'f:.': {} } } } };
  expect(toFieldsV1(pathsOf(fields))).toEqual(fields);
});

describe.each(['rules', 'functions'] as const)('a middle version, with %s', (style) => {
  it.each(['v1', 'v3'])('leaves both ends their own fields under %s storage', async (storage) => {
    const [conversion] = await loadConfig(join(folder({ 'c.mjs': gadgetConfig('g.io', style) }), 'c.mjs'));
    const crd: any = gadgetCrd('g.io', storage);
    const [before, after] = [crd, withoutVersion(crd, 'v2')].map(
      (each) => new CompiledConversion(conversion!, each, { live: true }),
    );
    const write = (object: any, version: string, spec: object): any => {
      const view: any = before!.convert(object, storage, version).object;
      return before!.convert({ ...view, spec: { ...view.spec, ...spec } }, version, storage).object;
    };
    let item: any = { apiVersion: `g.io/${storage}`, kind: 'Gadget', metadata: { name: 'a' } };
    item = write(item, 'v1', { legacy: 'l', timeout: '5s' });
    item = write(item, 'v2', { shade: 's', colour: 'c' });
    item = write(item, 'v3', { extra: 'e' });

    const { change, lost } = new Retirement(conversion!, crd, 'v2').cleanupOf(item);
    expect([lost, Object.keys(change!.annotations!).map((key) => key.split('/')[1])]).toEqual([
      ['spec.shade'],
      ['spec.shade'],
    ]);
    const annotations = Object.fromEntries(
      Object.entries(item.metadata.annotations).filter(([key]) => !key.endsWith('shade')),
    );
    const cleaned = { ...item, metadata: { name: 'a', annotations } };
    const specs = { v1: { legacy: 'l', timeout: '5s' }, v3: { seconds: 5, colour: 'c', extra: 'e' } };
    for (const [version, spec] of Object.entries(specs)) {
      const view = after!.convert(cleaned, storage, version).object;
      expect(view.spec).toEqual(spec);
      const rewritten = after!.convert(view, version, storage).object;
      expect([rewritten.spec, after!.convert(rewritten, storage, version).object.spec]).toEqual([item.spec, spec]);
    }
  });
});
