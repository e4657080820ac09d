// Field management runs before admission, on the object as it was sent. So it takes a hidden field whose entry was
// dropped from its owner, and gives a forged entry to its writer. This undoes both.
import { ConversionError, versionNameOf } from '../convert/error.js';
import { nodesOf, pathsOf, toFieldsV1, type ManagedFields, type OwnableNode } from '../ownership/managed-fields.js';
import { bodyOf } from '../steps/body.js';
import { equal, mapMembers, type JsonObject } from '../json/value.js';
import type { GuardedKind } from './kind.js';
import { managersOf, type Write } from './write.js';

export interface Correction {
  /** What will be stored, in the writer's version. */
  readonly stored: JsonObject;
  /** The keys of the annotations whose new text the guard has not taken. */
  readonly ignored: readonly string[];
}

/** The object's managedFields, had it been sent with the corrected entries. */
export function repairOwners(kind: GuardedKind, write: Write, { stored, ignored }: Correction): ManagedFields[] {
  const old = new VersionedNodes(kind, write.oldObject ?? write.object);
  const sent = new VersionedNodes(kind, write.object);
  const corrected = new VersionedNodes(kind, stored);
  const disowned = new Set(ignored.map((key) => JSON.stringify(['f:metadata', 'f:annotations', `f:${key}`])));
  const before = byIdentity(managersOf(write.oldObject));
  const after = byIdentity(managersOf(write.object));

  const records = [...new Set([...after.keys(), ...before.keys()])].flatMap((identity) => {
    const was = before.get(identity);
    const is = after.get(identity);
    const record = (is ?? was)!;
    const version = versionNameOf(record);
    const had = idsOf(was?.apiVersion === record.apiVersion ? was : undefined);
    const has = idsOf(is);

    const isUnchanged = (id: string, other: VersionedNodes): boolean =>
      sameNode(old.at(version, id), other.at(version, id));
    const regained = [...had].filter((id) => !has.has(id) && !isUnchanged(id, sent) && isUnchanged(id, corrected));
    const kept = [...has].filter((id) => !disowned.has(id) || had.has(id));
    if (regained.length === 0 && kept.length === has.size) return is ?? [];

    const ids = [...kept, ...regained];
    if (ids.length === 0) return [];
    // The old record has the old time, so that a write which changes nothing takes no new resourceVersion.
    if (was && ids.length === had.size && ids.every((id) => had.has(id))) return was;
    return { ...record, fieldsV1: toFieldsV1(ids.map((id) => JSON.parse(id) as string[])) };
  });
  return records.sort((a, b) => (rankOf(a) < rankOf(b) ? -1 : 1));
}

/** What managers can own of one object, in each version that is asked for. */
class VersionedNodes {
  readonly #kind: GuardedKind;
  readonly #object: JsonObject;
  readonly #nodes = new Map<string, ReadonlyMap<string, OwnableNode>>();

  constructor(kind: GuardedKind, object: JsonObject) {
    this.#kind = kind;
    this.#object = object;
  }

  at(version: string, id: string): OwnableNode | undefined {
    if (!this.#nodes.has(version)) this.#nodes.set(version, this.#read(version));
    return this.#nodes.get(version)!.get(id);
  }

  #read(version: string): ReadonlyMap<string, OwnableNode> {
    const outcome = this.#kind.convert(this.#object, version);
    if (outcome instanceof ConversionError || !this.#kind.compiled.shapes.has(version)) return new Map();
    const body = bodyOf(outcome.object);
    const metadata = mapMembers(body.metadata as JsonObject, (map) => (equal(map, {}) ? undefined : map));
    return nodesOf({ ...body, metadata }, this.#kind.compiled.shapeOf(version));
  }
}

function sameNode(first: OwnableNode | undefined, second: OwnableNode | undefined): boolean {
  return first !== undefined && second !== undefined && (!first.leaf || equal(first.value, second.value));
}

function idsOf(record: ManagedFields | undefined): Set<string> {
  return new Set(pathsOf(record?.fieldsV1 ?? {}).map((path) => JSON.stringify(path)));
}

/** An applier has one record whatever its version. An updater has one for each. */
function byIdentity(records: readonly ManagedFields[]): Map<string, ManagedFields> {
  const identityOf = ({ manager, operation, subresource, apiVersion }: ManagedFields): string =>
    JSON.stringify([manager, operation, subresource, operation === 'Update' && apiVersion]);
  return new Map(records.map((record) => [identityOf(record), record]));
}

/** Sorts records as the apiserver does. */
function rankOf({ operation, time, manager, apiVersion, subresource }: ManagedFields): string {
  return [operation, time, manager, apiVersion, subresource].join('\0');
}
