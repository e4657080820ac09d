// Crossplane's client-side syncer leaves an entry on a composite when its claim drops it.
import { versionNameOf } from '../convert/error.js';
import { mayHaveClaimRefs } from '../crossplane/fields.js';
import { equal, get, type JsonObject } from '../json/value.js';
import { nodesOf, pathsOf, type ManagedFields } from '../ownership/managed-fields.js';
import { decode, entriesOf, withEntries } from './entries.js';
import type { GuardedKind } from './kind.js';
import { takeEntryTrip } from './round-trip.js';
import { managersOf, type Write } from './write.js';

/** The syncer names no field manager, so the apiserver takes this one from its User-Agent. */
const SYNCER = 'crossplane';

/** Whether that syncer is writing a composite that has a claim. */
export function isClaimSync({ compiled }: GuardedKind, { object, oldObject }: Write): boolean {
  if (!mayHaveClaimRefs(compiled.crd) || get(object.spec, 'claimRef') === undefined) return false;
  const record = syncRecordOf(object);
  if (!record) return false;
  // The apiserver has stamped the writer's record already.
  if (!oldObject || record.time !== syncRecordOf(oldObject)?.time) return true;

  // Stamps are in whole seconds. But whoever changes a value becomes its only owner.
  const shape = compiled.shapeOf(versionNameOf(object));
  const [was, is] = [oldObject, object].map(({ spec }) => nodesOf({ spec }, shape));
  return pathsOf(record.fieldsV1 ?? {}).some((path) => {
    const id = JSON.stringify(path);
    const node = is!.get(id);
    return node?.leaf === true && !equal(node.value, was!.get(id)?.value);
  });
}

/**
 * The write without the entries of the atomic lists that it replaces. Such an entry describes the items of its list, so
 * if the claim still had one, the syncer would have brought another text with the new items.
 */
export function withoutLeftovers(kind: GuardedKind, write: Write): Write {
  const { object, oldObject } = write;
  const { annotations } = kind.compiled;
  const before = entriesOf(oldObject, annotations);
  const sent = entriesOf(object, annotations);
  const lists = [...before.keys()].filter((key) => decode(before.get(key))?.items);
  const unchanged = lists.filter((key) => !sent.has(key) || sent.get(key)!.text === before.get(key)!.text);
  if (!oldObject || unchanged.length === 0) return write;

  const [was, is] = [oldObject, object].map((each) => takeEntryTrip(kind, each, before)?.entries);
  const leftovers = new Set(unchanged.filter((key) => is && was?.get(key)?.text !== is.get(key)?.text));
  const without = (each: JsonObject): JsonObject => {
    const rest = [...entriesOf(each, annotations)].filter(([key]) => !leftovers.has(key));
    return withEntries(each, new Map(rest), annotations);
  };
  return { ...write, object: without(object), oldObject: without(oldObject) };
}

function syncRecordOf(object: JsonObject): ManagedFields | undefined {
  return managersOf(object).find(
    ({ manager, subresource, apiVersion }) => manager === SYNCER && !subresource && apiVersion === object.apiVersion,
  );
}
