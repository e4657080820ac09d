import type { Command } from 'commander';
import { CrdshiftError } from '../errors.js';
import type { Job } from '../lifecycle/job/job.js';
import type { Crd } from '../schema/crd.js';
import { storageOf } from '../lifecycle/job/versions.js';
import { checkMigration, findUnmigrated, migrate, type Migration } from '../lifecycle/migrate/migrate.js';
import { AffectedObjects, linesOf } from '../lifecycle/job/affected.js';
import { withSiblings } from '../lifecycle/job/crd.js';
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
    .option('--drop-data', 'go on even though storing the objects loses some of their values')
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

/** Under `--all`, the composites and the claims of an XRD each get their own turn. */
async function migrateCrd(job: Job, crd: Crd, flags: Flags): Promise<JobOutput> {
  const { dryRun = false, dropData = false } = flags;
  const crds = flags.all ? [crd] : await withSiblings(job.client, crd);
  for (const each of crds) await checkMigration(job, each, dropData);
  // A migration loses no value, so a script does not need --yes.
  if (!dryRun && process.stdin.isTTY) {
    const names = crds.map(({ metadata }) => metadata.name).join(' and ');
    await confirm(job, flags, `This rewrites every object of ${names} as ${storageOf(crd)}.`);
  }
  const migrations: Migration[] = [];
  const text: string[] = [];
  for (const each of crds) {
    const migration = await migrate(job, each, dryRun);
    const kind = crds.length > 1 ? `${each.spec.names.kind}: ` : '';
    migrations.push(migration);
    text.push(kind + describeRewrite(migration, dryRun), ...describeFixes(migration, dryRun));
  }
  return { json: migrations.reduce(combine), text };
}

function combine(first: Migration, second: Migration): Migration {
  const notChecked = new AffectedObjects();
  for (const each of [first, second]) notChecked.addAll(each.notChecked);
  return {
    storageVersion: first.storageVersion,
    trimmed: [...new Set([...first.trimmed, ...second.trimmed])],
    objects: first.objects + second.objects,
    defaulted: first.defaulted + second.defaulted,
    fixed: first.fixed + second.fixed,
    rebound: first.rebound + second.rebound,
    notChecked,
  };
}

function describeRewrite({ objects, storageVersion, trimmed }: Migration, dryRun: boolean): string {
  const rewrite = `${dryRun ? 'Would rewrite' : 'Rewrote'} ${counted(objects, 'object')} as ${storageVersion}`;
  const trim = trimmed.length
    ? `and ${dryRun ? 'remove' : 'removed'} ${trimmed.join(', ')} from status.storedVersions`
    : 'which is the only version in status.storedVersions';
  return `${rewrite}, ${trim}.`;
}

function describeFixes(
  { storageVersion, defaulted, fixed, rebound, notChecked }: Migration,
  dryRun: boolean,
): string[] {
  const lines: string[] = [];
  if (defaulted > 0) {
    lines.push(`${counted(defaulted, 'object')} ${dryRun ? 'would gain' : 'gained'} defaults of ${storageVersion}.`);
  }
  if (fixed > 0) {
    const verb = dryRun ? 'Would fix' : 'Fixed';
    lines.push(`${verb} ${counted(fixed, 'object')}, turning values that were saved in annotations into fields.`);
  }
  if (rebound > 0) {
    lines.push(
      `${dryRun ? 'Would point' : 'Pointed'} the claimRef of ${counted(rebound, 'object')} at ${storageVersion}.`,
    );
  }
  if (notChecked.count > 0) {
    lines.push(
      `The saved values of ${counted(notChecked.count, 'object')} could not be checked, and stay as they are:`,
    );
    lines.push(...linesOf(notChecked).map((line) => `    ${line}`));
  }
  return lines;
}
