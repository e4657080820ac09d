import type { Command } from 'commander';
import { removeGuard } from '../lifecycle/detach/guard.js';
import { retire } from '../lifecycle/retire/retire.js';
import { describePlan, followUpOf } from '../lifecycle/retire/describe.js';
import { planRetirement, type RetireOptions } from '../lifecycle/retire/plan.js';
import { describeUse } from '../lifecycle/readers/readers.js';
import { addSearchFlags } from './cluster-flags.js';
import { addJobFlags, crdArgument, confirm, runJob, settleOption, type JobFlags } from './job.js';

const EXAMPLES = `
Examples:
  crdshift retire widgets.example.com v1 --dry-run
  crdshift retire widgets.example.com v1 --config webhook/crdshift.config.ts
  crdshift retire widgets.example.com v1 --dependents configmaps,deployments.apps`;

export default function (command: Command): void {
  addSearchFlags(addJobFlags(command))
    .addArgument(crdArgument())
    .argument('<version>', 'the version to remove')
    .addOption(settleOption())
    .option('--config <file>', 'the config that the webhook runs (default: crdshift.config.* in this folder)')
    .option('--drop-data', 'go on even though some data is held by this version alone')
    .option('--ignore-watches', 'go on even though clients watch this version')
    .addHelpText('after', EXAMPLES)
    .action((name: string, version: string, flags: JobFlags & RetireOptions) =>
      runJob(name, flags, async (job, crd) => {
        const plan = await planRetirement(job, crd, version, flags);
        const steps = describePlan(plan);
        const followUp = followUpOf(plan);
        const { objects, defaulted, fixed, applied, lost, use, caveat } = plan;
        const managers = Object.fromEntries(plan.managers);
        const dependents = Object.fromEntries(plan.dependents);
        const counts = { objects, defaulted, fixed, applied, managers, dependents };
        const json = { version, ...counts, dropped: lost, use, caveats: [caveat], plan: steps, followUp };
        if (steps.length === 0) return { json, text: [`${name} has no trace of ${version}.`, ...followUp] };

        const lines = [
          ...describeUse(use),
          caveat,
          `Retiring ${version} of ${name} will:`,
          ...steps.map((step, index) => `  ${index + 1}. ${step}`),
        ];
        if (flags.dryRun) return { json, text: [...lines, 'Afterwards:', ...followUp.map((line) => `  ${line}`)] };
        await confirm(job, flags, lines.join('\n'));
        await retire(job, plan.retirement, flags.dropData ?? false, flags.dependents);
        const guard = plan.retirement.endsWebhook ? await removeGuard(job, crd) : undefined;
        const left = [...(guard?.followUp ?? []), ...followUp];
        return { json: { ...json, followUp: left }, text: [`Retired ${version} of ${name}.`, ...left] };
      }),
    );
}
