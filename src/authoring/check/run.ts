// One run of `check` over a whole config, for the command and for tests.
import type { CompiledConversion } from '../../convert/compiled.js';
import { checkGolden, type GoldenSummary } from '../golden/golden.js';
import { checkConversion, type CheckOptions, type KindReport } from './check.js';
import { bySeverity } from './finding.js';

export interface CheckReport {
  /** Whether there is no error. */
  readonly ok: boolean;
  readonly seed: number;
  readonly runs: number;
  readonly crds: readonly KindReport[];
  /** Only if a folder of golden files was given. */
  readonly golden?: GoldenSummary;
}

export interface RunOptions extends Omit<CheckOptions, 'inputs'> {
  readonly inputsOf: (compiled: CompiledConversion) => CheckOptions['inputs'];
  readonly golden?: string | undefined;
  readonly update?: boolean | undefined;
}

export async function runCheck(conversions: readonly CompiledConversion[], options: RunOptions): Promise<CheckReport> {
  const { seed, runs, inputsOf, update = false } = options;
  // It is quick, so a folder that cannot be read is reported before the wait.
  const golden = options.golden === undefined ? undefined : await checkGolden(conversions, options.golden, update);
  const crds: KindReport[] = [];
  for (const compiled of conversions) {
    const report = await checkConversion(compiled, { ...options, inputs: inputsOf(compiled) });
    crds.push({
      ...report,
      findings: [...report.findings, ...(golden?.findings.get(compiled) ?? [])].sort(bySeverity),
    });
  }
  const ok = !crds.some(({ findings }) => findings.some(({ severity }) => severity === 'error'));
  return { ok, seed, runs, crds, ...(golden && { golden: { checked: golden.checked, written: golden.written } }) };
}
