import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { printTypes } from '../../src/authoring/types/print.js';
import * as vocabulary from '../../src/rules/index.js';
import { compile } from '../support/compile.js';
import { corpusCrd } from '../support/corpus.js';
import { crdOfRoots, object } from '../support/crds.js';
import { exampleNames, fromRoot, hasShared } from '../support/shared.js';

const [text, count] = [{ type: 'string' }, { type: 'integer', format: 'int32' }];
const listOf = (items) => ({ type: 'array', items });
const mapOf = (additionalProperties) => ({ type: 'object', additionalProperties });
const both = {
  limits: mapOf(text),
  free: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
  'a.b': text,
};
const widget = crdOfRoots({
  v1: object({
    spec: object({
      ...both,
      size: count,
      wait: text,
      ports: listOf(object({ id: text })),
      pools: mapOf(object({ min: count })),
    }),
  }),
  v2: object({
    spec: object({
      ...both,
      replicas: count,
      wait: count,
      ports: listOf(object({ name: text })),
      pools: mapOf(object({ least: count })),
    }),
  }),
});

const right = [
  `move('spec.size', 'spec.replicas', { forward: (size) => size + 1, backward: (replicas) => replicas - 1 })`,
  `at('spec', at('ports[]', move('id', 'name')), move('pools.*.min', 'pools.*.least'))`,
  `at(['spec.pools.*', 'spec.pools["a.b/c"]'], removed('min'), added('least'), fill('least', 1))`,
  `at('spec.wait', { forward: (wait) => wait.length, backward: (wait) => wait.toFixed() })`,
  `at('spec.wait', duration('s'), { forward: (wait: any) => wait, backward: (wait: any) => wait })`,
  `removed('spec.free.any[].thing', 'spec.limits.cpu', 'spec["a.b"]', 'metadata.labels["example.com/tier"]')`,
  `move('spec.ports', 'metadata.annotations["example.com/ports"]', reverse(jsonText()))`,
  `reverse(move('spec.replicas', 'spec.size'), fill('spec.size', 1))`,
  `oneWay(at('spec.wait', { forward: (wait) => wait.length }))`,
  `oneWay(at('spec', at('wait', { forward: (wait, { metadata }) => metadata.name?.length ?? wait.length })))`,
  `oneWay(move('spec.size', 'spec.replicas', { forward: (size) => size * 2 }))`,
  `oneWay(at('spec', { forward: (spec) => ({ ...spec, size: spec.size || undefined }) }, move('size', 'replicas')))`,
  `move('spec.wait', 'spec.ports[name=wait].name', { forward: (wait) => wait.trim(), backward: (name) => name.trim() })`,
  `at('spec', when('has(self.wait)', move('size', 'replicas')), compute('replicas', '1'), obsolete('size'))`,
  `at('spec.wait', lenient(cel({ forward: 'int(self)', backward: 'string(self)' })))`,
  `oneWay(at('spec.wait', when({ forward: 'self != ""' }, lenient(cel({ forward: 'int(self)' })))))`,
  `union('spec.replicas', { Wait: 'wait' }), tolerate('spec', { keywords: ['maxLength'] }), tolerate({ rule: 'a' })`,
  `move('spec.ports[].id', 'spec.ports[].name'), move('spec.pools.*.min', 'spec.pools.*.least'), at('spec', {
    forward: ({ size, wait, ...rest }) => ({ ...rest, replicas: size, wait: wait?.length }),
    backward: ({ replicas, wait, ...rest }) => ({ ...rest, size: replicas, wait: wait?.toFixed() }),
  })`,
  `oneWay(at('spec', { forward: (spec) => ({ ports: spec.ports?.map((port) => ({ ...port, name: port.id?.trim() })) }) }))`,
  `at('spec', trimming as Pair), move('spec.size', 'spec.replicas')`,
  `renameKeys('spec.limits', { a: 'b' }), at('spec.limits', renameKeys({ a: 'b' }), at('*', mapValues({ a: 'b' })))`,
];

/** Each with the words that its error must hold. */
const wrong = [
  [`move('spec.sise', 'spec.replicas')`, `'"spec.sise"' is not assignable to parameter of type 'Path<V1>'`],
  [`move('spec.size', 'spec.size')`, `'"spec.size"' is not assignable to parameter of type 'Path<V2>'`],
  [`at('spec.ports[]', move('id', 'nmae'))`, 'nmae'],
  [`at('spec.wait', cel({ forward: 'self' }))`, 'backward'],
  [`at('spec', when('true', move('sise', 'replicas')))`, 'sise'],
  [`compute('spec.size', '1')`, 'Path<V2>'],
  [`obsolete('spec.replicas')`, 'Path<V1>'],
  [`at('spec.prots[]')`, 'spec.prots[]'],
  [`added('spec.ports.name')`, 'spec.ports.name'],
  [`added('spec.size')`, 'spec.size'],
  [`removed('spec.pools.*.mni')`, 'mni'],
  [`tolerate('spec.wiat')`, 'spec.wiat'],
  [`mapValues('spec.wiat', { a: 'b' })`, 'spec.wiat'],
  [`renameKeys('spec.limts', { a: 'b' })`, 'spec.limts'],
  [`fill('spec.replicas', 'three')`, `'string' is not assignable to parameter of type 'number'`],
  [`at('spec.wait', { forward: (wait) => wait.length })`, `'backward' is missing`],
  [`oneWay(at('spec.wait', { forward: (wait) => wait }))`, `'string' is not assignable to type 'number'`],
  [`oneWay(move('spec.sise', 'spec.replicas'))`, 'spec.sise'],
  [`at('spec', { forward: ({ wait, ...rest }) => rest, backward: () => ({}) })`, `'forward(...).size'`],
  [`at('spec', { forward: () => ({ ports: [{ name: 1 }] }), backward: () => ({}) })`, `'number' is not assignable`],
  [`at('spec', { forward: (spec) => ({ replicas: spec.sise }), backward: () => ({}) })`, 'sise'],
  [`reverse(fill('spec.replicas', 1))`, 'spec.replicas'],
  [`at('spec.wait', { forward: (wait) => wait, backward: String })`, `'string' is not assignable to type 'number'`],
];

test('paths and pairs are checked against the generated types, and a typo is one short error', () => {
  const config = (steps) => `import { defineConversion, ${Object.keys(vocabulary).join()} } from 'crdshift';
import type { Pair } from 'crdshift';
import type { V1Spec, Widget } from './types.js';
const trimming: Pair<V1Spec, V1Spec> = {
  forward: (spec) => ({ ...spec, ports: spec.ports?.map((port) => ({ id: port.id?.trim() })) }),
  backward: (spec) => spec,
};
export default defineConversion<Widget>({}).between('v1', 'v2', ${steps});`;
  const errors = compile({
    'types.ts': printTypes(widget),
    'own.ts': `import { move, type Rule } from 'crdshift';
interface Noted extends Rule { note: string }
export const noted = (rule: string, ...args: unknown[]): Noted => ({ rule, args, note: '' });
export const edited: Rule = { ...move('a', 'b'), args: move('a', 'b').args.map((each) => each) };`,
    'right.ts': config(right.join(',\n')),
    ...Object.fromEntries(wrong.map(([steps], index) => [`wrong${index + 10}.ts`, config(steps)])),
  });
  expect(errors).toEqual(wrong.map(([, words]) => expect.stringContaining(words)));
  expect(errors.filter((error) => !error.includes('forward') && error.length > 200)).toEqual([]);
});

test('the examples compile', () => {
  const configs = exampleNames.map((name) => fromRoot(`examples/${name}/crdshift.config.ts`));
  const imports = configs.filter(existsSync).map((file) => `import ${JSON.stringify(file.replace(/ts$/, 'js'))};`);
  expect(imports).not.toEqual([]);
  expect(compile({ 'examples.ts': imports.join('\n') })).toEqual([]);
});

test.skipIf(!hasShared)('the five upstream conversions compile with the types of their real CRDs', () => {
  const corpus = {
    karpenter: 'karpenter-nodepool',
    kueue: 'kueue-clusterqueue',
    machinedeployment: 'capi-machinedeployment',
    otel: 'otel-collector',
    strimzi: 'strimzi-kafkaconnect',
  };
  const files = Object.entries(corpus).flatMap(([name, folder]) => {
    const crd = corpusCrd(folder);
    const typed = `defineConversion<import('./${name}.types.js').${crd.spec.names.kind}>(`;
    const source = readFileSync(fromRoot(`test/rules/upstream/${name}.ts`), 'utf8');
    return [
      [`${name}.types.ts`, printTypes(crd)],
      [`${name}.ts`, source.replace('defineConversion(', typed)],
    ];
  });
  expect(compile(Object.fromEntries(files))).toEqual([]);
});
