import { readdirSync } from 'node:fs';
import { compileSchema } from 'crdshift';
import { describe, expect, test } from 'vitest';
import { diffCrd } from '../../src/authoring/diff/diff.js';
import { objectSourceOf } from '../../src/authoring/diff/objects.js';
import { Side } from '../../src/authoring/diff/side.js';
import { readCrds } from '../../src/files/crds.js';
import { KubeClient } from '../../src/kube/client.js';
import { ApiError } from '../../src/kube/status.js';
import { crdOf, free, integer, listMap, listOf, mapOf, objectOf, setOf, struct, text } from '../support/schemas.js';
import { fromRoot, hasShared } from '../support/shared.js';
import { diffOf, summaryOf } from './support.js';

const withField = (a: object | false) => crdOf('Widget', { v1: { spec: struct({ a, other: text }) } });
const ruled = (schema: object, ...rules: string[]) => ({
  ...schema,
  'x-kubernetes-validations': rules.map((rule) => ({ rule })),
});
const EMBEDDED = { 'x-kubernetes-embedded-resource': true };
const defaulted = { b: { ...text, default: 'x' } };
const pair = struct({ min: integer, max: integer, mode: text });
const keyedBy = (...keys: string[]) => ({
  ...listMap('name', {}),
  items: struct({ name: text, port: integer }, { required: ['name', 'port'] }),
  'x-kubernetes-list-map-keys': keys,
});

test.each<[string, object, object, unknown]>([
  ['type', text, integer, 'a'],
  ['type', { type: 'number' }, integer, expect.any(Number)],
  ['type', { 'x-kubernetes-int-or-string': true }, text, 1],
  ['enum', { ...text, enum: ['a', 'b'] }, { ...text, enum: ['a'] }, 'b'],
  ['bound', integer, { ...integer, maximum: 10 }, 11],
  ['bound', { ...integer, minimum: 5 }, { ...integer, minimum: 5, exclusiveMinimum: true }, 5],
  ['bound', { ...integer, maximum: 2n ** 60n }, { ...integer, maximum: 2n ** 60n - 1000n }, expect.any(BigInt)],
  [
    'bound',
    { ...text, pattern: '^x[0-9]+y$' },
    { ...text, pattern: '^x[0-9]+y$', maxLength: 253 },
    expect.stringMatching(/^.{254}$/),
  ],
  ['bound', setOf(text), { ...setOf(text), maxItems: 100 }, expect.objectContaining({ length: 101 })],
  ['bound', listMap('name', {}), { ...listMap('name', {}), maxItems: 1000 }, expect.objectContaining({ length: 1001 })],
  ['bound', listOf(text), listOf(text, { minItems: 1 }), []],
  ['bound', mapOf(text), { ...mapOf(text), maxProperties: 64 }, expect.objectContaining({ key1: expect.anything() })],
  ['pattern', { ...text, pattern: '^[a-z]+$' }, { ...text, pattern: '^[a-y]+$' }, expect.stringContaining('z')],
  [
    'pattern',
    { ...text, pattern: '^[a-z]+$' },
    { ...text, pattern: '^[a-z]{1,63}$' },
    expect.stringMatching(/^.{64}$/),
  ],
  ['rule', mapOf(text), ruled(mapOf(text), "!('reserved' in self)"), { reserved: expect.any(String) }],
  ['type', free, { ...free, ...EMBEDDED }, {}],
  ['format', text, { ...text, format: 'date' }, 'a'],
  ['list-type', listOf(text), setOf(text), ['a', 'a'].map(() => expect.any(String))],
  ['list-type', keyedBy('name', 'port'), keyedBy('name'), expect.objectContaining({ length: 2 })],
  ['alternatives', pair, { ...pair, oneOf: [{ required: ['min'] }, { required: ['max'] }] }, {}],
  ['rule', text, ruled(text, 'size(self) <= 63'), expect.stringMatching(/^.{64}$/)],
  ['rule', pair, ruled(pair, "!has(self.mode) || self.mode != 'Legacy' || has(self.max)"), { mode: 'Legacy' }],
  [
    'rule',
    pair,
    ruled(pair, '!has(self.min) || !has(self.max) || self.min <= self.max'),
    expect.objectContaining({ max: expect.anything() }),
  ],
])('a change of %s has a proof (%#)', async (code, before, after, value) => {
  const crds = [before, after].map(withField);
  const { findings } = await diffOf(crds[0], crds[1]);
  expect(findings).toMatchObject([{ severity: 'error', code, field: 'spec.a', from: 'v1', to: 'v1' }]);
  expect(findings[0]!.object!.spec).toEqual({ a: value });
  const isValid = crds.map(
    (crd) => compileSchema(crd.spec.versions[0]!.schema.openAPIV3Schema).validate(findings[0]!.object).length === 0,
  );
  expect(isValid).toEqual([true, false]);
});

test.each<[string, object, object | false, string[]]>([
  ['a removed field', struct({ b: text }), false, ['error field-removed spec.a']],
  ['pruning', free, struct({ b: text }), ['error pruning spec.a', 'error type spec.a.b']],
  [
    'keys that are no longer kept',
    { type: 'object', additionalProperties: true },
    struct({}),
    ['error pruning spec.a'],
  ],
  [
    'a resource that is no longer embedded',
    struct({}, EMBEDDED),
    struct({}),
    ['apiVersion', 'kind', 'metadata'].map((name) => `error field-removed spec.a.${name}`),
  ],
  [
    'a default that is spelt otherwise',
    struct(defaulted, { default: { b: 'x' } }),
    struct(defaulted, { default: {} }),
    [],
  ],
  ['a default that goes with its declaration', struct(defaulted), free, ['error default spec.a.b']],
  [
    'a narrower type with a new limit',
    { type: 'number', enum: [1, 2] },
    { ...integer, enum: [1] },
    ['error enum spec.a', 'warning type spec.a'],
  ],
  [
    'a free-form value that becomes a struct',
    { 'x-kubernetes-preserve-unknown-fields': true },
    struct({ b: text }),
    ['error pruning spec.a', 'error type spec.a'],
  ],
  [
    'a map whose objects are emptied',
    mapOf(struct({ b: text })),
    { type: 'object', additionalProperties: true },
    [expect.stringMatching(/^error field-removed spec.a.+b$/)],
  ],
  [
    'a null that is dropped beside another change',
    struct({ b: { ...text, nullable: true } }),
    struct({ b: text, c: text }, { required: ['c'] }),
    ['error required spec.a.c', 'warning nullable spec.a.b'],
  ],
  [
    'a null that was required',
    struct({ b: { ...text, nullable: true } }, { required: ['b'] }),
    struct({ b: text }, { required: ['b'] }),
    ['error nullable spec.a.b'],
  ],
  ['a new default', text, { ...text, default: 'x' }, ['error default spec.a']],
  ['a required field', listOf(pair), listOf({ ...pair, required: ['min'] }), ['error required spec.a[].min']],
  ['a new required field', struct({}), struct({ b: text }, { required: ['b'] }), ['error required spec.a.b']],
  ['a null in a list', listOf({ ...text, nullable: true }), listOf(text), ['error nullable spec.a[]']],
  ['a null that is dropped', { ...text, nullable: true }, text, ['warning nullable spec.a']],
  ['a list that becomes atomic', setOf(text), listOf(text), ['warning list-type spec.a']],
  ['a rule that means the same', ruled(integer, 'self > 0'), ruled(integer, 'self >= 1'), ['warning rule spec.a']],
  [
    'a default that breaks an old limit',
    struct({ b: text }, { maxProperties: 1 }),
    struct({ b: text, c: { ...text, default: 'c' } }, { maxProperties: 1 }),
    ['error refused spec.a.c'],
  ],
  ['a limit that the enum keeps', { ...text, enum: ['a'] }, { ...text, enum: ['a'], maxLength: 5 }, []],
  [
    'a respaced rule and a description',
    ruled(integer, 'self>0'),
    { ...ruled(integer, 'self > 0'), description: 'new' },
    [],
  ],
  [
    'looser limits',
    { ...integer, format: 'int32', maximum: 5, enum: [1] },
    { type: 'number', maximum: 6, nullable: true },
    [],
  ],
  ['a new struct with a required field', struct({}), struct({ b: struct({ c: text }, { required: ['c'] }) }), []],
])('%s', async (_name, before, after, expected) => {
  expect(summaryOf(await diffOf(withField(before), withField(after)))).toEqual(expected);
});

test('a new transition rule is shown by an update', async () => {
  const { findings } = await diffOf(withField(text), withField(ruled(text, 'self == oldSelf')));
  expect(findings).toMatchObject([{ severity: 'error', oldObject: { spec: { a: expect.any(String) } } }]);
  expect(findings[0]!.object!.spec).not.toEqual(findings[0]!.oldObject!.spec);
});

test('enums that differ only past what the message shows have different ids', async () => {
  const idOf = async (last: string) =>
    (await diffOf(withField(text), withField({ ...text, enum: ['a', 'b', 'c', 'd', 'e', last] }))).findings[0]!.id;
  expect(await idOf('x')).not.toBe(await idOf('y'));
});

test('an old rule that runs on a create, and cannot be run here, leaves no proof', async () => {
  const rule = { rule: 'oldSelf.hasValue() || unknownFunction(self)', optionalOldSelf: true };
  const old = { ...integer, 'x-kubernetes-validations': [rule] };
  expect(summaryOf(await diffOf(withField(old), withField({ ...old, maximum: 5 })))).toEqual(['warning bound spec.a']);
});

test('a limit on generateName is a finding', async () => {
  const limited: any = withField(text);
  limited.spec.versions[0].schema.openAPIV3Schema.properties.metadata = struct({
    generateName: { ...text, maxLength: 5 },
  });
  expect((await diffOf(withField(text), limited)).findings).toMatchObject([
    { code: 'bound', field: 'metadata.generateName' },
  ]);
});

test('a version that cannot be listed is an error, and the other findings stand', async () => {
  const [before, after] = [text, false as const].map((a) => new Side(withField(a) as any));
  const refusal = new ApiError({ code: 500, message: 'conversion webhook failed' }, 'GET widgets');
  const client: any = Object.assign(Object.create(KubeClient.prototype), { get: () => Promise.reject(refusal) });
  const objects = objectSourceOf(before!, [], client);
  const diff = await diffCrd(before!, after!, { objects, comparesResults: false });
  expect(summaryOf(diff)).toEqual(['error field-removed spec.a', 'error unlisted']);
});

test('real objects are counted and named', async () => {
  const fields = (maximum: number) => ({
    size: { ...integer, maximum },
    mode: { ...text, default: `${maximum}` },
    old: maximum > 5 && text,
  });
  const crds = [9, 5].map((maximum) => crdOf('Widget', { v1: { spec: struct(fields(maximum)) } }));
  const objects = Array.from({ length: 30 }, (_, index) =>
    objectOf('Widget', 'v1', {
      metadata: { name: `w${index}` },
      spec: { size: index % 10, ...(index === 7 ? { old: 'x' } : { mode: 'm' }) },
    }),
  );
  const { findings } = await diffOf(crds[0], crds[1], objects);
  expect(Object.fromEntries(findings.map(({ code, seenIn }) => [code, [seenIn!.count, seenIn!.names[0]]]))).toEqual({
    bound: [12, 'w6'],
    default: [1, 'w7'],
    'field-removed': [1, 'w7'],
  });
});

describe('a CRD', () => {
  const parts = { spec: struct({ a: text }), status: struct({}) };
  const richer = { ...parts, spec: struct({ a: text, b: text }) };
  const crd = (change: (spec: any) => unknown = () => {}, versions = { v1: parts, v2: parts }) => {
    const made: any = crdOf('Widget', versions);
    made.spec.names.shortNames = ['w'];
    made.spec.versions[1].selectableFields = [{ jsonPath: '.spec.a' }];
    change(made.spec);
    return made;
  };
  const strategy = (name: string) => (spec) => (spec.conversion = { strategy: name });
  const differing = (change?) => crd(change, { v1: parts, v2: richer });

  test.each<[string, any, any]>([
    ['error scope', crd(), crd((spec) => (spec.scope = 'Cluster'))],
    ['error pruning', crd((spec) => (spec.preserveUnknownFields = true)), crd()],
    ['error names', crd(), crd((spec) => (spec.names.shortNames = ['x']))],
    ['error not-served', crd(), crd((spec) => (spec.versions[1].served = false))],
    ['error not-served', crd(), crd((spec) => spec.versions.pop())],
    ['error stored-version', crd(), crd((spec) => spec.versions.shift())],
    [
      'error stored-version',
      { ...crd((spec) => (spec.versions[1].served = false)), status: { storedVersions: ['v1', 'v2'] } },
      crd((spec) => spec.versions.pop()),
    ],
    ['error subresource', crd(), crd((spec) => delete spec.versions[1].subresources)],
    ['error selectable-field', crd(), crd((spec) => delete spec.versions[1].selectableFields)],
    ['error strategy-none', crd(), differing()],
    ['error strategy-none', differing(strategy('Webhook')), differing(strategy('None'))],
    ['', differing(), crd(undefined, { v1: parts, v2: { ...parts, spec: struct({ a: text, b: text, c: text }) } })],
    ['', differing(strategy('None')), differing(strategy('None'))],
    ['', crd(), crd((spec) => Object.assign(spec.names, { singular: 'widget', listKind: 'WidgetList' }))],
  ])('gives "%s" (%#)', async (expected, before, after) => {
    expect(summaryOf(await diffOf(before, after)).join()).toBe(expected);
  });
});

describe.skipIf(!hasShared)("crdify's pairs (needs ../shared)", () => {
  const folder = fromRoot('../shared/corpus/crdify');
  // docs/diff.md explains why these are no error.
  const LOOSER = ['descriptionchanged', 'enumvalueadded', 'nullableadded', 'patternremoved', 'validchanges'];
  const WARNINGS = ['nullableremoved', 'requiredfieldadded'];
  const names = hasShared ? readdirSync(folder).filter((name) => /^[a-z]+$/.test(name)) : [];

  test.each(names)('%s', async (name) => {
    const [before, after] = await Promise.all(
      ['a', 'b'].map(async (file) => (await readCrds(`${folder}/${name}/${file}.yaml`))[0]),
    );
    const [worst] = summaryOf(await diffOf(before, after));
    expect(worst?.split(' ')[0]).toBe(
      LOOSER.includes(name) ? undefined : WARNINGS.includes(name) ? 'warning' : 'error',
    );
  });
});
