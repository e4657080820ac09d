import { added, at, defineConversion, move, oneWay, removed, reverse, wrap } from 'crdshift';
import { expect, test } from 'vitest';
import { findReasonsToHoldBack, isNewConfig } from '../../src/attach/hold-back.js';
import { EMPTY_RECORD } from '../../src/attach/record.js';
import type { Step } from '../../src/rules/step.js';
import { crdOf, free, integer, listOf, struct, text } from '../support/schemas.js';

const crd = crdOf('Widget', {
  v1: { spec: struct({ size: integer, ports: listOf(struct({ number: integer })), old: struct({ a: text }), free }) },
  v2: { spec: struct({ replicas: integer, ports: listOf(struct({ port: integer })), new: struct({ b: text }), free }) },
});

function reasonsFor(steps: Step[], to = 'v2'): string[] {
  const conversion = defineConversion({ crd }).between('v1', to, ...steps);
  return findReasonsToHoldBack(conversion, crd).map(({ message }) => message.replace(/.*held back: /, ''));
}

test('the reason names the CRD, the step, the path and what was meant', () => {
  const conversion = defineConversion({ crd }).between('v1', 'v2', move('spec.size', 'spec.replcas'));
  expect(findReasonsToHoldBack(conversion, crd)).toMatchObject([
    {
      code: 'held-back',
      message: 'this new config of widgets.example.com is held back: v2 has no field spec.replcas',
      where: 'v1 -> v2, step 1 (move)',
      help: expect.stringContaining('did you mean spec.replicas?'),
    },
  ]);
});

test.each<[string, Step[], string]>([
  ['its source', [move('spec.sise', 'spec.replicas')], 'v1 has no field spec.sise'],
  ['a move in at', [at('spec.ports[]', move('number', 'prot'))], 'v2 has no field spec.ports[].prot'],
  ['one path of an at', [at(['spec.free', 'spec.old'], move('a', 'b'))], 'v2 has no field spec.old.b'],
  ['a move in reverse', [reverse(move('spec.replicas', 'spec.sise'))], 'v1 has no field spec.sise'],
  ['a move in oneWay', [oneWay(move('spec.size', 'spec.replcas'))], 'v2 has no field spec.replcas'],
  ['a move in a move', [move('spec.old', 'spec.new', move('a', 'c'))], 'v2 has no field spec.new.c'],
  ['a move around a move', [move('spec.old', 'spec.nwe', move('a', 'b'))], 'v2 has no field spec.nwe'],
  ['a move with a value step', [move('spec.size', 'spec.nwe', wrap('b'))], 'v2 has no field spec.nwe'],
])('a misspelling in %s is one reason', (_title, steps, reason) => {
  expect(reasonsFor(steps)).toEqual([reason]);
});

test.each<[string, Step[]]>([
  ['a correct move', [move('spec.size', 'spec.replicas'), reverse(move('spec.new.b', 'spec.old.a'))]],
  ['a move whose fields are both to come', [move('spec.later', 'spec.afterwards')]],
  ['a move into free-form data', [move('spec.size', 'spec.free.size')]],
  ['other rules with unknown paths', [removed('spec.size'), added('spec.replcas'), at('spec.nowhere', wrap('a'))]],
  ['a move after a value step', [move('spec.old', 'spec.new', wrap('inner'), move('inner.a', 'b'))]],
  ['a move before a value step', [move('spec.old', 'spec.new', move('a', 'inner.b'), reverse(wrap('inner')))]],
])('%s is no reason', (_title, steps) => {
  expect(reasonsFor(steps)).toEqual([]);
});

test('a move to a version that the CRD lacks is no reason', () => {
  expect(reasonsFor([move('spec.size', 'spec.count'), move('spec.sise', 'spec.a')], 'v3')).toEqual([]);
});

test('a config is new unless it has served, or the CRD names this webhook and has no record', () => {
  const target = { url: 'https://127.0.0.1:1/convert' };
  const attached = { ...crd, spec: { ...crd.spec, conversion: { webhook: { clientConfig: target } } } };
  const record = { ...EMPTY_RECORD, served: ['earlier', 'current'] };
  const own = new Map([[crd.metadata.name, record]]);
  const ofAnotherCrd = new Map([['gadgets.example.com', record]]);
  expect(isNewConfig('next', attached, target, own)).toBe(true);
  expect(isNewConfig('next', crd, target, new Map())).toBe(true);
  expect(isNewConfig('earlier', attached, target, own)).toBe(false);
  expect(isNewConfig('earlier', crd, target, own)).toBe(false);
  expect(isNewConfig('next', attached, target, new Map())).toBe(false);
  expect(isNewConfig('earlier', crd, target, ofAnotherCrd)).toBe(false);
  expect(isNewConfig('next', attached, target, ofAnotherCrd)).toBe(false);
});
