import { versionNameOf } from '../convert/error.js';
import { mapOf } from '../steps/body.js';
import { firstFew } from '../text/wording.js';
import { formatField } from '../json/field.js';
import { equal, withMember, type JsonObject } from '../json/value.js';
import { isClaimSync, withoutLeftovers } from './claim-sync.js';
import { findUnfinishedDeletions, withoutFields } from './client-apply.js';
import { correctEntries } from './correct.js';
import { findDoubt } from './doubts.js';
import { Edit } from './edit.js';
import { differingKeys, entriesOf, withEntries } from './entries.js';
import type { GuardedKind } from './kind.js';
import { repairOwners } from './owners.js';
import { findForgedStatus } from './status.js';
import { managersOf, type Decision, type Write } from './write.js';

/** The guard's mutating half. */
export function mutate(kind: GuardedKind, write: Write): Decision {
  const deleted = findUnfinishedDeletions(kind, write);
  const finished = { ...write, object: withoutFields(write.object, deleted) };
  const decision = mutateEntries(kind, kind.withStashesAdopted(finished));
  if (deleted.length === 0 || decision.denial) return decision;
  // `kubectl apply edit-last-applied` can send the very same write, and its user expects no deletion.
  const warning = `crdshift deleted fields that the manifest dropped as it changed version: ${firstFew(deleted.map(formatField), 3)}`;
  return { ...decision, deleted, warnings: [warning, ...(decision.warnings ?? [])] };
}

/** Gives a write the entries that it should have, and gives their fields their owners. */
function mutateEntries(kind: GuardedKind, given: Write): Decision {
  const { annotations, conversion } = kind.compiled;
  // Conversion then takes entries for the user's own annotations, so they hold nothing.
  if (conversion.options.remainder === false) return {};
  const isSync = isClaimSync(kind, given);
  const write = isSync ? withoutLeftovers(kind, given) : given;
  const before = entriesOf(write.oldObject, annotations);
  const sent = entriesOf(write.object, annotations);
  const stored = asStored(kind, write);
  const corrected = correctEntries(kind, write, { before, sent, stored });
  const { ignored, rewritten } = corrected;
  const warnings = [...corrected.warnings];

  let { entries } = corrected;
  if (differingKeys(entries, before).length > 0) {
    const denial = findForgedStatus(kind, write.oldObject, withEntries(stored, entries, annotations));
    if (denial) return { denial };
  }
  const edit = write.isStatus ? undefined : Edit.between(kind, write.oldObject, stored, entries);
  if (edit) {
    // An apply has made its guesses already, so they are looked for in the entries that it started from.
    const original = rewritten.map((key) => [key, before.get(key)!] as const);
    const denial = findDoubt(original.length > 0 ? edit.withEntries(new Map([...entries, ...original])) : edit);
    // The syncer would send a refused write again for ever, and the claim has all the values that are still wanted.
    if (denial && !isSync) return { denial };
    const current = edit.currentEntries();
    entries = current.entries;
    if (current.replaced.length > 0) {
      warnings.push(
        `crdshift dropped saved values, since this write changes their field: ${firstFew(current.replaced, 3)}`,
      );
    }
  }
  const asGiven = isSync ? entriesOf(given.object, annotations) : sent;
  if (differingKeys(entries, asGiven).length === 0) return { warnings };

  const managers = managersOf(write.object);
  const correction = { stored: withEntries(stored, entries, annotations), ignored };
  const owners = ignored.length > 0 ? repairOwners(kind, write, correction) : managers;
  const metadata = {
    annotations: mapOf(withEntries(write.object, entries, annotations), 'annotations'),
    managedFields: equal(owners, managers) ? undefined : owners,
  };
  return { metadata, warnings };
}

/** After mutation, the apiserver puts back the part of the object that this request may not change. */
function asStored(kind: GuardedKind, { object, oldObject, isStatus }: Write): JsonObject {
  if (isStatus && oldObject) return withMember(oldObject, 'status', object.status);
  return kind.hasStatus(versionNameOf(object)) ? withMember(object, 'status', oldObject?.status) : object;
}
