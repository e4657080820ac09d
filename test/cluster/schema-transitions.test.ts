import { expect, test } from 'vitest';
import { runRules } from '../../src/schema/cel/rules.js';
import { shapeOf } from '../../src/schema/shape.js';
import { valueAt } from '../../src/json/field.js';
import { equal } from '../../src/json/value.js';
import { crdOfRoots } from '../support/crds.js';
import { SCALE, SEED } from '../support/property.js';
import { Random } from '../support/random.js';
import { describeValidation, useCluster } from './support.js';

let count = 0;
const withRules = (schema: object, ...rules: (string | object)[]) => ({
  ...schema,
  'x-kubernetes-validations': rules.map((rule) => ({
    message: `#${count++}#`,
    ...(typeof rule === 'string' ? { rule } : rule),
  })),
});
const struct = (properties: object, more = {}) => ({ type: 'object', properties, ...more });
const text = { type: 'string', maxLength: 10, example: ['a', 'b', 'ab'] };
const number = { type: 'integer', example: [1, 2, 2n ** 53n + 1n, 2n ** 53n + 2n] };
const list = (items: object, more = {}) => ({ type: 'array', maxItems: 4, items, ...more });
const keyed = { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] };
const ifOld = (rule: string) => ({ rule, optionalOldSelf: true });

const spec = withRules(
  struct({
    fixed: withRules(text, 'self == oldSelf', 'self.startsWith(oldSelf)'),
    nullable: withRules({ ...text, nullable: true }, 'self == oldSelf', ifOld('!oldSelf.hasValue() || self != "b"')),
    rising: withRules(number, 'self >= oldSelf', ifOld('self != 2 || oldSelf.orValue(1) == 1')),
    wait: withRules({ ...text, format: 'duration', example: ['60s', '1m', '2m'] }, 'self == oldSelf', 'self > oldSelf'),
    set: withRules(list(text, { 'x-kubernetes-list-type': 'set' }), 'self == oldSelf', 'oldSelf.all(x, x in self)'),
    atomic: withRules(list(text), 'self == oldSelf', 'size(self) >= size(oldSelf)'),
    items: withRules(
      list(struct({ name: text, n: withRules(number, 'self == oldSelf') }, { required: ['name'] }), keyed),
      'self == oldSelf',
    ),
    map: withRules(
      { type: 'object', maxProperties: 4, additionalProperties: withRules(text, 'self == oldSelf') },
      'oldSelf.all(key, key in self)',
    ),
    inner: withRules(struct({ a: text, n: number }), 'self == oldSelf', 'self.n >= oldSelf.n', {
      rule: 'has(self.a) == has(oldSelf.a)',
      messageExpression: 'has(oldSelf.a) ? "#was set#" : "#was unset#"',
    }),
  }),
  'has(self.fixed) == has(oldSelf.fixed)',
  ifOld('oldSelf.hasValue() && oldSelf.value().?rising.orValue(0) <= self.?rising.orValue(0) || !oldSelf.hasValue()'),
);

describeValidation('transition rules', () => {
  const cluster = useCluster();

  test('fail on the same changed fields as in the apiserver', async () => {
    const schema: any = struct({ spec });
    const shape = shapeOf(schema);
    await cluster.installCrd(crdOfRoots({ v1: schema }));
    const path = '/apis/example.com/v1/widgets';
    const random = new Random(SEED);
    // As in the apiserver's own objects, no key is special.
    const plain = (value: any): any => {
      if (value.map) value.map = Object.fromEntries(Object.entries(value.map).filter(([key]) => key.length === 1));
      return value;
    };
    const label = ({ field, message }) => `${field} ${/#[^#]+#$/.exec(message)?.[0]} ${/ rule: #/.test(message)}`;
    const seen = new Set<string>();

    for (let index = 0; index < 15 * SCALE; index++) {
      const given = { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name: `w${index}` } };
      const { code, body: old } = await cluster.request('POST', path, { ...given, spec: plain(random.value(spec)) });
      expect(code).toBe(201);
      for (let update = 0; update < 10; update++) {
        const next = { ...old, spec: plain(update % 2 ? random.value(spec) : { ...random.edit(old.spec, spec) }) };
        const { body } = await cluster.request('PUT', `${path}/w${index}?dryRun=All`, next);
        const isChanged = ({ field }) =>
          /[[]/.test(field) || !equal(valueAt(next, field.split('.')), valueAt(old, field.split('.')));
        const theirs = (body.details?.causes ?? []).filter(isChanged).map(label);
        const { violations, unchecked } = runRules(next, shape, { old });
        expect([violations.map(label).sort(), unchecked], `case ${index}.${update}`).toEqual([theirs.sort(), []]);
        for (const line of theirs) seen.add(line.split(' ')[1]);
      }
    }
    expect(seen.size).toBeGreaterThan(count - 3);
  });
});
