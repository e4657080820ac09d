import type { Command } from 'commander';
import { definitionKindOf, realCrdsOf, type HeldCrd } from '../crossplane/xrd.js';
import { withHolder } from '../kube/definitions.js';
import { DETACHED_ANNOTATION } from '../kube/names.js';
import { checkDetachment, detach, isDetached } from '../lifecycle/detach/detach.js';
import { removeGuard } from '../lifecycle/detach/guard.js';
import type { Job } from '../lifecycle/job/job.js';
import type { Crd } from '../schema/crd.js';
import { addJobFlags, crdArgument, confirm, runJob, settleOption, type JobFlags, type JobOutput } from './job.js';

const EXAMPLES = `
Examples:
  crdshift detach widgets.example.com --dry-run
  crdshift detach widgets.example.com --yes`;

export default function (command: Command): void {
  addJobFlags(command)
    .addArgument(crdArgument())
    .addOption(settleOption())
    .addHelpText('after', EXAMPLES)
    .action((name: string, flags: JobFlags) =>
      runJob(name, flags, async (job, named) => {
        const crd = await withHolder(job.client, named);
        return (isDetached(crd) ? finishDetaching : detachCrd)(job, crd, flags);
      }),
    );
}

async function detachCrd(job: Job, crd: HeldCrd, flags: JobFlags): Promise<JobOutput> {
  const { name } = crd.metadata;
  const kind = definitionKindOf(crd);
  for (const each of realCrdsOf(crd)) await checkDetachment(job, each);
  if (!flags.dryRun) {
    await confirm(job, flags, `This sets the conversion strategy of ${name} to None, which loses nothing.`);
    await detach(job, realCrdsOf(crd));
  }
  // After the CRD, or a running server would register the guard again.
  const guard = await removeGuard(job, crd, flags.dryRun);
  const followUp = [
    ...guard.followUp,
    `In the ${kind}'s manifest, delete spec.conversion.`,
    `It is attached again once its versions' fields differ, or after: kubectl annotate ${kind.toLowerCase()} ${name} ${DETACHED_ANNOTATION}-`,
  ];
  const text = flags.dryRun ? [`${name} can be detached: that loses nothing.`] : [`Detached ${name}.`, ...followUp];
  return { json: { changed: true, followUp }, text };
}

/** An earlier run may have been stopped before it removed the guard. */
async function finishDetaching(job: Job, crd: Crd, flags: JobFlags): Promise<JobOutput> {
  const detached = `${crd.metadata.name} is detached already.`;
  const { hasDeleted } = await removeGuard(job, crd, true);
  const json = { changed: hasDeleted, followUp: [] };
  if (!hasDeleted) return { json, text: [detached] };
  if (flags.dryRun) return { json, text: [`${detached} Its guard is still to be removed.`] };

  await confirm(job, flags, `${detached} This deletes the webhook configurations of its guard.`);
  await removeGuard(job, crd);
  return { json, text: [`Removed the guard of ${crd.metadata.name}.`] };
}
