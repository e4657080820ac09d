import { createInterface } from 'node:readline';
import { Argument, InvalidArgumentError, Option, type Command } from 'commander';
import { CrdshiftError, explain } from '../errors.js';
import { connect, type KubeClient } from '../kube/client.js';
import type { ClusterOptions } from '../kube/kubeconfig.js';
import { readCrd } from '../lifecycle/job/crd.js';
import { paceOf, type Job } from '../lifecycle/job/job.js';
import { ObjectsError } from '../lifecycle/job/affected.js';
import { parseDuration } from '../text/duration.js';
import type { Crd } from '../schema/crd.js';
import { addClusterFlags } from './cluster-flags.js';
import type { JobReport, JobResult, JobsReport } from './reports.js';
import { positiveInteger, StatusLine } from './terminal.js';

export interface JobFlags extends ClusterOptions {
  readonly dryRun?: boolean;
  readonly yes?: boolean;
  readonly json?: boolean;
  readonly rate: number;
  readonly concurrency: number;
  readonly settle?: number;
  readonly patience: number;
}

/** What a finished command prints, with and without --json. */
export interface JobOutput {
  readonly json: JobResult;
  readonly text: readonly string[];
}

export function crdArgument(): Argument {
  return new Argument('<crd>', "the CRD's name, such as widgets.example.com");
}

/** The flags of every command that writes to a cluster. */
export function addJobFlags(command: Command): Command {
  command
    .option('--dry-run', 'check everything and change nothing')
    .option('-y, --yes', 'do not ask')
    .option('--json', 'print the report as JSON')
    .option('--rate <n>', 'objects a second, at most', positiveInteger, 100)
    .option('--concurrency <n>', 'objects under way at once, at most', positiveInteger, 8)
    .addOption(
      new Option('--patience <duration>', 'how long to wait out an outage')
        .argParser(milliseconds)
        .default(120_000, '2m'),
    );
  return addClusterFlags(command);
}

export function settleOption(): Option {
  const description = 'how long other apiservers get to follow a change to the CRD';
  return new Option('--settle <duration>', description).argParser(milliseconds).default(10_000, '10s');
}

type Work = (job: Job, crd: Crd) => Promise<JobOutput>;

export async function runJob(name: string, flags: JobFlags, work: Work): Promise<void> {
  const client = await connect(flags);
  try {
    const { report, error } = await attempt(client, name, flags, work);
    if (flags.json && error?.exitCode !== 2) console.log(JSON.stringify(report, null, 2));
    if (error) throw error;
  } finally {
    client.close();
  }
}

/** Runs a job for each of the CRDs that `findNames` gives. One that fails does not stop the others. */
export async function runJobs(
  findNames: (client: KubeClient) => Promise<readonly string[]>,
  flags: JobFlags,
  work: Work,
): Promise<JobsReport> {
  const client = await connect(flags);
  const crds: JobReport[] = [];
  try {
    for (const name of await findNames(client)) {
      console.error(`${name}:`);
      const { report, error } = await attempt(client, name, flags, work);
      if (error) console.error(explain(error));
      crds.push(report);
    }
  } finally {
    client.close();
  }
  return { ok: crds.every(({ ok }) => ok), crds };
}

/** Without --json, it prints the result of a job that succeeds. */
async function attempt(
  client: KubeClient,
  name: string,
  flags: JobFlags,
  work: Work,
): Promise<{ report: JobReport; error?: CrdshiftError }> {
  const { rate, concurrency, settle = 0, patience, dryRun = false } = flags;
  const progress = new StatusLine();
  try {
    const job = { client, pace: paceOf(rate), concurrency, settle, patience, progress };
    const { json, text } = await work(job, await readCrd(client, name)).finally(() => progress.end());
    if (!flags.json) console.log(text.join('\n'));
    return { report: { crd: name, dryRun, ok: true, ...json } };
  } catch (error) {
    if (!(error instanceof CrdshiftError)) throw error;
    const { code, message, where, help } = error;
    const affected = error instanceof ObjectsError ? error.affected : undefined;
    return { report: { crd: name, dryRun, ok: false, error: { code, message, where, help, affected } }, error };
  }
}

/** Shows what is about to happen and, without --yes, waits for a yes. */
export async function confirm({ progress, client }: Job, flags: JobFlags, plan: string): Promise<void> {
  progress.say(plan);
  if (flags.yes) return;
  process.stderr.write(`Go ahead on ${client.server}? [y/N] `);
  const lines = createInterface({ input: process.stdin });
  const firstLine = await lines[Symbol.asyncIterator]().next();
  lines.close();
  const answer = firstLine.done ? undefined : firstLine.value;
  if (!process.stdin.isTTY || answer === undefined) process.stderr.write('\n');
  if (answer === undefined) {
    throw new CrdshiftError('bad-usage', 'there is nobody to ask; nothing was changed', { help: 'pass --yes' });
  }
  if (!/^y(es)?$/i.test(answer.trim()))
    throw new CrdshiftError('unsafe-operation', 'not confirmed; nothing was changed');
}

function milliseconds(text: string): number {
  const nanoseconds = parseDuration(text);
  if (nanoseconds !== undefined && nanoseconds >= 0 && nanoseconds <= 24 * 3600e9) return Number(nanoseconds) / 1e6;
  throw new InvalidArgumentError('It must be a duration such as 10s or 2m, and at most 24h.');
}
