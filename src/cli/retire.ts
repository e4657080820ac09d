import type { Command } from 'commander';
import { xrdOf } from '../crossplane/xrd.js';
import { describeCompositions } from '../lifecycle/crossplane/compositions.js';
import { AffectedObjects } from '../lifecycle/job/affected.js';
import { withSiblings } from '../lifecycle/job/crd.js';
import type { Job } from '../lifecycle/job/job.js';
import { isDetached } from '../lifecycle/detach/detach.js';
import { removeGuard } from '../lifecycle/detach/guard.js';
import { hasPolicy } from '../lifecycle/dependents/policy.js';
import { removeLeftPolicy } from '../lifecycle/retire/dependents.js';
import { retire } from '../lifecycle/retire/retire.js';
import { describePlan, followUpOf } from '../lifecycle/retire/describe.js';
import { planRetirement, type RetireOptions, type RetirePlan } from '../lifecycle/retire/plan.js';
import { describeUse } from '../lifecycle/readers/readers.js';
import type { Crd } from '../schema/crd.js';
import { addSearchFlags } from './cluster-flags.js';
import { addJobFlags, crdArgument, confirm, runJob, settleOption, type JobFlags, type JobOutput } from './job.js';
import type { RetireResult } from './reports.js';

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
      runJob(name, flags, (job, crd) => retireVersion(job, crd, version, flags)),
    );
}

async function retireVersion(
  job: Job,
  named: Crd,
  version: string,
  flags: JobFlags & RetireOptions,
): Promise<JobOutput> {
  const crds = await withSiblings(job.client, named);
  const crd = crds[0]!;
  const { name } = crd.metadata;
  const plans: RetirePlan[] = [];
  for (const each of crds) plans.push(await planRetirement(job, each, version, flags));
  const compositions = xrdOf(crd) && (await describeCompositions(job.client, crds, version));
  const notes = compositions ? [compositions] : [];
  // An earlier run may have been stopped between detaching the CRD and removing the guard.
  const hasStaleGuard = isDetached(crd) && (await removeGuard(job, crd, true)).hasDeleted;
  const hasLeftPolicy = (await Promise.all(crds.map((each) => hasPolicy(job.client, each)))).includes(true);
  const steps = [
    ...describePlan(plans),
    ...(hasLeftPolicy ? ['delete the ValidatingAdmissionPolicy that an earlier run left'] : []),
    ...(hasStaleGuard ? ['delete the webhook configurations of its guard'] : []),
  ];
  const followUp = [...notes, ...followUpOf(plans)];
  const json = { version, ...totalsOf(plans), plan: steps, followUp };
  if (steps.length === 0) return { json, text: [`${name} has no trace of ${version}.`, ...followUp] };

  const lines = [
    ...describeUse(json.use),
    ...json.caveats,
    `Retiring ${version} of ${name} will:`,
    ...steps.map((step, index) => `  ${index + 1}. ${step}`),
  ];
  if (flags.dryRun) return { json, text: [...lines, 'Afterwards:', ...followUp.map((line) => `  ${line}`)] };
  await confirm(job, flags, [...lines, ...notes].join('\n'));
  await retire(job, plans, flags.dropData ?? false, flags.dependents);
  const left: string[] = [];
  if (hasLeftPolicy) for (const { retirement } of plans) left.push(...(await removeLeftPolicy(job, retirement)));
  const guard = plans[0]!.retirement.endsWebhook || hasStaleGuard ? await removeGuard(job, crd) : undefined;
  left.push(...(guard?.followUp ?? []), ...followUp);
  return { json: { ...json, followUp: left }, text: [`Retired ${version} of ${name}.`, ...left] };
}

/** The composites and the claims of an XRD are reported together. */
function totalsOf(plans: readonly RetirePlan[]): Omit<RetireResult, 'version' | 'plan' | 'followUp'> {
  const total = (key: 'objects' | 'defaulted' | 'fixed' | 'applied'): number => sum(plans.map((plan) => plan[key]));
  const totalByName = (key: 'managers' | 'dependents'): Record<string, number> => {
    const names = new Set(plans.flatMap((plan) => [...plan[key].keys()]));
    return Object.fromEntries([...names].map((name) => [name, sum(plans.map((plan) => plan[key].get(name) ?? 0))]));
  };
  const dropped = new AffectedObjects();
  for (const { lost } of plans) dropped.addAll(lost);
  const use = plans.flatMap(({ retirement, use }) =>
    use.map((each) => (plans.length > 1 ? { ...each, name: `${retirement.crd.spec.names.kind} ${each.name}` } : each)),
  );
  return {
    objects: total('objects'),
    defaulted: total('defaulted'),
    fixed: total('fixed'),
    applied: total('applied'),
    managers: totalByName('managers'),
    dependents: totalByName('dependents'),
    dropped,
    use,
    caveats: [plans[0]!.caveat, ...plans.flatMap(({ exposure }) => exposure ?? [])],
  };
}

function sum(counts: readonly number[]): number {
  return counts.reduce((total, count) => total + count, 0);
}
