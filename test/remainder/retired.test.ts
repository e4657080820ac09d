import { compileSchema, createConverter, defineConversion, stringifyJson } from 'crdshift';
import { describe, expect, test, vi } from 'vitest';
import { canonicalJson } from '../../src/json/text.js';
import { SCALE, SEED } from '../support/property.js';
import { Random } from '../support/random.js';
import { crdOf, objectOf, struct, text } from '../support/schemas.js';
import { AWKWARD } from './awkward.js';
import { unlessRefused, withEntries } from './support.js';

const CASES = 40 * SCALE;

// That the CRD lacks v2 is the point here.
vi.spyOn(process, 'emitWarning').mockReturnValue();

const chains = Object.entries(AWKWARD)
  .filter(([, { specs }]) => specs.length === 2)
  .flatMap(([name, { specs, steps = [] }]) => [
    [`${name}, and v2 was like v1`, [specs[0], specs[0], specs[1]], [], steps] as const,
    [`${name}, and v2 was like v3`, [specs[0], specs[1], specs[1]], steps, []] as const,
  ]);

describe.each(chains)('%s', async (_name, specs, first, second) => {
  const [v1, v2, v3] = specs.map((fields) => ({ spec: struct({ ...fields, other: text }) })) as [any, any, any];
  async function converterOf(versions: any) {
    const start = defineConversion({ crd: crdOf('Widget', versions) });
    return (await createConverter(start.between('v1', 'v2', ...first).between('v2', 'v3', ...second))).convert;
  }
  const [before, after] = [await converterOf({ v1, v2, v3 }), await converterOf({ v1, v3 })];
  const parts: any = { v1, v3 };
  const schemas: any = { v1: compileSchema(struct(v1)), v3: compileSchema(struct(v3)) };
  const defaulted = (object: any) => schemas[object.apiVersion.slice(-2)].applyDefaults(object);
  const seen = (object: any) => canonicalJson(defaulted(withEntries(object, {})));

  test.each([
    ['before', before],
    ['after', after],
  ])('what was saved %s v2 was retired comes back, and an edit wins over it', (_when, save) => {
    const random = new Random(SEED);
    let edits = 0;
    for (let count = 0; count < CASES; count++) {
      const [from, to] = random.shuffle(['v1', 'v3']) as [string, string];
      const source = defaulted(objectOf('Widget', from, random.value(struct(parts[from]))));
      const target = unlessRefused(() => defaulted(save(source, to)));
      if (!target) continue;
      expect(seen(after(target, from)), stringifyJson(target)).toBe(seen(source));

      const edited = defaulted({ ...target, spec: random.edit(target.spec, parts[to].spec) });
      const stored = unlessRefused(() => after(edited, from));
      if (!stored) continue;
      edits++;
      expect(seen(after(defaulted(stored), to)), stringifyJson(edited)).toBe(seen(edited));
    }
    expect(edits).toBeGreaterThan(CASES / 3);
  });
});
