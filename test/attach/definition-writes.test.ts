import { expect, test } from 'vitest';
import { keepStanza } from '../../src/attach/definition-writes.js';
import { RECORD_ANNOTATION } from '../../src/attach/record.js';
import { pointingAt } from '../cluster/widgets.js';

const target = { url: 'https://127.0.0.1:9443/convert' };
const crd = (conversion: object, metadata = {}) => ({ metadata, spec: { conversion, versions: [] } });
const none = { strategy: 'None' };
const stanzaAfter = (oldObject: any, object: any, wasOurs = false) =>
  keepStanza({ object, oldObject, isStatus: false, fieldManager: undefined }, target, 'bmV3', wasOurs).conversion;

test('a replacement does not move a CRD from another release of crdshift, unless it names this one', () => {
  const theirs = pointingAt({ url: 'https://127.0.0.1:1/convert', caBundle: 'Y2E=' });
  const old = crd(theirs, { annotations: { [RECORD_ANNOTATION]: '{}' } });
  expect(stanzaAfter(old, crd(none))).toEqual(theirs);
  expect(stanzaAfter(old, crd(pointingAt(target)))).toBeUndefined();
  expect(stanzaAfter(crd(theirs), crd(none))).toMatchObject(pointingAt(target));
});

test("a controller's CRD gets a new stanza only if it has named this webhook before", () => {
  const owned = crd(none, {
    ownerReferences: [{ apiVersion: 'a.io/v1', kind: 'Operator', name: 'a', controller: true }],
  });
  expect(stanzaAfter(undefined, owned)).toBeUndefined();
  expect(stanzaAfter(undefined, owned, true)).toMatchObject(pointingAt(target));
});
