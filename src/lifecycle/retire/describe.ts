import { counted, firstFew } from '../../text/wording.js';
import { linesOf } from '../job/affected.js';
import { hasVersion, hasWebhook, servedOf, storageOf } from '../job/versions.js';
import type { RetirePlan } from './plan.js';
import type { Retirement } from './retirement.js';

/** The steps that `retire` will take, in words. */
export function describePlan(plan: RetirePlan): string[] {
  const { retirement, objects, managers, fixed, servesAgain, annotated, lost, defaulted, applied, dependents } = plan;
  const { crd, version, endsWebhook } = retirement;
  const moves = [...managers].map(([name, count]) => `${JSON.stringify(name)} (${counted(count, 'object')})`);
  const kinds = [...dependents].map(([name, count]) => `${name} (${counted(count, 'object')})`);
  const exists = hasVersion(crd, version);
  const defaults = defaulted > 0 ? `, giving ${defaulted} of them its defaults` : '';
  const cleared = endsWebhook ? 'all remainder annotations' : `the remainder annotations of ${version}`;
  return [
    exists && `rewrite ${counted(objects, 'object')} as ${storageOf(crd)}${defaults}, and trim status.storedVersions`,
    servesAgain && `serve ${version} again, since the next step writes through it`,
    fixed > 0 && `fix ${counted(fixed, 'object')}, turning values that were saved in annotations into fields`,
    kinds.length > 0 && `move the ownerReferences of ${firstFew(kinds, 10)} to ${storageOf(crd)}`,
    (servesAgain || servedOf(crd).includes(version)) && `stop serving ${version}`,
    moves.length > 0 && `move the managedFields of ${firstFew(moves.sort(), 10)} to a surviving version`,
    annotated > 0 && `clear ${cleared} from ${counted(annotated, 'object')}`,
    applied > 0 && `convert the last-applied annotation of ${counted(applied, 'object')}`,
    lost.count > 0 && ['drop these values:', ...linesOf(lost)].join('\n       '),
    exists && `remove ${version} from the CRD`,
    endsWebhook && 'return to conversion strategy None, since one version is left',
  ].filter((step) => step !== false);
}

/** What is left to the user. */
export function followUpOf({ retirement, unconvertedApplies }: RetirePlan): string[] {
  const names = firstFew(unconvertedApplies.objects.map(({ object }) => object));
  const reapply = `The last-applied annotation of ${names} does not convert: run \`kubectl apply set-last-applied\` with a manifest of another version.`;
  return [...changesToFiles(retirement), ...(unconvertedApplies.count > 0 ? [reapply] : [])];
}

/** What the user's own files must say afterwards, or the next deploy brings the version back. */
function changesToFiles({ crd, version, isWaypoint, endsWebhook }: Retirement): string[] {
  const manifest = `In the CRD's manifest, delete the item "name: ${version}" from spec.versions.`;
  if (endsWebhook) return [manifest, 'Delete spec.conversion there too.'];
  if (!hasWebhook(crd)) return [manifest];
  const edges = isWaypoint
    ? `Keep the edges of ${version} in the config: the other versions convert through it.`
    : `The config no longer needs its edge to ${version}.`;
  return [manifest, edges];
}
