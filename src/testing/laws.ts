import { DEFAULT_RUNS, DEFAULT_SEED } from '../authoring/check/check.js';
import { printReport } from '../authoring/check/report.js';
import { runCheck, type CheckReport } from '../authoring/check/run.js';
import { isOfKind } from '../authoring/recognition.js';
import { prepareConversions, type Conversions } from '../config/prepare.js';
import { CrdshiftError } from '../errors.js';
import { copyAsJson } from '../rules/pair.js';
import type { JsonObject } from '../json/value.js';

export interface LawOptions {
  /** The same seed gives the same objects. The default is 1. */
  readonly seed?: number;
  /** Objects to generate for each direction of each edge. The default is 200. */
  readonly runs?: number;
  /** Your own objects, to try as well. */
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
  const copies = copyAsJson(objects, undefined, []) as JsonObject[];
  return runCheck((await prepareConversions(conversions)).compiled, {
    seed,
    runs,
    golden,
    update,
    inputsOf: (compiled) => copies.filter((object) => isOfKind(object, compiled)).map((object) => ({ object })),
  });
}

/** Rejects, with the report as its message, if `crdshift check` would fail. */
export async function assertLaws(conversions: Conversions, options?: LawOptions): Promise<void> {
  const report = await checkLaws(conversions, options);
  if (!report.ok) throw new CrdshiftError('check-failed', `the conversion breaks its laws\n\n${printReport(report)}`);
}
