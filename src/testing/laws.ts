import { DEFAULT_RUNS, DEFAULT_SEED } from '../authoring/check/check.js';
import { printReport } from '../authoring/check/report.js';
import { runCheck, type CheckReport } from '../authoring/check/run.js';
import { isOfKind } from '../authoring/recognition.js';
import { prepareConversions, type Conversions } from '../config/prepare.js';
import type { CompiledConversion } from '../convert/compiled.js';
import { CrdshiftError } from '../errors.js';
import { copyAsJson } from '../rules/pair.js';
import { kindsOf } from '../schema/crd.js';
import { stringifyJson } from '../json/text.js';
import { get, isObject, type JsonObject } from '../json/value.js';

export interface LawOptions {
  /** The same seed gives the same objects. The default is 1. */
  readonly seed?: number;
  /** Objects to generate for each direction of each edge. The default is 200. */
  readonly runs?: number;
  /** Your own objects, to try as well. Each must be of a kind that is converted. */
  readonly objects?: readonly object[];
  /** A folder of golden files, as for `--golden`. */
  readonly golden?: string;
  /** Writes the results into that folder, as `--update` does. */
  readonly update?: boolean;
}

/** What `crdshift check --json` prints. */
export async function checkLaws(
  conversions: Conversions,
  { seed = DEFAULT_SEED, runs = DEFAULT_RUNS, objects = [], golden, update }: LawOptions = {},
): Promise<CheckReport> {
  if (update && golden === undefined)
    throw new CrdshiftError('bad-usage', 'update has no effect without golden', { help: 'name a folder in golden' });
  const copies = copyAsJson(objects, undefined, []) as JsonObject[];
  const { compiled: all } = await prepareConversions(conversions);
  requireKnownKinds(copies, all);
  return runCheck(all, {
    seed,
    runs,
    golden,
    update,
    inputsOf: (compiled) => copies.filter((object) => isOfKind(object, compiled)).map((object) => ({ object })),
  });
}

/** A test would pass without having tried an object of another kind. */
function requireKnownKinds(objects: readonly JsonObject[], conversions: readonly CompiledConversion[]): void {
  const index = objects.findIndex((object) => !isObject(object) || !conversions.some((each) => isOfKind(object, each)));
  if (index < 0) return;
  const [apiVersion, kind] = ['apiVersion', 'kind'].map((key) => stringifyJson(get(objects[index], key) ?? null));
  const known = conversions.flatMap(({ crd }) => kindsOf(crd).map((name) => `${name}.${crd.spec.group}`));
  throw new CrdshiftError('bad-usage', `no conversion is defined for apiVersion ${apiVersion} and kind ${kind}`, {
    where: `objects[${index}]`,
    help: `pass only objects of ${known.join(' or ')}`,
  });
}

/** Rejects, with the report as its message, if `crdshift check` would fail. */
export async function assertLaws(conversions: Conversions, options?: LawOptions): Promise<void> {
  const report = await checkLaws(conversions, options);
  if (!report.ok) throw new CrdshiftError('check-failed', `the conversion breaks its laws\n\n${printReport(report)}`);
}
