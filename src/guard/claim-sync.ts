// Crossplane's client-side syncer leaves an entry on a composite when its claim drops it. It would send a refused write
// again for ever, and the claim has all the values that are still wanted.
import { mayHaveClaimRefs } from '../crossplane/fields.js';
import { get, type JsonObject } from '../json/value.js';
import type { GuardedKind } from './kind.js';
import { managersOf, type Write } from './write.js';

/** The syncer names no field manager, so the apiserver takes this one from its User-Agent. */
const SYNCER = 'crossplane';

/** Whether that syncer is writing a composite that has a claim. */
export function isClaimSync({ compiled }: GuardedKind, { object, oldObject }: Write): boolean {
  if (!mayHaveClaimRefs(compiled.crd) || get(object.spec, 'claimRef') === undefined) return false;
  // The apiserver has stamped the writer's record already. A second write in the same second is refused, and retried.
  const before = syncTimesOf(oldObject);
  return syncTimesOf(object).some((time) => !before.includes(time));
}

function syncTimesOf(object: JsonObject | undefined): (string | undefined)[] {
  return managersOf(object)
    .filter(({ manager, subresource }) => manager === SYNCER && !subresource)
    .map(({ time }) => time);
}
