import type { Command } from 'commander';
import { storageOf } from '../lifecycle/job/versions.js';
import { checkMigration, migrate, type Migration } from '../lifecycle/migrate/migrate.js';
import { linesOf } from '../lifecycle/job/affected.js';
import { counted } from '../text/wording.js';
import { addJobFlags, confirm, runJob, settleOption, type JobFlags } from './job.js';

const EXAMPLES = `
Examples:
  crdshift migrate widgets.example.com --dry-run
  crdshift migrate widgets.example.com --rate 500 --yes`;

export default function (command: Command): void {
  addJobFlags(command)
    .addOption(settleOption())
    .option('--drop-data', 'go on even though strategy None prunes fields that the storage version lacks')
    .addHelpText('after', EXAMPLES)
    .action((name: string, flags: JobFlags & { dropData?: boolean }) =>
      runJob(name, flags, async (job, crd) => {
        const { dryRun = false, dropData = false } = flags;
        await checkMigration(job, crd, dropData);
        // A migration loses no value, so a script does not need --yes.
        if (!dryRun && process.stdin.isTTY) {
          await confirm(job, flags, `This rewrites every object of ${name} as ${storageOf(crd)}.`);
        }
        const migration = await migrate(job, crd, dryRun);
        const { objects, storageVersion, trimmed } = migration;
        const rewrite = `${dryRun ? 'Would rewrite' : 'Rewrote'} ${counted(objects, 'object')} as ${storageVersion}`;
        const trim = trimmed.length
          ? `and ${dryRun ? 'remove' : 'removed'} ${trimmed.join(', ')} from status.storedVersions`
          : 'which is the only version in status.storedVersions';
        return { json: migration, text: [`${rewrite}, ${trim}.`, ...describeFixes(migration, dryRun)] };
      }),
    );
}

function describeFixes({ fixed, notChecked }: Migration, dryRun: boolean): string[] {
  const lines: string[] = [];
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
