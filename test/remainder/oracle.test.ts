import { createConverter, defineConversion, stringifyJson } from 'crdshift';
import { describe, expect, test } from 'vitest';
import { SCALE, SEED } from '../support/property.js';
import { Random } from '../support/random.js';
import { crdOf, objectOf, struct, text } from '../support/schemas.js';
import { hasShared, shared } from '../support/shared.js';
import { AWKWARD } from './awkward.js';

// The prototype was written apart from this engine, from the same description. It has no int64, and prunes
// wrong types.
describe.skipIf(!hasShared)('the prototype writes and restores the same', () => {
  const same = { forward: (object: any) => object, backward: (object: any) => object };
  const plain = (value: unknown) => JSON.parse(stringifyJson(value).replace(/\d{16,}/g, '7'));

  test.each(Object.entries(AWKWARD).filter(([name, { specs }]) => specs.length === 2 && !name.includes('wrong type')))(
    '%s',
    async (_name, { specs, steps: [step = same] = [] }) => {
      const parts = specs.map((fields) => ({ spec: struct({ ...fields, other: text }) }));
      const crd = crdOf('Widget', { v1: parts[0]!, v2: parts[1]! });
      const { createEngine } = await import(shared('prototypes/remainder-engine.mjs'));
      const { forward, backward } = step as typeof same;
      const prototype = createEngine({
        crd,
        edges: [
          {
            from: 'v1',
            to: 'v2',
            forward: (object: any) => plain(forward(object)),
            backward: (object: any) => plain(backward(object)),
          },
        ],
      });
      const ours = await createConverter(defineConversion({ crd }).between('v1', 'v2', step));
      const random = new Random(SEED);
      const convert = (object: any, version: string) => {
        const [got, wanted] = [ours, prototype].map((engine) => {
          try {
            return plain(engine.convert(object, version));
          } catch {
            return undefined;
          }
        });
        expect(got, stringifyJson(object)).toEqual(wanted);
        return got;
      };

      for (let count = 0; count < 100 * SCALE; count++) {
        const [from, to] = random.shuffle([0, 1]) as [number, number];
        const target = convert(
          plain(objectOf('Widget', `v${from + 1}`, { spec: random.value(parts[from]!.spec) })),
          `v${to + 1}`,
        );
        if (target) convert(plain({ ...target, spec: random.edit(target.spec, parts[to]!.spec) }), `v${from + 1}`);
      }
    },
  );
});
