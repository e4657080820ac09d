import { expect, test } from 'vitest';
import { duration, move } from '../../src/rules/index.js';
import { Refusal } from '../../src/refusal.js';
import { AWKWARD, type Awkward } from '../remainder/awkward.js';
import { SCALE, SEED } from '../support/property.js';
import { Random } from '../support/random.js';
import { crdOf, integer, listMap, listOf, objectOf, struct, text } from '../support/schemas.js';
import { chain, storeOf } from './store.js';

const withDefault = (value: string) => ({ ...text, default: value });
const timeout = { ...text, example: ['5m', '300s', '1h0m'] };
const defaults = (own: object | false, other: object) => ({ own, other, both: withDefault(own ? 'x' : 'y') });
const nested = (fields: Record<string, object | false>) => ({
  ...(struct(fields).properties as Record<string, object>),
  inner: struct(fields),
  ports: listMap('name', fields),
  rows: listOf(struct({ name: text, ...fields })),
});

const HEALTHY: Record<string, Awkward> = {
  ...AWKWARD,
  'defaults that differ, at every depth': {
    specs: [nested(defaults(withDefault('x'), text)), nested(defaults(false, withDefault('y'))), nested({ own: text })],
  },
  'a default that the steps respell': {
    specs: [{ timeout: { ...timeout, default: '5m' } }, { wait: { ...integer, default: 1, example: [1, 300] } }, {}],
    steps: [move('spec.timeout', 'spec.wait', duration('s'))],
  },
  'a struct that is defaulted as a whole': {
    specs: [{ tls: struct({ ca: withDefault('x'), key: text }, { default: {} }) }, { tls: struct({ ca: text }) }],
  },
};

test.each(Object.keys(HEALTHY))('no entry looks outdated while the config stays the same: %s', (name) => {
  const { specs, steps = [] } = HEALTHY[name]!;
  const schemas = Object.fromEntries(
    specs.map((fields, index) => [`v${index + 1}`, { spec: struct({ ...fields, extra: text }) }]),
  );
  const versions = Object.keys(schemas);
  const edges = versions.slice(1).map((_, index) => steps.slice(index, index + 1));
  const random = new Random(SEED);

  for (const storage of versions) {
    const crd: any = crdOf('Widget', schemas, { storage });
    const { read, write, outdated } = storeOf(chain(crd, edges), crd);
    for (let run = 0; run < 6 * SCALE; run++) {
      try {
        let stored = write(objectOf('Widget', storage, { spec: random.value(schemas[storage]!.spec) }), storage);
        for (let edits = 0; edits < 3; edits++) {
          const writer = random.pick(versions);
          const object = read(stored, writer);
          stored = write({ ...object, spec: random.edit(object.spec, schemas[writer]!.spec) }, writer);

          for (const version of versions.filter((each) => each !== storage)) {
            expect(outdated(stored, version), `run ${run}, ${storage} stored, read as ${version}`).toEqual([]);
          }
        }
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
      }
    }
  }
});
