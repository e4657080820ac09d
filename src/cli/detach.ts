import type { Command } from 'commander';
import { DETACHED_ANNOTATION } from '../kube/names.js';
import { checkDetachment, detach, isDetached } from '../lifecycle/detach/detach.js';
import { addJobFlags, confirm, runJob, type JobFlags } from './job.js';

const EXAMPLES = `
Examples:
  crdshift detach widgets.example.com --dry-run
  crdshift detach widgets.example.com --yes`;

export default function (command: Command): void {
  addJobFlags(command)
    .addHelpText('after', EXAMPLES)
    .action((name: string, flags: JobFlags) =>
      runJob(name, flags, async (job, crd) => {
        if (isDetached(crd)) return { json: { changed: false, followUp: [] }, text: [`${name} is detached already.`] };
        await checkDetachment(job, crd);
        const followUp = [
          "In the CRD's manifest, delete spec.conversion.",
          `To attach it again: kubectl annotate crd ${name} ${DETACHED_ANNOTATION}-`,
        ];
        const json = { changed: true, followUp };
        if (flags.dryRun) return { json, text: [`${name} can be detached: that loses nothing.`] };

        await confirm(job, flags, `This sets the conversion strategy of ${name} to None, which loses nothing.`);
        await detach(job, crd);
        return { json, text: [`Detached ${name}.`, ...followUp] };
      }),
    );
}
