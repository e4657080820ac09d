// Findings about who else writes a CRD: a controller that undoes its stanza, or Crossplane.
import { mayHaveClaimRefs } from '../../crossplane/fields.js';
import { xrdOf, type HeldCrd } from '../../crossplane/xrd.js';
import type { KubeClient } from '../../kube/client.js';
import { isRecent, undoneOf } from '../../kube/undone.js';
import type { Crd } from '../../schema/crd.js';
import { printable } from '../../text/wording.js';
import { hasOldClaimRef } from '../crossplane/claims.js';
import { AffectedObjects } from '../job/affected.js';
import { listObjects, namespacedName } from '../job/objects.js';
import { storageOf } from '../job/versions.js';
import { finding, type DoctorFinding } from './finding.js';

/** Once may be a person's `kubectl replace`. */
const UNDOINGS_OF_A_FIGHT = 2;

/** `held` has the metadata and the stanza of the CRD's XRD, if there is one. */
export function* diagnoseWriters(crd: Crd, held: HeldCrd): Generator<DoctorFinding> {
  const undone = undoneOf(held);
  if (undone && undone.count >= UNDOINGS_OF_A_FIGHT && isRecent(undone)) {
    const writer = JSON.stringify(printable(undone.by));
    const message = `the conversion stanza has been undone ${undone.count} times, last by ${writer} at ${printable(undone.at)}`;
    const help = held.generated
      ? 'turn the guard on, which keeps the stanza of an XRD; until each repair, writes in other versions fail or lose fields'
      : 'have that writer keep spec.conversion and its caBundle; until each repair, writes in other versions fail or lose fields';
    yield finding('warning', 'stanza-undone', message, help);
  }

  const [wanted, actual] = [held, crd].map(({ spec }) => spec.conversion?.webhook?.clientConfig?.caBundle);
  if (held.generated && wanted !== actual) {
    const help = `if this lasts, check that Crossplane runs, and read the events in \`kubectl describe xrd ${held.metadata.name}\``;
    yield finding('warning', 'behind-xrd', "the CRD's conversion stanza is not that of its XRD", help);
  }
}

export async function diagnoseClaimRefs(client: KubeClient, crd: Crd): Promise<DoctorFinding | undefined> {
  if (!mayHaveClaimRefs(crd)) return undefined;
  const unbound = new AffectedObjects();
  for await (const { items } of listObjects(client, crd, { versions: [storageOf(crd)] })) {
    for (const item of items.filter((each) => hasOldClaimRef(crd, each))) {
      unbound.add(namespacedName(item), `its claimRef does not name ${storageOf(crd)}`);
    }
  }
  if (unbound.count === 0) return undefined;
  const message = 'Crossplane neither syncs nor deletes the claims of these composites';
  return finding('error', 'unbound-claim', message, `run \`crdshift migrate ${xrdOf(crd)!.name}\``, unbound);
}
