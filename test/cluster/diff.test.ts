import { defineConversion, duration, move, stringifyJson } from 'crdshift';
import { expect, test } from 'vitest';
import { crdPath } from '../../src/kube/names.js';
import { compileSchema } from '../../src/schema/compile.js';
import { diffOf } from '../diff/support.js';
import { crdOfRoots } from '../support/crds.js';
import { SCALE, SEED } from '../support/property.js';
import { Random } from '../support/random.js';
import { crdOf, integer, objectOf, struct, text } from '../support/schemas.js';
import { crdshift, folder } from '../support/server.js';
import { Generator } from './schema-generator.js';
import { create } from './schema-judge.js';
import { describeValidation, useCluster } from './support.js';
import { useWebhooks } from './webhook.js';

const CASES = Math.ceil(25 * SCALE);
const LIMITS = /^(min|max|exclusive|multipleOf|pattern|enum|required|allOf|anyOf|oneOf|not$|x-kubernetes-validations)/;

/** A schema, and the same without one of its limits. The second is looser. */
function looserPairOf(generator: Generator, random: Random): [tight: any, loose: any] {
  const tight = generator.root();
  const loose = structuredClone(tight);
  const limitsIn = (node: any): [any, string][] => [
    ...Object.keys(node)
      .filter((key) => LIMITS.test(key) || (key === 'format' && node.type === 'string'))
      .map((key): [any, string] => [node, key]),
    ...[...Object.values(node.properties ?? {}), node.items, node.additionalProperties]
      .filter((child) => typeof child === 'object')
      .flatMap(limitsIn),
  ];
  const [node, key] = random.pick(limitsIn(loose)) ?? [];
  if (!node) return looserPairOf(generator, random);
  if (/^max[LIP]/.test(key!) && random.chance(0.5)) node[key!] += 1;
  else delete node[key!];
  return [tight, loose];
}

describeValidation('diff', () => {
  const cluster = useCluster();
  const serve = useWebhooks(cluster);

  test(
    'the apiserver takes each proof before a random change and refuses it after',
    { timeout: 120_000 * Math.max(SCALE, 1) },
    async () => {
      const tally = { tightenings: 0, proved: 0, refusingRandomObjects: 0, ofThoseProved: 0 };

      async function tryOne(index: number, attempt = 0) {
        const seed = SEED * 1_000_003 + index + attempt * CASES;
        const [generator, kind] = [new Generator(seed), `Case${index}`];
        const [tight, loose] = looserPairOf(generator, new Random(seed));
        const crd = crdOfRoots({ v1: loose, v2: tight }, kind);
        try {
          await cluster.installCrd(crd);
        } catch (error) {
          if (!String(error).includes('The CRD was refused') || attempt > 20) throw error;
          return tryOne(index, attempt + 1);
        }
        const [before, after] = [loose, tight].map((schema) => crdOfRoots({ v1: schema }, kind));
        const errorsOf = async (old, now) =>
          (await diffOf(old, now)).findings.filter(({ severity }) => severity === 'error');
        expect(await errorsOf(after, before), `loosening ${seed}`).toEqual([]);

        const errors = await errorsOf(before, after);
        for (const { object } of errors) {
          const replies = await Promise.all(
            ['v1', 'v2'].map((version) => create(cluster, crd, { ...object, apiVersion: `example.com/${version}` })),
          );
          expect(
            replies.map(({ code }) => code),
            `proof ${seed}: ${stringifyJson([loose, object, replies[0]!.causes])}`,
          ).toEqual([201, 422]);
        }
        await cluster.request('DELETE', crdPath(crd.metadata.name));

        // Some random limits refuse nothing. Another generator tells which surely do.
        const schemas = [loose, tight].map((schema) => compileSchema(schema));
        const samples = Array.from({ length: 200 }, () => ({
          ...generator.members(loose),
          apiVersion: 'example.com/v1',
          kind,
          metadata: { name: 'a' },
        }));
        const isReal = samples.some(
          (object) => schemas[0]!.validate(object).length === 0 && schemas[1]!.validate(object).length > 0,
        );
        tally.tightenings++;
        tally.proved += Number(errors.length > 0);
        tally.refusingRandomObjects += Number(isReal);
        tally.ofThoseProved += Number(isReal && errors.length > 0);
      }

      let next = 0;
      const work = async () => {
        while (next < CASES) await tryOne(next++);
      };
      await Promise.all(Array.from({ length: 15 }, work));
      if (SCALE > 1) console.log(tally);
      expect(tally.ofThoseProved).toBeGreaterThan(tally.refusingRandomObjects * 0.75);
    },
  );

  test('against a cluster it names the objects that are hit, and compares with the live webhook', async () => {
    const crdWith = (size: object) =>
      crdOf('Widget', {
        v1: { spec: struct({ size, timeout: text }) },
        v2: { spec: struct({ size: integer, wait: integer }) },
      });
    const crd = crdWith(integer);
    await serve(defineConversion({ crd }).between('v1', 'v2', move('spec.timeout', 'spec.wait', duration('s'))), [crd]);
    const path = '/apis/example.com/v1/namespaces/default/widgets';
    for (const [name, spec] of Object.entries({ large: { size: 9 }, slow: { timeout: '5m0s' }, plain: {} })) {
      await cluster.request('POST', path, objectOf('Widget', 'v1', { metadata: { name }, spec }));
    }
    const run = async (size: object, unit: string) => {
      const config = `crd: ./crd.json\nbetween:\n- { from: v1, to: v2, steps: [move: [spec.timeout, spec.wait, duration: [${unit}]]] }\n`;
      const cwd = folder({ 'crd.json': JSON.stringify(crdWith(size)), 'crdshift.config.yaml': config });
      const { stdout, stderr } = await crdshift(
        ['diff', '--against=cluster', `--kubeconfig=${cluster.kubeconfig}`, '--json'],
        { cwd },
      );
      expect(stderr).toBe('');
      expect(stdout).not.toMatch(/5m0s|300000/);
      return JSON.parse(stdout).crds[0].findings.map(({ code, field, seenIn }) => `${code} ${field} ${seenIn.names}`);
    };
    expect(await run(integer, 's')).toEqual([]);
    expect(await run({ ...integer, maximum: 5 }, 'ms')).toEqual([
      'bound spec.size default/large',
      'conversion spec.wait default/slow',
      'conversion spec.timeout default/slow',
    ]);
  });
});
