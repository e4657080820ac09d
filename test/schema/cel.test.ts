import { expect, test } from 'vitest';
import { compileProgram } from '../../src/schema/cel/program.js';
import { compileSchema } from '../../src/schema/compile.js';
import { corpusCrd, corpusNames, corpusObjects } from '../support/corpus.js';
import { object } from '../support/crds.js';
import { hasShared } from '../support/shared.js';

const withRule = (rule: object) =>
  compileSchema(object({ spec: { ...object({ n: { type: 'integer' } }), 'x-kubernetes-validations': [rule] } }));

test.each([
  ['self.n >= oldSelf.n', /needs oldSelf/],
  ['self.n.newFunction()', /does not have the function newFunction/],
  ["'%s'.format([null]) == 'null'", /cannot format a null/],
  ['.5 < 1.0', /cannot parse/],
  ['lists.range(2000).all(a, lists.range(2000).all(b, true))', /too costly/],
  ['lists.range(3000).map(n, [n]).distinct().size() > 0', /too costly/],
  [`'aaaaaaaaaa'${".replace('a', 'aaaaaaaaaa')".repeat(7)} != ''`, /too costly/],
])('%s is not checked, and says why', (rule, reason) => {
  const schema = withRule({ rule });
  expect(schema.validate({ spec: { n: 1 } })).toEqual([]);
  expect(schema.unchecked({ spec: { n: 1 } })).toMatchObject([
    { field: 'spec', rule, reason: expect.stringMatching(reason) },
  ]);
  expect(schema.unchecked({})).toEqual([]);
});

test('a rule is not checked while a type is wrong', () => {
  expect(withRule({ rule: 'true' }).unchecked({ spec: { n: 'one' } })).toHaveLength(1);
});

test('optionalOldSelf runs as on a create', () => {
  expect(withRule({ rule: 'oldSelf.hasValue()', optionalOldSelf: true }).validate({ spec: {} })).toHaveLength(1);
});

test('fieldPath and messageExpression shape the violation', () => {
  const schema = withRule({
    rule: 'self.n < 2',
    fieldPath: '.n',
    messageExpression: "'over by ' + string(self.n - 1)",
  });
  expect(schema.validate({ spec: { n: 3 } })).toMatchObject([{ field: 'spec.n', message: 'over by 2' }]);
});

test.skipIf(!hasShared)('every rule in the corpus compiles, and only those that need oldSelf go unchecked', () => {
  const rulesIn = (node: any): string[] =>
    Object.entries(typeof node === 'object' ? (node ?? {}) : {}).flatMap(([key, held]: [string, any]) =>
      key === 'x-kubernetes-validations'
        ? held.flatMap((v: any) => [v.rule, v.messageExpression ?? []].flat())
        : rulesIn(held),
    );
  const rules = corpusNames.flatMap((name) => rulesIn(corpusCrd(name)));
  expect(rules.length).toBeGreaterThan(50);
  for (const rule of rules) expect(() => compileProgram(rule, ['self', 'oldSelf']), rule).not.toThrow();

  for (const name of corpusNames) {
    const schemas = new Map(
      corpusCrd(name).spec.versions.map((v) => [v.name, compileSchema(v.schema!.openAPIV3Schema!)]),
    );
    for (const { version, object } of corpusObjects(name)) {
      for (const { reason } of schemas.get(version)!.unchecked(object))
        expect(reason).toMatch(/oldSelf|other violations/);
    }
  }
});

// Kubernetes 1.34 does not take these in a new CRD, so it cannot be the judge.
test.each([
  '[3, 1, 2].sort() == [1, 2, 3] && [3, 1, 2].sortBy(n, -n) == [3, 2, 1] && [1, 2].reverse() == [2, 1]',
  '[1, 1, 2].distinct() == [1, 2] && [[1], [2, 3]].flatten() == [1, 2, 3] && [3, 1, 2].slice(1, 2) == [1]',
])('%s', (rule) => expect(compileProgram(rule, []).run({})).toBe(true));
