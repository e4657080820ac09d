import type { Command } from 'commander';
import { removeGuard } from '../lifecycle/detach/guard.js';
import { retire } from '../lifecycle/retire/retire.js';
import { describePlan, followUpOf, planRetirement, type RetireOptions } from '../lifecycle/retire/plan.js';
import { addJobFlags, confirm, runJob, settleOption, type JobFlags } from './job.js';

const EXAMPLES = `
Examples:
  crdshift retire widgets.example.com v1 --dry-run
  crdshift retire widgets.example.com v1 --config webhook/crdshift.config.ts`;

export default function (command: Command): void {
  addJobFlags(command)
    .argument('<version>', 'the version to remove')
    .addOption(settleOption())
    .option('--config <file>', 'the config that the webhook runs (default: crdshift.config.* in this folder)')
    .option('--drop-data', 'go on even though some data is held by this version alone')
    .addHelpText('after', EXAMPLES)
    .action((name: string, version: string, flags: JobFlags & RetireOptions) =>
      runJob(name, flags, async (job, crd) => {
        const plan = await planRetirement(job, crd, version, flags);
        const steps = describePlan(plan);
        const followUp = followUpOf(plan.retirement);
        const { objects, fixed, lost } = plan;
        const managers = Object.fromEntries(plan.managers);
        const json = { version, objects, fixed, managers, dropped: lost, plan: steps, followUp };
        if (steps.length === 0) return { json, text: [`${name} has no trace of ${version}.`, ...followUp] };

        const lines = [
          `Retiring ${version} of ${name} will:`,
          ...steps.map((step, index) => `  ${index + 1}. ${step}`),
        ];
        if (flags.dryRun) return { json, text: [...lines, 'Afterwards:', ...followUp.map((line) => `  ${line}`)] };
        await confirm(job, flags, lines.join('\n'));
        await retire(job, plan.retirement, flags.dropData ?? false);
        const guard = plan.retirement.endsWebhook ? await removeGuard(job, crd) : undefined;
        const left = [...(guard?.followUp ?? []), ...followUp];
        return { json: { ...json, followUp: left }, text: [`Retired ${version} of ${name}.`, ...left] };
      }),
    );
}
