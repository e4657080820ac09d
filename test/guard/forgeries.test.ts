// Entries that no conversion wrote, and that act later or elsewhere than their key suggests.
import { deflateRawSync } from 'node:zlib';
import { defineConversion, move } from 'crdshift';
import { describe, expect, test } from 'vitest';
import { overOf } from '../../src/remainder/entry.js';
import { entriesOf, widget, withEntries } from '../remainder/support.js';
import { crdOf, integer, objectOf, struct, text } from '../support/schemas.js';
import { guardOf } from './support.js';

const mode = { ...text, enum: ['a', 'b'] };
const id = { ...text, 'x-kubernetes-validations': [{ rule: 'self == oldSelf', message: 'is immutable' }] };
const POOR = { spec: struct({ n: integer, tls: struct({ ca: text }) }), status: struct({ ready: text }) };
const RICH = {
  spec: struct({ n: integer, mode, id, tls: struct({ ca: text, mode }) }),
  status: struct({ ready: text, phase: text }),
};

function guarded(storage: string, options = {}) {
  const crd = crdOf('Widget', { v1: POOR, v2: RICH }, { storage });
  return guardOf(defineConversion({ crd, ...options }).between('v1', 'v2'), crd);
}

const keyOf = (group: string, name: string) => guarded('v1').kind.compiled.annotations.prefix(group) + name;
const forge = (object, group: string, name: string, entry: object) =>
  withEntries(object, { ...entriesOf(object), [keyOf(group, name)]: JSON.stringify(entry) });

describe.each(['v1', 'v2'])('with %s stored', (storage) => {
  const { convert, write } = guarded(storage);

  test.each(['v1', 'v2'])('a carried entry that is written through %s is held to the schema', (version) => {
    const old = convert(widget('v2', { n: 1, id: 'first' }), version);
    const carry = (name: string, entry: object) => write(old, forge(old, 'v2.carried', name, entry));
    expect(() => carry('spec.mode', { value: 'c' })).toThrow(/^forged-entry: .*spec.mode in v2/);
    expect(() => carry('spec.id', { value: 'second', over: overOf('first') })).toThrow(/^forged-entry: .*immutable/);
    expect(() => carry('spec.mode', { value: 'b' })).not.toThrow();
  });

  test.each([
    ['v2', { absent: true }],
    ['v2', { value: 1 }],
    ['v2', { value: {} }],
    ['v2.carried', { absent: true, over: overOf({ n: 1, mode: 'a' }) }],
  ])('an entry of %s for the whole spec, %j, costs no hidden field', (group, entry) => {
    const old = convert(widget('v2', { n: 1, mode: 'a' }), 'v1');
    const written = write(old, forge(old, group, 'spec', entry));
    expect(convert(convert(convert(written, 'v2'), 'v1'), 'v2').spec).toEqual({ n: 1, mode: 'a' });
  });

  test('an entry that is packed twice does not set the status', () => {
    const packed = (texts: object) => ({ deflate: deflateRawSync(JSON.stringify(texts)).toString('base64') });
    const inner = packed({ status: '{"create":true}', 'status.phase': '{"value":"forged"}' });
    // The plain entry makes the guard write the annotations afresh.
    const outer = packed({ 'packed-0': JSON.stringify(inner), 'status.ready': '{"value":"forged"}' });
    const created = write(undefined, forge(widget('v1', { n: 1 }), 'v2', 'packed-0', outer));
    expect(convert(created, 'v2').status).toBeUndefined();
  });
});

test('an entry cannot set a field while the rules are too costly to run', () => {
  const rule = 'lists.range(self).all(a, lists.range(self).all(b, true))';
  const n = { ...integer, 'x-kubernetes-validations': [{ rule }] };
  const crd = crdOf('Widget', { v1: { spec: struct({ n: integer }) }, v2: { spec: struct({ n, id }) } });
  const { convert, write } = guardOf(defineConversion({ crd }).between('v1', 'v2'), crd);
  const old = convert(widget('v2', { n: 1, id: 'first' }), 'v1');
  const costly = { ...old, spec: { n: 2000 } };
  expect(() => write(old, forge(costly, 'v2', 'spec.id', { value: 'second' }))).toThrow(
    /^forged-entry: .*spec.id in v2, whose CEL rules are too costly/,
  );
  expect(convert(write(old, costly), 'v2').spec).toEqual({ n: 2000, id: 'first' });
});

test('an entry that waits for its parent is judged when the parent comes', () => {
  const { write } = guarded('v1');
  const waiting = write(undefined, forge(widget('v1', { n: 1 }), 'v2', 'spec.tls.mode', { value: 'c' }));
  expect(() => write(waiting, { ...waiting, spec: { tls: { ca: 'x' } } })).toThrow(/^forged-entry: .*spec.tls.mode/);
  expect(entriesOf(write(waiting, { ...waiting, spec: { n: 2 } }))).toEqual({});
});

describe('an entry for a field that a step moves into the status', () => {
  const edges = (crd) =>
    defineConversion({ crd }).between('v1', 'v2').between('v2', 'v3', move('spec.phase', 'status.phase'));
  const old = objectOf('Widget', 'v1', { spec: { n: 1 }, status: { ready: 'yes' } });
  const forged = forge(old, 'v2', 'spec.phase', { value: 'forged' });

  test('is refused if its version is retired', () => {
    const crd = crdOf('Widget', { v1: POOR, v3: RICH });
    const { write } = guardOf(edges(crd), crd);
    expect(() => write(old, forged)).toThrow(/^forged-entry: .*status in v3/);
    expect(() => write(undefined, forged)).toThrow(/^forged-entry: .*status in v3/);
  });

  test('passes if the spec of a served version has that field', () => {
    const crd = crdOf('Widget', { v1: POOR, v2: { ...POOR, spec: struct({ n: integer, phase: text }) }, v3: RICH });
    const { convert, write } = guardOf(edges(crd), crd);
    expect(convert(write(old, forged), 'v2').spec.phase).toBe('forged');
  });
});

test('an overruled value of the status can be given up', () => {
  const old = forge(widget('v2', { n: 1 }), 'v2.overruled', 'status.phase', { value: 'old' });
  const { write } = guarded('v2');
  const emptied = write(old, withEntries(old, { [keyOf('v2.overruled', 'status.phase')]: '' }));
  expect(entriesOf(write(emptied, withEntries(emptied, {})))).toEqual({});
});

test('with remainder: false, entries from before can be deleted', () => {
  const old = guarded('v1').convert(widget('v2', { n: 1, mode: 'a' }), 'v1');
  expect(entriesOf(guarded('v1', { remainder: false }).write(old, widget('v1', { n: 1 })))).toEqual({});
});
