import { join } from 'node:path';
import { expect, test } from 'vitest';
import { upgrade } from '../../../src/authoring/upgrade/upgrade.js';
import { InstrumentedConversion } from '../../../src/authoring/instrumented.js';
import { prepareConversions } from '../../../src/config/prepare.js';
import { stringifyYaml } from '../../../src/yaml/text.js';
import { SCALE, SEED } from '../../support/property.js';
import { Random } from '../../support/random.js';
import { convertTree, hasKubectl, kustomize, tree, widgets } from './support.js';

const VALUES: Record<string, any[]> = {
  image: ['a', 'b'],
  size: [1, 50],
  keep: [7, 365],
  mode: ['fast', 'slow'],
  timeout: ['30s', '5m'],
  host: ['x', 'z'],
  ports: [[{ name: 'web', port: 80 }], [{ name: 'dns' }, { name: 'web', port: 81 }]],
  tags: [{ a: 'x' }, { 'b/c': 'z' }],
  retry: [{ reason: 'x' }, { limit: 1 }, {}],
};
const FIELDS = Object.keys(VALUES);
const OVERLAYS = ['dev', 'prod', 'edge'];
const objectOf = (name: string, spec: object) => ({
  apiVersion: 'example.com/v1',
  kind: 'Widget',
  metadata: { name },
  spec,
});

/** A base, a component that two overlays may share, and a third overlay on top of the second. */
function generate(random: Random) {
  const files: Record<string, string> = {};
  const valueOf = (field: string) => random.pick(VALUES[field]!);
  const specOf = (fields: string[], value = valueOf) =>
    Object.fromEntries(fields.map((field) => [field, value(field)]));
  const targetOf = (name: string) => ({
    kind: 'Widget',
    name,
    ...(random.chance(0.6) && { group: 'example.com', version: 'v1' }),
  });

  function mergePatch(name: string) {
    const spec = specOf(random.some(FIELDS, 0.3), (field) => {
      if (field !== 'ports' && random.chance(0.25)) return null;
      const value = valueOf(field);
      return ['tags', 'retry'].includes(field) && random.chance(0.3) ? { ...value, $patch: 'replace' } : value;
    });
    return stringifyYaml(objectOf(name, spec));
  }

  /** Every object has a port, and `remove` follows an `add`, so that each operation applies. */
  function jsonPatch() {
    const operations = random
      .shuffle(FIELDS)
      .slice(0, 2)
      .flatMap((field) => {
        const add = { op: 'add', path: `/spec/${field}`, value: valueOf(field) };
        return random.pick([
          [add],
          [add, { ...add, op: 'test' }, { ...add, op: 'replace', value: valueOf(field) }],
          field === 'ports' ? [add] : [add, { op: 'remove', path: add.path }],
          [{ op: 'add', path: random.pick(['/spec/ports/-', '/spec/ports/0']), value: { name: 'extra', port: 9 } }],
          [{ op: 'add', path: '/spec/ports/0/port', value: 8080 }],
          [
            { op: 'add', path: '/spec/image', value: 'c' },
            { op: 'copy', from: '/spec/image', path: '/spec/host' },
          ],
        ]);
      });
    return random.chance(0.5) ? JSON.stringify(operations) : stringifyYaml(operations);
  }

  function kustomization(dir: string, own: object, patchCount: number) {
    const settings: Record<string, any> = { ...own };
    for (let index = 0; index < patchCount; index++) {
      const name = random.pick(['a', 'b']);
      const inFile = (content: string) => {
        files[`${dir}/patch-${index}.yaml`] = content;
        return `patch-${index}.yaml`;
      };
      const stored = (content: string) => (random.chance(0.5) ? { path: inFile(content) } : { patch: content });
      const [key, entry] = random.pick<() => [string, unknown]>([
        () => ['patches', stored(mergePatch(name))],
        () => ['patches', { ...stored(mergePatch('any')), target: targetOf(random.pick([name, name, 'a|b'])) }],
        () => ['patches', { ...stored(jsonPatch()), target: targetOf(name) }],
        () => ['patchesStrategicMerge', random.chance(0.5) ? inFile(mergePatch(name)) : mergePatch(name)],
        () => ['patchesJson6902', { ...stored(jsonPatch()), target: targetOf(name) }],
      ])();
      (settings[key] ??= []).push(entry);
    }
    if (random.chance(0.3)) {
      const fieldPaths = [random.pick(['spec.host', 'spec.tags.copy', 'spec.ports.0.name'])];
      const targets = [{ select: targetOf('b'), fieldPaths, options: { create: true } }];
      settings.replacements = [{ source: { ...targetOf('a'), fieldPath: 'spec.ports.0.name' }, targets }];
    }
    files[`${dir}/kustomization.yaml`] = stringifyYaml(settings);
  }

  for (const name of ['a', 'b'])
    files[`base/${name}.yaml`] = stringifyYaml(objectOf(name, specOf(['ports', ...random.some(FIELDS)])));
  kustomization('base', { resources: ['a.yaml', 'b.yaml'] }, random.below(2));
  kustomization('component', { apiVersion: 'kustomize.config.k8s.io/v1alpha1', kind: 'Component' }, 1);
  kustomization('dev', { bases: ['../base'], components: ['../component'], namespace: 'dev' }, 2);
  kustomization('prod', { resources: ['../base'], components: random.some(['../component']), namePrefix: 'p-' }, 2);
  kustomization('edge', { resources: ['../prod'] }, 2);
  return files;
}

/** All in one run, since starting kubectl is most of the cost. */
function buildOverlays(dir: string) {
  const settings = (name: string, own: object) => [`all/${name}/kustomization.yaml`, JSON.stringify(own)];
  const parts = OVERLAYS.map((name) => settings(name, { resources: [`../../${name}`], nameSuffix: `-${name}` }));
  tree(Object.fromEntries([...parts, settings('.', { resources: OVERLAYS })]), dir);
  return kustomize(join(dir, 'all'));
}

test.skipIf(!hasKubectl)('each overlay builds what its old output converts to', async () => {
  const instrumented = new InstrumentedConversion((await prepareConversions(widgets)).compiled[0]!);
  const count = Math.ceil(12 * SCALE);
  let stopped = 0;
  for (let seed = SEED; seed < SEED + count; seed++) {
    const files = generate(new Random(seed));
    const dir = tree(files);
    const result = await convertTree(dir).catch((error) => {
      // A patch that is shared by objects of different shapes may have no one rewrite.
      expect(error.message, `seed ${seed}`).toMatch(/^(error\[unsafe-operation\]: no one .* uses\n.*:\d+\n.*\n*)+$/);
      stopped++;
    });
    if (!result) continue;
    const converted = tree({ ...files, ...result.changed });
    const wanted = buildOverlays(dir).map((object) => upgrade(instrumented, object, 'v2', false).object);
    expect(wanted).toHaveLength(2 * OVERLAYS.length);
    expect(buildOverlays(converted), `seed ${seed}`).toEqual(wanted);
    expect(await convertTree(converted), `seed ${seed}, again`).toMatchObject({ changed: {}, notes: '' });
    expect(result.listed).toEqual({});
  }
  expect(stopped).toBeLessThan(count / 4);
});
