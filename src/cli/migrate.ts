import type { Command } from 'commander';
import { CrdshiftError } from '../errors.js';
import type { Job } from '../lifecycle/job/job.js';
import type { Crd } from '../schema/crd.js';
import { storageOf } from '../lifecycle/job/versions.js';
import { checkMigration, findUnmigrated, migrate, type Migration } from '../lifecycle/migrate/migrate.js';
import { linesOf } from '../lifecycle/job/affected.js';
import { counted } from '../text/wording.js';
import { addJobFlags, confirm, runJob, runJobs, settleOption, type JobFlags, type JobOutput } from './job.js';
import type { JobsReport } from './reports.js';

const EXAMPLES = `
Examples:
  crdshift migrate widgets.example.com --dry-run
  crdshift migrate widgets.example.com --rate 500 --yes
  crdshift migrate --all`;

interface Flags extends JobFlags {
  readonly all?: boolean;
  readonly dropData?: boolean;
}

export default function (command: Command): void {
  addJobFlags(command)
    .argument('[crd...]', "the CRD's name, such as widgets.example.com")
    .option('--all', 'every CRD that has an old stored version; with names, every such CRD among them')
    .addOption(settleOption())
    .option('--drop-data', 'go on even though strategy None prunes fields that the storage version lacks')
    .addHelpText('after', EXAMPLES)
    .action(run);
}

async function run(names: string[], flags: Flags): Promise<void> {
  const work = (job: Job, crd: Crd): Promise<JobOutput> => migrateCrd(job, crd, flags);
  if (!flags.all) {
    if (names.length === 1) return runJob(names[0]!, flags, work);
    throw new CrdshiftError('bad-usage', 'migrate takes the name of one CRD', { help: 'name one, or pass --all' });
  }
  const report = await runJobs((client) => findUnmigrated(client, names), flags, work);
  console.log(flags.json ? JSON.stringify(report, null, 2) : summarise(report, flags));
  if (!report.ok) process.exitCode = 1;
}

function summarise({ crds }: JobsReport, { dryRun }: Flags): string {
  if (crds.length === 0) return 'No CRD has an old stored version.';
  const namesOf = (isOk: boolean): string[] => crds.filter(({ ok }) => ok === isOk).map(({ crd }) => crd);
  const lines = [
    [dryRun ? 'Would migrate' : 'Migrated', namesOf(true)],
    ['Failed', namesOf(false)],
  ] as const;
  return lines.flatMap(([title, names]) => (names.length > 0 ? `${title}: ${names.join(', ')}` : [])).join('\n');
}

async function migrateCrd(job: Job, crd: Crd, flags: Flags): Promise<JobOutput> {
  const { dryRun = false, dropData = false } = flags;
  await checkMigration(job, crd, dropData);
  // A migration loses no value, so a script does not need --yes.
  if (!dryRun && process.stdin.isTTY) {
    await confirm(job, flags, `This rewrites every object of ${crd.metadata.name} as ${storageOf(crd)}.`);
  }
  const migration = await migrate(job, crd, dryRun);
  const { objects, storageVersion, trimmed } = migration;
  const rewrite = `${dryRun ? 'Would rewrite' : 'Rewrote'} ${counted(objects, 'object')} as ${storageVersion}`;
  const trim = trimmed.length
    ? `and ${dryRun ? 'remove' : 'removed'} ${trimmed.join(', ')} from status.storedVersions`
    : 'which is the only version in status.storedVersions';
  return { json: migration, text: [`${rewrite}, ${trim}.`, ...describeFixes(migration, dryRun)] };
}

function describeFixes({ storageVersion, defaulted, fixed, notChecked }: Migration, dryRun: boolean): string[] {
  const lines: string[] = [];
  if (defaulted > 0) {
    lines.push(`${counted(defaulted, 'object')} ${dryRun ? 'would gain' : 'gained'} defaults of ${storageVersion}.`);
  }
  if (fixed > 0) {
    const verb = dryRun ? 'Would fix' : 'Fixed';
    lines.push(`${verb} ${counted(fixed, 'object')}, turning values that were saved in annotations into fields.`);
  }
  if (notChecked.count > 0) {
    lines.push(
      `The saved values of ${counted(notChecked.count, 'object')} could not be checked, and stay as they are:`,
    );
    lines.push(...linesOf(notChecked).map((line) => `    ${line}`));
  }
  return lines;
}
