import { isDeepStrictEqual } from 'node:util';
import { describe, expect, test } from 'vitest';
import { withoutVersion } from '../../src/lifecycle/job/versions.js';
import { Retirement } from '../../src/lifecycle/retire/retirement.js';
import { SavedFields, withoutAnnotations } from '../../src/lifecycle/job/saved.js';
import { move } from '../../src/rules/index.js';
import { fieldsOf } from '../../src/json/field.js';
import { SCALE, SEED } from '../support/property.js';
import { Random } from '../support/random.js';
import { crdOf, listMap, listOf, objectOf, struct, text } from '../support/schemas.js';
import { chain, storeOf } from './store.js';

/** Each version has its own name for these fields, such as `size1` and `size2`. A config may or may not map them. */
const PLACES = ['spec.size', 'spec.colour', 'spec.tls.ca', 'spec.ports[].weight', 'spec.rows[].note', 'status.phase'];

function partsOf(number: number) {
  const field = (name: string) => ({ [`${name}${number}`]: text });
  const spec = {
    ...field('size'),
    ...field('colour'),
    tls: struct(field('ca')),
    ports: listMap('name', field('weight')),
    rows: listOf(struct({ name: text, ...field('note') })),
  };
  return { spec: struct(spec), status: struct(field('phase')) };
}

/** Every value that the object shows, with the name of its field. */
function valuesOf({ spec, status }: any): Map<string, string> {
  const leaves = fieldsOf({ spec, status }).filter(([, value]) => typeof value === 'string' && value.startsWith('#'));
  return new Map(leaves.map(([path, value]) => [value as string, String(path.at(-1))]));
}

/** An object that was written through random versions under one config, and a config that maps more fields. */
function scenario(random: Random, versions: readonly string[]) {
  const storage = random.pick(versions);
  const crd: any = crdOf('Widget', Object.fromEntries(versions.map((name, index) => [name, partsOf(index + 1)])), {
    storage,
  });
  crd.spec.conversion = { strategy: 'Webhook' };
  const mapped = versions.slice(1).map(() => random.some(PLACES, 0.8));
  const configOf = (edges: string[][]) =>
    chain(
      crd,
      edges.map((places, index) => places.map((place) => move(`${place}${index + 1}`, `${place}${index + 2}`))),
    );
  const old = storeOf(configOf(mapped.map((places) => random.some(places, 0.4))), crd);

  let serial = 0;
  let stored: any = objectOf('Widget', storage, {
    spec: { tls: {}, ports: [{ name: 'a' }, { name: 'b' }], rows: [{ name: 'a' }, { name: 'b' }] },
    status: {},
  });
  for (const version of random.shuffle(versions)) {
    const object = structuredClone(old.read(stored, version));
    const { spec, status } = object;
    const holders = {
      size: [spec],
      colour: [spec],
      ca: [spec.tls],
      weight: spec.ports,
      note: spec.rows,
      phase: [status],
    };
    for (const [name, parents] of Object.entries(holders)) {
      for (const parent of random.some<any>(parents, 0.3)) parent[name + version.slice(1)] = `#${++serial}`;
    }
    stored = old.write(object, version);
  }
  const values = new Map(versions.flatMap((version) => [...valuesOf(old.read(stored, version))]));
  const retiring = random.pick(versions.filter((version) => version !== storage));
  return { crd, stored, values, retiring, conversion: configOf(mapped) };
}

describe.each([[['v1', 'v2']], [['v1', 'v2', 'v3']]])('after a config for %j is corrected', (versions) => {
  test('retire keeps each value or names its field, and names no field whose values it keeps', () => {
    const seen = { fixed: 0, named: 0 };
    for (let run = 0; run < 50 * SCALE; run++) {
      const { crd, stored, values, retiring, conversion } = scenario(new Random(SEED * 1e6 + run), versions);
      const retirement = new Retirement(conversion, crd, retiring);
      const fix = retirement.fixOf(stored);
      const { change, lost } = retirement.cleanupOf(fix.result, stored);

      const today = storeOf(conversion, crd);
      let result = stored;
      for (const version of fix.versions) result = today.write(today.read(result, version), version);
      result = withoutAnnotations(result, Object.keys(change?.annotations ?? {}));
      const afterwards = storeOf(conversion, withoutVersion(crd, retiring));
      const survivors = versions.filter((version) => version !== retiring);
      const shown = new Set(survivors.flatMap((version) => [...valuesOf(afterwards.read(result, version)).keys()]));
      // While the webhook stays, so do the overruled values of the surviving versions.
      const views = survivors.length > 1 ? survivors.map((version) => afterwards.read(result, version)) : [];
      const staying = views
        .flatMap((view) => new SavedFields(crd).valuesIn(view))
        .filter(({ state, version }) => state === 'overruled' && version !== retiring)
        .map(({ value }) => value);
      const missing = [...values].filter(([value]) => !shown.has(value) && !staying.includes(value));

      const stemOf = (field: string) => /([a-z]+)\d/.exec(field)?.[1];
      const context = `run ${run}, retiring ${retiring}, named ${lost.join(', ')}`;
      expect(new Set(lost.map(stemOf)), context).toEqual(new Set(missing.map(([, field]) => stemOf(field))));
      seen.fixed += fix.versions.length;
      seen.named += lost.length;
    }
    expect(Math.min(seen.fixed, seen.named)).toBeGreaterThan(10);
  });

  test('with no config, a dry run shows exactly the objects of which a write would fill a field', () => {
    let outdatedObjects = 0;
    for (let run = 0; run < 20 * SCALE; run++) {
      const { crd, stored, retiring: version, conversion } = scenario(new Random(SEED * 1e6 + run), versions);
      const { read, write, outdated } = storeOf(conversion, crd);
      const written = write(read(stored, version), version);
      const shownOf = (object: any) => versions.map((each) => valuesOf(read(object, each)));
      const isFilled = !isDeepStrictEqual(shownOf(written), shownOf(stored));

      expect(outdated(stored, version).length > 0, `run ${run}`).toBe(isFilled);
      expect(outdated(written, version), `run ${run}`).toEqual([]);
      if (isFilled) outdatedObjects++;
    }
    expect(outdatedObjects).toBeGreaterThan(3);
  });
});
