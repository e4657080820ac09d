import type fc from 'fast-check';
import type { CompiledConversion } from '../../convert/compiled.js';
import { versionOf } from '../../steps/version.js';
import { CrdshiftError } from '../../errors.js';
import { copyAsJson } from '../../rules/pair.js';
import { formatPath, parsePath, type PathPattern } from '../../json/path.js';
import { closest } from '../../text/suggest.js';
import type { Json } from '../../json/value.js';
import { shapeAt } from '../../schema/places.js';
import type { SeededRandom } from './random.js';
import { allows } from './scalars.js';

export interface Sample {
  readonly path: PathPattern;
  readonly values: readonly Json[];
}

/** The config's `samples`, by version. One that could never be used is a mistake. */
export function readSamples(
  { conversion, crd, shapes }: CompiledConversion,
  random: SeededRandom,
): Map<string, Sample[]> {
  const read = (version: string, text: string, given: unknown): Sample => {
    const fail = (message: string, help?: string): never => {
      throw new CrdshiftError('invalid-config', message, { where: `${crd.metadata.name}, samples.${version}`, help });
    };
    if (!shapes.has(version)) fail(`the CRD has no version ${version}`, `it has ${[...shapes.keys()].join(', ')}`);
    const path = parsePath(text);
    const root = text === 'metadata.name' ? undefined : versionOf(crd.spec.group, version, shapes).shape;
    const shape = root && shapeAt(root, path);
    if (root && !shape) {
      const near = closest(text.split('.').at(-1)!, shapeAt(root, path.slice(0, -1))?.fields.keys() ?? []);
      fail(`${version} has no field ${text}`, near && `did you mean ${formatPath([...path.slice(0, -1), near])}?`);
    }
    const isArbitrary = typeof (given as Partial<fc.Arbitrary<unknown>> | null)?.generate === 'function';
    const drawn = isArbitrary ? random.sample(given as fc.Arbitrary<unknown>, 200) : given;
    if (!Array.isArray(drawn)) fail(`${text} takes a list of values, or a fast-check arbitrary`);
    const values = (copyAsJson(drawn, undefined, []) as Json[]).filter((value) => !shape || allows(shape, value));
    return values.length ? { path, values } : fail(`${text} has no sample that its schema allows`);
  };
  const versions = Object.entries(conversion.options.samples ?? {});
  return new Map(
    versions.map(([version, paths]) => [version, Object.entries(paths ?? {}).map((each) => read(version, ...each))]),
  );
}
