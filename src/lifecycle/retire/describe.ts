import { definitionKindOf, xrdOf } from '../../crossplane/xrd.js';
import { counted, firstFew } from '../../text/wording.js';
import { policyNameOf } from '../dependents/policy.js';
import { isDetached } from '../detach/detach.js';
import { linesOf } from '../job/affected.js';
import { hasVersion, hasWebhook, servedOf, storageOf } from '../job/versions.js';
import type { RetirePlan } from './plan.js';
import type { Retirement } from './retirement.js';

/** The steps that `retire` will take, in words. There are two plans for an XRD with claims. */
export function describePlan(plans: readonly RetirePlan[]): string[] {
  const { crd, version, endsWebhook } = plans[0]!.retirement;
  const forEachKind = (describe: (plan: RetirePlan) => (string | false)[]): (string | false)[] =>
    plans.flatMap((plan) => {
      const kind = plans.length > 1 ? `${plan.retirement.crd.spec.names.kind}: ` : '';
      return describe(plan).map((step) => step && kind + step);
    });
  const isServed = plans.some(({ servesAgain }) => servesAgain) || servedOf(crd).includes(version);
  const policies = plans.map(({ retirement }) => policyNameOf(retirement.crd)).join(' and ');
  return [
    ...forEachKind(stepsWhileServed),
    plans.every(({ deniesReferences }) => deniesReferences) &&
      `deny new ownerReferences to ${version} during the next step, with the ValidatingAdmissionPolicy ${policies}`,
    isServed && `stop serving ${version}`,
    ...forEachKind(stepsAfterwards),
    hasVersion(crd, version) && `remove ${version} from the ${definitionKindOf(crd)}`,
    endsWebhook && 'return to conversion strategy None, since one version is left',
  ].filter((step) => step !== false);
}

function stepsWhileServed({
  retirement,
  objects,
  fixed,
  servesAgain,
  defaulted,
  dependents,
}: RetirePlan): (string | false)[] {
  const { crd, version } = retirement;
  const kinds = [...dependents].map(([name, count]) => `${name} (${counted(count, 'object')})`);
  const defaults = defaulted > 0 ? `, giving ${defaulted} of them its defaults` : '';
  return [
    hasVersion(crd, version) &&
      `rewrite ${counted(objects, 'object')} as ${storageOf(crd)}${defaults}, and trim status.storedVersions`,
    servesAgain && `serve ${version} again, since the next step writes through it`,
    fixed > 0 && `fix ${counted(fixed, 'object')}, turning values that were saved in annotations into fields`,
    kinds.length > 0 && `move the ownerReferences of ${firstFew(kinds, 10)} to ${storageOf(crd)}`,
  ];
}

function stepsAfterwards({ retirement, managers, annotated, lost, applied, rebound }: RetirePlan): (string | false)[] {
  const { crd, version, endsWebhook } = retirement;
  const moves = [...managers].map(([name, count]) => `${JSON.stringify(name)} (${counted(count, 'object')})`);
  const cleared = endsWebhook ? 'all remainder annotations' : `the remainder annotations of ${version}`;
  return [
    moves.length > 0 && `move the managedFields of ${firstFew(moves.sort(), 10)} to a surviving version`,
    annotated > 0 && `clear ${cleared} from ${counted(annotated, 'object')}`,
    applied > 0 && `convert the last-applied annotation of ${counted(applied, 'object')}`,
    lost.count > 0 && ['drop these values:', ...linesOf(lost)].join('\n       '),
    rebound > 0 && `point the claimRef of ${counted(rebound, 'object')} at ${storageOf(crd)}`,
  ];
}

/** What is left to the user. */
export function followUpOf(plans: readonly RetirePlan[]): string[] {
  const names = plans.flatMap(({ unconvertedApplies }) => unconvertedApplies.objects.map(({ object }) => object));
  const reapply = `The last-applied annotation of ${firstFew(names)} does not convert: run \`kubectl apply set-last-applied\` with a manifest of another version.`;
  return [...changesToFiles(plans[0]!.retirement), ...(names.length > 0 ? [reapply] : [])];
}

/** What the user's own files must say afterwards, or the next deploy brings the version back. */
function changesToFiles({ crd, version, isWaypoint, endsWebhook }: Retirement): string[] {
  const place = xrdOf(crd) ? "the XRD's manifest, and in any package that has it" : "the CRD's manifest";
  const manifest = `In ${place}, delete the item "name: ${version}" from spec.versions.`;
  if (endsWebhook || isDetached(crd)) return [manifest, 'Delete spec.conversion there too.'];
  if (!hasWebhook(crd)) return [manifest];
  const edges = isWaypoint
    ? `Keep the edges of ${version} in the config: the other versions convert through it.`
    : `The config no longer needs its edge to ${version}.`;
  return [manifest, edges];
}
