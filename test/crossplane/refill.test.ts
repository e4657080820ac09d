import { expect, test } from 'vitest';
import { annotationsFor, currentRecordOf, RECORD_ANNOTATION } from '../../src/attach/record.js';
import { keepStanza } from '../../src/attach/definition-writes.js';
import { issueAuthority } from '../../src/pki/issue.js';
import { pointingAt } from '../cluster/widgets.js';

test('emptying the record of an XRD asks for a refill, and removing it, as a package does, does not', async () => {
  const target = { url: 'https://127.0.0.1:9443/convert' };
  const caBundle = (await issueAuthority()).cert;
  const record = { served: ['config'], cached: [{ id: 'config' }], revision: 1 };
  const spec = { conversion: pointingAt({ ...target, caBundle: btoa(caBundle) }) };
  const oldObject = { metadata: { annotations: annotationsFor(record, caBundle) }, spec };

  function cachedAfterWriting(annotations: Record<string, string>) {
    const object = { metadata: { annotations }, spec };
    const write = { object, oldObject, isStatus: false, fieldManager: undefined };
    const { metadata = object.metadata } = keepStanza(write, target, btoa(caBundle));
    return currentRecordOf({ metadata, spec } as any, target, record).cached.map(({ id }) => id);
  }

  expect(cachedAfterWriting({ [RECORD_ANNOTATION]: '' })).toEqual(['config', 'unknown']);
  expect(cachedAfterWriting({})).toEqual(['config']);
});
