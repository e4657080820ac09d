import { expect, test } from 'vitest';
import { countUndoing } from '../../src/kube/undone.js';

const strategy = { 'f:spec': { 'f:conversion': { 'f:strategy': {} } } };
const record = (manager: string, second: number, rest = {}) => ({
  manager,
  time: `2026-01-01T00:00:0${second}Z`,
  ...rest,
});
const blamed = (...managedFields: object[]) => countUndoing(undefined, { metadata: { managedFields } } as any).by;

test('the last writer is blamed, but never crdshift or a writer of the status', () => {
  const status = record('kube-apiserver', 3, { subresource: 'status' });
  expect(blamed(record('late', 2), record('early', 1), record('crdshift', 3), status)).toBe('late');
});

test('of the writers in the last second, the owner of the strategy is blamed', () => {
  expect(blamed(record('operator', 1, { fieldsV1: strategy }), record('labeller', 1))).toBe('operator');
});
