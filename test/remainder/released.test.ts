import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import * as current from 'crdshift';
import { beforeAll, describe, expect, test } from 'vitest';
import { canonicalJson } from '../../src/json/text.js';
import { crdOf, listOf, objectOf, struct, text } from '../support/schemas.js';
import { fromRoot } from '../support/shared.js';
import { AWKWARD } from './awkward.js';
import { edited, forCases, unlessRefused, widget, withEntries } from './support.js';

const RELEASE = '05496ad';
const hasHistory = spawnSync('git', ['cat-file', '-e', RELEASE], { cwd: fromRoot('.') }).status === 0;

describe.skipIf(!hasHistory)(`beside a replica of ${RELEASE} (needs the git history)`, () => {
  let released: typeof current;
  beforeAll(async () => {
    const folder = fromRoot(`.cache/releases/${RELEASE}`);
    mkdirSync(folder, { recursive: true });
    const input = execFileSync('git', ['archive', RELEASE, 'src'], { cwd: fromRoot('.'), maxBuffer: 1 << 26 });
    execFileSync('tar', ['-x', '-C', folder], { input });
    released = await import(`${folder}/src/index.ts`);
  });

  async function replicasOf(specs: Record<string, object>[], steps: current.Step[] = []) {
    const versions = specs.map((_, index) => `v${index + 1}`);
    const parts = specs.map((fields) => ({ spec: struct({ ...fields, other: text }) }));
    const crd = crdOf('Widget', Object.fromEntries(versions.map((version, index) => [version, parts[index]!])));
    const [old, fresh] = await Promise.all(
      [released, current].map(async ({ createConverter, defineConversion }) => {
        const edges = (chain: current.Conversion, to: string, index: number) =>
          chain.between(versions[index]!, to, ...steps.slice(index, index + 1));
        return (await createConverter(versions.slice(1).reduce(edges, defineConversion({ crd })))).convert;
      }),
    );
    return { versions, parts, old: old!, fresh: fresh! };
  }

  test.each(Object.entries(AWKWARD))(
    'either opens whole what the other stored: %s',
    async (_name, { specs, steps }) => {
      const { versions, parts, old, fresh } = await replicasOf(specs, steps);
      const schemas = parts.map((each) => current.compileSchema(struct(each)));
      const defaulted = (object: any) =>
        schemas[versions.indexOf(object.apiVersion.split('/')[1])]!.applyDefaults(object);
      const seen = (object: any) => canonicalJson(defaulted(withEntries(object, {})));
      let walks = 0;
      forCases(40, (random) => {
        const [from, to] = random.shuffle(versions) as [string, string];
        const source = defaulted(objectOf('Widget', from, random.value(struct(parts[versions.indexOf(from)]!))));
        if (!unlessRefused(() => fresh(source, to))) return;
        const route = [to, ...random.shuffle([...versions, ...versions]), from];
        const end = route.reduce((object, version) => defaulted(random.pick([old, fresh])(object, version)), source);
        expect(seen(end)).toBe(seen(source));
        walks++;
      });
      expect(walks).toBeGreaterThan(15);
    },
  );

  test.each<[string, (items: any[]) => unknown]>([
    ['a type changed', ([first]) => (first.type = 'other')],
    ['two types traded', ([first, second]) => ([first.type, second.type] = [second.type, first.type])],
    ['reversed, and every item edited', (items) => items.reverse().forEach((item) => (item.host += '!'))],
  ])('items that it knew by their type keep their hidden fields: %s', async (_name, change) => {
    const item = { type: text, host: text };
    const { old, fresh } = await replicasOf([
      { all: listOf(struct(item)) },
      { all: listOf(struct({ ...item, hidden: text })) },
    ]);
    const rich = widget('v2', {
      all: ['a', 'b'].map((name) => ({ type: name, host: `${name}.example`, hidden: name })),
    });
    const edit = ({ all }: any) => change(all);
    expect(fresh(edited(old(rich, 'v1'), edit), 'v2').spec).toEqual(edited(rich, edit).spec);
  });

  test('it passes on what a new replica carries', async () => {
    const { old } = await replicasOf([{}, {}]);
    const carrying = withEntries(widget('v2', {}), {
      'widget.v2.carried.a379a6.crdshift1/spec.zone': '{"value":"eu"}',
    });
    const returned = old(old(carrying, 'v1'), 'v2');
    const { fresh } = await replicasOf([{}, { zone: text }]);
    expect(fresh(fresh(returned, 'v1'), 'v2')).toEqual(widget('v2', { zone: 'eu' }));
  });
});
