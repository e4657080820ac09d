import type { Command } from 'commander';
import { followUpOf, describePlan, retire } from '../lifecycle/retire/retire.js';
import { planRetirement, type RetireOptions } from '../lifecycle/retire/plan.js';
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
        const survey = await planRetirement(job, crd, version, flags);
        const plan = describePlan(survey);
        const followUp = followUpOf(survey.retirement);
        const { objects, mended, lost } = survey;
        const managers = Object.fromEntries(survey.managers);
        const json = { version, objects, mended, managers, dropped: lost, plan, followUp };
        if (plan.length === 0) return { json, text: [`${name} has no trace of ${version}.`, ...followUp] };

        const steps = [`Retiring ${version} of ${name} will:`, ...plan.map((step, index) => `  ${index + 1}. ${step}`)];
        if (flags.dryRun) return { json, text: [...steps, 'Afterwards:', ...followUp.map((line) => `  ${line}`)] };
        await confirm(job, flags, steps.join('\n'));
        await retire(job, survey, flags.dropData ?? false);
        return { json, text: [`Retired ${version} of ${name}.`, ...followUp] };
      }),
    );
}
