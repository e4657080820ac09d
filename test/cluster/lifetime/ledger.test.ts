import { expect, test } from 'vitest';
import { Api } from './api.js';
import { Ledger } from './ledger.js';
import { View } from './view.js';

const api = new Api('example.com');

function viewOf(version: string, spec: object, carried?: string) {
  const annotations = carried ? { 'widget.v3.a379a6.crdshift1/x': `{"value":"${carried}"}` } : {};
  return new View(version, api.shapeOf(version), { metadata: { annotations }, spec });
}

/** A ledger in which each value was written to an empty object. */
function ledgerWith(version: string, values: Record<string, number>) {
  const ledger = new Ledger();
  for (const [place, serial] of Object.entries(values)) {
    ledger.write({ place, serial, value: `x${serial}`, version, writer: 'ann' }, viewOf(version, {}));
  }
  return ledger;
}

const kindsOf = (ledger: Ledger, ...views: View[]) => ledger.audit(views).map(({ kind }) => kind);

test.for([
  [[], { a: { spot: 'x1' }, b: {} }, undefined],
  [['lost'], { a: {}, b: {} }, undefined],
  [['not shown'], { a: {}, b: {} }, 'x1'],
  [['changed', 'lost'], { a: { spot: 'x2' }, b: {} }, undefined],
  [['moved', 'lost'], { a: {}, b: { spot: 'x1' } }, undefined],
] as const)('the ledger finds %j in %j, with %s carried', ([kinds, pools, carried]) => {
  const ledger = ledgerWith('v3', { 'spec.pools.a.spot': 1 });
  expect(kindsOf(ledger, viewOf('v3', { pools }, carried))).toEqual(kinds);
});

test('a value whose parent was deleted must stay away', () => {
  const ledger = ledgerWith('v3', { 'spec.tls.cipher': 1 });
  ledger.delete('spec.tls', viewOf('v1', { tls: {} }, 'x1'));
  expect(kindsOf(ledger, viewOf('v3', {}))).toEqual([]);
  expect(kindsOf(ledger, viewOf('v3', { tls: { cipher: 'x1' } }))).toEqual(['resurrected']);
});

test('a write excuses no value that it could not see', () => {
  const ledger = ledgerWith('v3', { 'spec.title': 1 });
  ledger.write({ place: 'spec.title', serial: 2, value: 'x2', version: 'v1', writer: 'bob' }, viewOf('v1', {}, 'x1'));
  const viewsWith = (carried?: string) => [
    viewOf('v1', { label: 'x2' }, carried),
    viewOf('v3', { title: 'x2' }, carried),
  ];
  expect(kindsOf(ledger, ...viewsWith('x1'))).toEqual([]);
  expect(kindsOf(ledger, ...viewsWith())).toEqual(['lost', 'lost']);
  // Once only one version is left, it is not enough that the value is carried.
  expect(kindsOf(ledger, viewsWith('x1')[1]!)).toEqual(['not shown']);
});

test('a refusal excuses only a value that it names and that no version can show', () => {
  const kindsAfter = (place: string, named: string) => {
    const ledger = ledgerWith('v1', { [place]: 1 });
    ledger.dropNamed([named], [viewOf('v3', {})]);
    return kindsOf(ledger, viewOf('v3', {}));
  };
  expect(kindsAfter('spec.legacy', 'spec.legacy')).toEqual([]);
  expect(kindsAfter('spec.legacy', 'spec.timeout')).toEqual(['lost']);
  expect(kindsAfter('spec.title', 'spec.title')).toEqual(['lost']);
});

test('a text must come back as it was spelled', () => {
  const ledger = new Ledger();
  ledger.write({ place: 'spec.timeout', serial: 90, value: '90s', version: 'v1', writer: 'ann' }, viewOf('v1', {}));
  expect(kindsOf(ledger, viewOf('v1', { timeout: '1m30s' }))).toEqual(['respelled']);
});
