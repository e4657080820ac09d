// A catalogue of converter bugs. Each has the law and the field that `check` must name, and a fixed twin that must pass.
import {
  added,
  at,
  defineConversion,
  duration,
  fill,
  mapValues,
  move,
  removed,
  renameKeys,
  split,
  tolerate,
  wrap,
} from 'crdshift';
import { crdOf, flag, integer, listMap, listOf, mapOf, struct, text } from '../support/schemas.js';

export interface Planted {
  finds: string;
  v1: object;
  v2: object;
  bug: any[];
  fixed: any[];
  /** What fixes it, where the schema allows too much. */
  samples?: object;
}

export const conversionOf = ({ v1, v2, samples }: Partial<Planted>, steps: any[], options = {}) =>
  defineConversion({
    crd: crdOf('Widget', { v1: { spec: v1! }, v2: { spec: v2! } }),
    samples: samples && { v1: samples as any },
    ...options,
  }).between('v1', 'v2', ...steps);

const same = (value) => value;
const pair = (forward: (value: any, context: any) => any, backward: (value: any) => any = same) => ({
  forward,
  backward,
});
const onSpec = (forward, backward = same) =>
  pair(
    (o) => ({ ...o, spec: o.spec && forward(o.spec) }),
    (o) => ({ ...o, spec: o.spec && backward(o.spec) }),
  );
const renaming =
  (from, to, convert = same) =>
  ({ [from]: value, ...rest }) => ({ ...rest, [to]: value === undefined ? undefined : convert(value) });
const oneOf = (...values) => ({ type: 'string', enum: values });
const small = { type: 'integer', minimum: 0, maximum: 1000 };
const both = (fields, more = {}) => ({ v1: struct(fields, more), v2: struct(fields, more) });
const renamed = (schema) => ({
  v1: struct({ a: schema }),
  v2: struct({ b: schema }),
  fixed: [move('spec.a', 'spec.b')],
});
const renamedBy = (schema, forward, backward = same) => ({
  ...renamed(schema),
  bug: [onSpec(renaming('a', 'b', forward), renaming('b', 'a', backward))],
});
const many = Object.fromEntries(
  Array.from({ length: 300 }, (_, index) => [`field${index}`, struct({ a: text, b: listOf(struct({ c: text })) })]),
);
let calls = 0;

export const planted: Record<string, Planted> = {
  'a rename that nobody mapped': { finds: 'unmapped spec.a', ...renamed(text), bug: [] },
  'text that only the old version lets be long': {
    finds: 'invalid-output spec.b',
    v1: struct({ a: text }),
    v2: struct({ b: { ...text, maxLength: 253 } }),
    bug: [move('spec.a', 'spec.b')],
    fixed: [move('spec.a', 'spec.b'), tolerate('spec.b')],
  },
  'a list that only the old version lets be long': {
    finds: 'invalid-output spec.a',
    v1: struct({ a: listOf(text) }),
    v2: struct({ a: listOf(text, { maxItems: 32 }) }),
    bug: [],
    fixed: [tolerate('spec.a')],
  },
  'a new field that no rule names': {
    finds: 'unmapped spec.b',
    v1: struct({ a: text }),
    v2: struct({ a: text, b: text }),
    bug: [],
    fixed: [added('spec.b')],
  },
  'a forgotten child of a moved parent': {
    finds: 'unmapped spec.a.y',
    v1: struct({ a: struct({ x: text, y: text }) }),
    v2: struct({ b: struct({ x: text, z: text }) }),
    bug: [move('spec.a', 'spec.b'), added('spec.b.z')],
    fixed: [move('spec.a', 'spec.b', move('y', 'z'))],
  },
  'a forgotten sibling of a moved field': {
    finds: 'unmapped spec.a.y',
    v1: struct({ a: struct({ x: text, y: text }) }),
    v2: struct({ x: text }),
    bug: [move('spec.a.x', 'spec.x')],
    fixed: [removed('spec.a.y'), move('spec.a.x', 'spec.x')],
  },
  'a rename inside list items that nobody mapped': {
    finds: 'unmapped spec.steps[].resources',
    v1: struct({ steps: listOf(struct({ name: text, resources: text })) }),
    v2: struct({ steps: listOf(struct({ name: text, compute: text })) }),
    bug: [],
    fixed: [at('spec.steps[]', move('resources', 'compute'))],
  },
  'a copy, field by field, that forgets one': {
    finds: 'unmapped spec.c',
    ...both({ a: text, b: text, c: text }),
    bug: [
      at(
        'spec',
        pair(({ a, b }) => ({ a, b })),
      ),
    ],
    fixed: [
      at(
        'spec',
        pair(({ a, b, c }) => ({ a, b, c })),
      ),
    ],
  },
  'one forgotten field among 1,500': {
    finds: 'unmapped spec.field217.b[].c',
    ...both(many),
    bug: [
      onSpec((spec) => ({
        ...spec,
        field217: spec.field217 && { ...spec.field217, b: spec.field217.b?.map(() => ({})) },
      })),
    ],
    fixed: [onSpec(same)],
  },
  'a field lost in one branch': {
    finds: 'unmapped spec.a',
    ...both({ mode: oneOf('modern', 'legacy'), a: text }),
    bug: [onSpec((spec) => (spec.mode === 'legacy' ? { mode: spec.mode } : spec))],
    fixed: [onSpec(same)],
  },
  'a crash on one word': {
    finds: 'refused spec.a',
    ...both({ a: text }),
    bug: [
      at(
        'spec.a',
        pair((a) => (a === 'legacy' ? a.no.such : a)),
      ),
    ],
    fixed: [],
  },
  'dropped labels': {
    finds: 'unmapped metadata.labels.*',
    ...both({ a: text }),
    bug: [pair((o) => ({ ...o, metadata: { ...o.metadata, labels: undefined } }))],
    fixed: [pair(same)],
  },
  'a misspelt key in the result of a pair': {
    finds: 'pruned-output spec.replica',
    ...renamed(text),
    bug: [onSpec(renaming('a', 'replica'), renaming('b', 'a'))],
  },
  'a parent moved before its child': {
    finds: 'idle-rule spec.a.y',
    v1: struct({ a: struct({ x: text, y: text }) }),
    v2: struct({ b: struct({ x: text }), y: text }),
    bug: [move('spec.a', 'spec.b'), move('spec.a.y', 'spec.y')],
    fixed: [move('spec.a.y', 'spec.y'), move('spec.a', 'spec.b')],
  },
  'a rule that a move has starved': {
    finds: 'idle-rule spec.a',
    ...renamed(text),
    bug: [move('spec.a', 'spec.b'), mapValues('spec.a', { x: 'y' })],
  },
  'a table of text on a boolean': {
    finds: 'invalid-output spec.a',
    v1: struct({ a: flag }),
    v2: struct({ a: oneOf('On', 'Off') }),
    bug: [
      mapValues('spec.a', [
        ['true', 'On'],
        ['false', 'Off'],
      ]),
    ],
    fixed: [
      mapValues('spec.a', [
        [true, 'On'],
        [false, 'Off'],
      ]),
    ],
  },
  'a table that misses a value': {
    finds: 'invalid-output spec.a',
    v1: struct({ a: oneOf('rsa', 'ecdsa', 'ed25519') }),
    v2: struct({ a: oneOf('RSA', 'ECDSA', 'Ed25519') }),
    bug: [mapValues('spec.a', { rsa: 'RSA', ecdsa: 'ECDSA' })],
    fixed: [mapValues('spec.a', { rsa: 'RSA', ecdsa: 'ECDSA', ed25519: 'Ed25519' })],
  },
  'a field that became required': {
    finds: 'invalid-output spec.a',
    v1: struct({ a: text }),
    v2: struct({ a: text }, { required: ['a'] }),
    bug: [],
    fixed: [fill('spec.a', 'x')],
  },
  'a bound that became tighter': {
    finds: 'invalid-output spec.a',
    v1: struct({ a: small }),
    v2: struct({ a: { ...small, maximum: 999 } }),
    bug: [],
    fixed: [tolerate('spec.a')],
  },
  'a CEL rule that only the new version has': {
    finds: 'invalid-output spec',
    v1: struct({ min: small, max: small }),
    v2: struct(
      { min: small, max: small },
      { 'x-kubernetes-validations': [{ rule: '!has(self.min) || !has(self.max) || self.min <= self.max' }] },
    ),
    bug: [],
    fixed: [tolerate('spec')],
  },
  'repeated keys in what became a list-map': {
    finds: 'invalid-output spec.a[]',
    v1: struct({ a: listOf(oneOf('x', 'y')) }),
    v2: struct({ a: listMap('name', { name: oneOf('x', 'y') }) }),
    bug: [at('spec.a[]', wrap('name'))],
    fixed: [at('spec.a[]', wrap('name')), tolerate('spec.a[]')],
  },
  'repeated keys, of any text, in what became a list-map': {
    finds: 'invalid-output spec.a[]',
    v1: struct({ a: listOf(struct({ name: text }, { required: ['name'] })) }),
    v2: struct({ a: listMap('name', {}) }),
    bug: [],
    fixed: [tolerate('spec.a[]')],
  },
  'a value that was not wrapped': {
    finds: 'invalid-output spec.a[]',
    v1: struct({ a: listOf(text) }),
    v2: struct({ a: listOf(struct({ name: text })) }),
    bug: [],
    fixed: [at('spec.a[]', wrap('name'))],
  },
  'a schedule that the schema allows and the step refuses': {
    finds: 'refused spec.a',
    v1: struct({ a: text }),
    v2: struct({ a: struct({ m: oneOf('0', '5'), h: oneOf('0', '5') }, { required: ['m', 'h'] }) }),
    bug: [at('spec.a', split(' ', { fields: ['m', 'h'] }))],
    fixed: [at('spec.a', split(' ', { fields: ['m', 'h'] }))],
    samples: { 'spec.a': ['0 5', '5 0'] },
  },
  'a number of seconds that no duration holds': {
    finds: 'refused spec.a',
    v1: struct({ a: oneOf('5s', '1m0s') }),
    v2: struct({ a: integer }),
    bug: [at('spec.a', duration('s'))],
    fixed: [
      at(
        'spec.a',
        pair(
          (time) => ({ '5s': 5, '1m0s': 60 })[time],
          (count) => ({ 5: '5s', 60: '1m0s' })[count],
        ),
      ),
      tolerate('spec.a'),
    ],
  },
  'a crash on an optional field': {
    finds: 'refused spec',
    ...both({ a: text }),
    bug: [
      at(
        'spec',
        pair((spec) => ({ a: spec.a.concat() })),
      ),
    ],
    fixed: [],
  },
  'a crash on a fragment with no required field': {
    finds: 'fragment spec',
    ...both({ a: text }, { required: ['a'] }),
    bug: [
      at(
        'spec',
        pair((spec) => ({ a: spec.a.concat() })),
      ),
    ],
    fixed: [],
  },
  'a crash on a fragment with no name': {
    finds: 'fragment spec',
    ...both({ a: text }),
    bug: [
      at(
        'spec',
        pair((spec, { metadata }) => metadata.name.length && spec),
      ),
    ],
    fixed: [],
  },
  'an int64 that goes through a double': {
    finds: 'fragile spec.a',
    ...renamedBy({ ...integer, maximum: 2n ** 62n, minimum: 0 }, Number),
  },
  'arithmetic that a bigint breaks': { finds: 'refused ', ...renamedBy(integer, (count) => count * 1) },
  'a zero taken for missing': { finds: 'fragile spec.a', ...renamedBy(small, (count) => count || undefined) },
  'a false taken for missing': {
    finds: 'fragile spec.a',
    ...both({ a: flag }),
    bug: [
      at(
        'spec.a',
        pair((on) => on || undefined),
      ),
    ],
    fixed: [
      at(
        'spec.a',
        pair((on) => on || undefined),
      ),
      tolerate('spec.a'),
    ],
  },
  'an empty list taken for missing': {
    finds: 'fragile spec.a',
    ...renamedBy(listOf(text), (list) => (list.length ? list : undefined)),
  },
  'a null taken for missing': {
    finds: 'fragile spec.a',
    ...renamedBy({ ...text, nullable: true }, (value) => value ?? undefined),
  },
  'text that goes through Latin-1': {
    finds: 'fragile spec.a',
    ...renamedBy(text, (value) => Buffer.from(value, 'latin1').toString('latin1')),
  },
  'units that differ between the two ways': {
    finds: 'not-inverse spec.a',
    ...renamedBy(
      { type: 'number', minimum: 0, maximum: 9 },
      (n) => n / 100,
      (n) => n * 10,
    ),
  },
  'two fields swapped on the way back': {
    finds: 'not-inverse spec.a',
    ...both({ a: text, b: text }),
    bug: [onSpec(same, ({ a, b }) => ({ a: b, b: a }))],
    fixed: [],
  },
  'a step that sorts its input in place': { finds: 'impure ', ...renamedBy(listOf(text), (list) => list.sort()) },
  'a step that reads the clock': {
    finds: 'impure spec.a',
    ...both({ a: text }),
    bug: [
      at(
        'spec.a',
        pair(() => new Date().toISOString().slice(0, 10)),
      ),
    ],
    fixed: [],
  },
  'a step that counts its calls': {
    finds: 'impure spec.a',
    ...both({ a: text }),
    bug: [
      at(
        'spec.a',
        pair(() => `id-${calls++}`),
      ),
    ],
    fixed: [],
  },
  'a step that looks something up': {
    finds: 'refused spec.a',
    ...both({ a: text }),
    bug: [
      at(
        'spec.a',
        pair(async (value) => value),
      ),
    ],
    fixed: [],
  },
  'a step that renames the object': {
    finds: 'refused metadata.name',
    ...both({ a: text }),
    bug: [pair((o) => ({ ...o, metadata: { ...o.metadata, name: 'new' } }))],
    fixed: [],
  },
  'a field moved into a label that cannot hold it': {
    finds: 'refused metadata.labels.a',
    v1: struct({ a: text }),
    v2: struct({ b: false }),
    bug: [move('spec.a', 'metadata.labels.a')],
    fixed: [move('spec.a', 'metadata.annotations.a')],
  },
  'a table of values where one of keys was meant': {
    finds: 'idle-rule spec.a',
    ...both({ a: mapOf(text), b: text }),
    bug: [mapValues('spec.a', { old: 'new' })],
    fixed: [renameKeys('spec.a', { old: 'new' })],
  },
};
