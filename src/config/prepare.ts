import { existsSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { isConversion, type Conversion } from '../convert/define.js';
import { CompiledConversion } from '../convert/compiled.js';
import { findMismatches, findWiringMistakes } from '../convert/wiring.js';
import { authoredPartOf } from '../crossplane/fields.js';
import { CrdshiftError, throwIfAny } from '../errors.js';
import { checkDefinition } from '../files/check-xrd.js';
import type { Crd } from '../schema/crd.js';
import { shapesOf } from '../schema/shape.js';
import type { Json } from '../json/value.js';

/** One conversion or a list, whatever their types. */
export type Conversions = Conversion<any> | readonly Conversion<any>[];

export interface Prepared {
  /** Every conversion, by the name of its CRD. */
  readonly conversions: ReadonlyMap<string, Conversion>;
  /** The conversions whose CRD was read, compiled against it. */
  readonly compiled: readonly CompiledConversion[];
  readonly warnings: readonly CrdshiftError[];
}

/**
 * Reads the CRDs, checks the conversions against them, and throws all mistakes together.
 * With `live`, the CRDs are to come from a cluster, and a file is read only to learn a name.
 */
export async function prepareConversions(given: Conversions, { live = false } = {}): Promise<Prepared> {
  const conversions = new Map<string, Conversion>();
  const compiledConversions: CompiledConversion[] = [];
  const mistakes: CrdshiftError[] = [];
  const warnings: CrdshiftError[] = [];
  const files = new Map<string, Crd[]>();

  for (const conversion of listOf(given)) {
    const found = findWiringMistakes(conversion);
    const isSound = found.length === 0;
    let name = conversion.options?.name;
    try {
      const crd = live && name ? undefined : await readCrdOf(conversion, files);
      name = crd?.metadata.name ?? name;
      if (crd && !live) {
        const compiled = isSound ? new CompiledConversion(conversion, crd) : undefined;
        const mismatches = findMismatches(conversion, compiled?.authoredShapes ?? shapesOf(authoredPartOf(crd)));
        found.push(...mismatches.mistakes);
        warnings.push(...mismatches.warnings.map((warning) => warning.within(placeOf(conversion, name))));
        if (compiled) compiledConversions.push(compiled);
      }
    } catch (error) {
      if (!(error instanceof CrdshiftError)) throw error;
      mistakes.push(error.where ? error : error.within(placeOf(conversion, name)));
    }
    if (name && conversions.has(name)) {
      const help = 'put all the edges of one CRD in one defineConversion';
      found.push(new CrdshiftError('invalid-wiring', `the CRD ${name} is repeated: it has two conversions`, { help }));
    }
    if (name) conversions.set(name, conversion);
    // The checks of the edges and of the CRD can both find the same unreachable version. Report it once.
    const distinct = new Map(found.map((mistake) => [`${mistake.where} ${mistake.message}`, mistake]));
    mistakes.push(...[...distinct.values()].map((mistake) => mistake.within(placeOf(conversion, name))));
  }
  throwIfAny(mistakes);
  return { conversions, compiled: compiledConversions, warnings };
}

function listOf(given: Conversions): Conversion[] {
  const list: unknown[] = [given].flat();
  if (list.length > 0 && list.every(isConversion)) return list;
  throw new CrdshiftError('invalid-config', 'expected a conversion or a list of conversions', {
    help: 'pass what defineConversion({ … }).between(…) returns',
  });
}

/** `files` keeps what has been read, by path. */
export async function readCrdOf(conversion: Conversion, files: Map<string, Crd[]>): Promise<Crd> {
  const { options, file } = conversion;
  const { name, crd } = options ?? {};
  if (!crd) {
    throw new CrdshiftError('invalid-config', 'the conversion has no CRD to take its schemas from', {
      help: "add crd: './crd.yaml'; only with a cluster at hand, as under `serve --attach`, is `name` enough",
    });
  }
  if (typeof crd !== 'string') return pick([checkDefinition(crd as Json, 'the crd option')], name, 'the crd option');

  // A config that a program imports may have been compiled into another folder, so the current one is tried too.
  const besideConfig = resolve(dirname(file ?? '.'), crd);
  const path = existsSync(besideConfig) || !existsSync(crd) ? besideConfig : resolve(crd);
  const crds = files.get(path) ?? (await (await import('../files/crds.js')).readCrds(path));
  files.set(path, crds);
  return pick(crds, name, path);
}

function pick(crds: readonly Crd[], name: string | undefined, where: string): Crd {
  const [match, ...others] = crds.filter((crd) => name === undefined || crd.metadata.name === name);
  if (match && others.length === 0) return match;
  throw new CrdshiftError('unusable-crd', name ? `there is no CRD named ${name}` : 'there are several CRDs', {
    where,
    help: `set name to one of: ${crds.map((crd) => crd.metadata.name).join(', ')}`,
  });
}

function placeOf({ file }: Conversion, name: string | undefined): string {
  const nearby = file && relative('.', file);
  return [nearby?.startsWith('..') ? file : nearby, name].filter(Boolean).join(', ') || 'a conversion';
}
