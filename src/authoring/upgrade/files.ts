import { ConversionError, splitApiVersion } from '../../convert/error.js';
import type { CompiledConversion } from '../../convert/compiled.js';
import { CrdshiftError, throwIfAny } from '../../errors.js';
import { objectsIn } from '../../files/manifests.js';
import type { ManifestFile, Revision } from '../../files/manifest.js';
import type { Origins } from '../../yaml/matching.js';
import { withValueAt, type FieldPath } from '../../json/field.js';
import type { Json } from '../../json/value.js';
import { InstrumentedConversion } from '../instrumented.js';
import { isOfKind, nearMiss } from '../recognition.js';
import { upgrade } from './upgrade.js';

export interface ConvertOptions {
  /** `v2` or `group/v2`. */
  readonly to: string;
  /** What becomes of data that the version cannot hold. Without it, that is an error. */
  readonly remainder?: 'keep' | 'drop' | undefined;
  readonly onNote: (note: string) => void;
}

export interface ConvertedFile {
  readonly file: ManifestFile;
  readonly values: readonly Json[];
  readonly text: string;
  /** How many of its objects changed their version. */
  readonly converted: number;
}

/** Converts all the files, or throws every reason why not. Objects of other kinds pass through. */
export async function convertFiles(
  files: Iterable<ManifestFile> | AsyncIterable<ManifestFile>,
  conversions: readonly CompiledConversion[],
  { to, remainder, onNote }: ConvertOptions,
): Promise<ConvertedFile[]> {
  const [group, version] = splitApiVersion(to);
  const targets = conversions
    .filter(({ crd, shapes }) => shapes.has(version) && (!group || group === crd.spec.group))
    .map((compiled) => new InstrumentedConversion(compiled));
  if (!targets.length) {
    const known = new Set(
      conversions.flatMap(({ crd, shapes }) => [...shapes.keys()].map((name) => `${crd.spec.group}/${name}`)),
    );
    throw new CrdshiftError('bad-usage', `no CRD of the config has the version ${to}`, {
      help: `choose one of ${[...known].join(', ')}`,
    });
  }

  const results: ConvertedFile[] = [];
  const problems: CrdshiftError[] = [];
  for await (const file of files) {
    let converted = 0;
    const revisions = file.values.map((document): Revision => {
      let value = document;
      const origins = new Map<string, Origins>();
      const places = objectsIn(document);
      for (const [path, manifest] of places) {
        const instrumented = targets.find(({ compiled }) => isOfKind(manifest, compiled));
        const typo = nearMiss(manifest, conversions);
        if (typo) onNote(`${file.path}: ${typo}`);
        if (!instrumented || splitApiVersion(manifest.apiVersion as string)[1] === version) continue;
        try {
          const { title, object, losses, notes, ...result } = upgrade(
            instrumented,
            manifest,
            version,
            remainder === 'keep',
          );
          const isKept = remainder === 'keep' && instrumented.compiled.conversion.options.remainder;
          if (losses.length && !isKept && remainder !== 'drop')
            problems.push(dataLoss(title, losses, version, file.path, remainder));
          else if (losses.length)
            onNote(`${file.path}: ${title}: ${isKept ? 'kept in annotations' : 'dropped'}: ${losses.join(', ')}`);
          for (const note of notes) onNote(`${file.path}: ${title}: ${note}`);
          value = path.length ? withValueAt(value, path, object) : object;
          origins.set(path.join(), result.origins);
          converted++;
        } catch (error) {
          if (!(error instanceof ConversionError)) throw error;
          problems.push(error.within(file.path));
        }
      }
      return { value, origins: withinItems(origins, places[0]?.[0].length ?? 0) };
    });
    const { text, warnings } = file.revise(revisions);
    for (const warning of warnings) onNote(`${file.path}: ${warning}`);
    results.push({ file, text, converted, values: revisions.map(({ value }) => value) });
  }
  throwIfAny(problems);
  return results;
}

/** In a List, each object's fields lie `depth` steps down. */
function withinItems(origins: ReadonlyMap<string, Origins>, depth: number): Origins {
  return (path: FieldPath) => {
    const origin = origins.get(path.slice(0, depth).join())?.(path.slice(depth));
    return origin && [...path.slice(0, depth), ...origin];
  };
}

function dataLoss(
  title: string,
  losses: readonly string[],
  version: string,
  where: string,
  remainder: string | undefined,
): CrdshiftError {
  const keep = remainder
    ? 'the config has turned the remainder off, so'
    : 'pass --remainder keep to carry that in annotations, or';
  return new CrdshiftError('data-loss', `${title}: ${version} cannot hold ${losses.join(', ')}`, {
    where,
    help: `${keep} pass --remainder drop to lose it`,
  });
}
