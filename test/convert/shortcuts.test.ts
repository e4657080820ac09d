// Saving skips its search for marks far from every rule, and neighbouring steps share their work. Neither may show.
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ObjectMaker } from '../../src/authoring/check/generate.js';
import { SeededRandom } from '../../src/authoring/check/random.js';
import { loadConfig } from '../../src/config/load.js';
import { prepareConversions } from '../../src/config/prepare.js';
import { CompiledConversion } from '../../src/convert/compiled.js';
import { Refusal } from '../../src/refusal.js';
import { compileSteps } from '../../src/rules/compile.js';
import { compileSchema } from '../../src/schema/compile.js';
import { versionOf } from '../../src/steps/version.js';
import { SCALE, SEED } from '../support/property.js';
import { exampleNames, fromRoot } from '../support/shared.js';

const compileWithoutShortcuts: typeof compileSteps = (steps) => {
  // Steps that are watched run one by one.
  const edge = compileSteps(steps, () => {});
  const actsAround = () => true;
  return { ...edge, forward: { ...edge.forward, actsAround }, backward: { ...edge.backward, actsAround } };
};

function objectsOf({ crd, shapes }: CompiledConversion, name: string) {
  const { group, names, versions } = crd.spec;
  const version = {
    ...versionOf(group, name, shapes),
    ...compileSchema(versions.find((each) => each.name === name)!.schema!.openAPIV3Schema!),
    blank: { apiVersion: `${group}/${name}`, kind: names.kind, metadata: { name: 'a' } },
    stored: (object) => object,
  };
  const maker = new ObjectMaker(version, new SeededRandom(SEED), { samples: [], hints: [], lengths: [], words: [] });
  return Array.from({ length: 40 * SCALE }, () => maker.object([['spec']])).filter((object) => object !== undefined);
}

function resultOf(compiled: CompiledConversion, object, from: string, to: string) {
  try {
    return compiled.convert(object, from, to).object;
  } catch (error) {
    if (error instanceof Refusal) return 'refused';
    throw error;
  }
}

test.each(exampleNames)('the example %s converts the same without shortcuts', async (name) => {
  const config = readdirSync(fromRoot(`examples/${name}`)).find((file) => file.startsWith('crdshift.config.'));
  const { compiled } = await prepareConversions(await loadConfig(fromRoot(`examples/${name}/${config}`)));
  let converted = 0;
  for (const quick of compiled) {
    const slow = new CompiledConversion(quick.conversion, quick.crd, { compile: compileWithoutShortcuts });
    for (const from of quick.shapes.keys()) {
      for (const object of objectsOf(quick, from)) {
        for (const to of [...quick.shapes.keys()].filter((version) => version !== from)) {
          const result = resultOf(quick, object, from, to);
          expect(result).toEqual(resultOf(slow, object, from, to));
          if (result !== 'refused') converted++;
        }
      }
    }
  }
  expect(converted).toBeGreaterThan(20);
});
