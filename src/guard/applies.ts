// Every verb reaches admission as an update. Only the manager's records in managedFields show whether it was an apply.
import { versionNameOf } from '../convert/error.js';
import { nodesOf, pathsOf, type ManagedFields } from '../ownership/managed-fields.js';
import { bodyOf } from '../steps/body.js';
import { formatField, valueAt } from '../json/field.js';
import { equal, isObject, type JsonObject } from '../json/value.js';
import type { GuardedKind } from './kind.js';
import { managersOf, type Denial, type Write } from './write.js';

/** Of the annotations that a write lacks, those that the apiserver may have removed on behalf of an apply. */
export function findRemovedByApply({ object, oldObject, fieldManager }: Write, missing: readonly string[]): string[] {
  const before = applyRecordOf(oldObject, fieldManager);
  const after = applyRecordOf(object, fieldManager);
  // A first apply removes nothing.
  if (!before) return [];
  // An apply records the version that it used, and nothing else changes that record.
  if (after && after.apiVersion !== object.apiVersion) return [];
  if (after && before.apiVersion !== object.apiVersion) return [...missing];
  // There is no telling, but an apply could have given up only what it had applied itself.
  const applied = annotationsOwnedBy([before]);
  return missing.filter((key) => applied.has(key));
}

/** The keys of the annotations that any of these managers owns. */
export function annotationsOwnedBy(managers: readonly ManagedFields[]): Set<string> {
  const members = managers.flatMap(({ fieldsV1 }) => {
    const owned = valueAt(fieldsV1, ['f:metadata', 'f:annotations']);
    return isObject(owned) ? Object.keys(owned) : [];
  });
  return new Set(members.map((member) => member.slice('f:'.length)));
}

/**
 * If an apply omits the field by which a step filters list items, the item changes between real and hidden in another
 * manager's version. The apiserver then removes the whole item, though the applier still lists it.
 */
export function findLostItem(kind: GuardedKind, write: Write): Denial | undefined {
  const { object, oldObject, fieldManager, isStatus } = write;
  const record = applyRecordOf(object, fieldManager, isStatus);
  const version = versionNameOf(object);
  if (!oldObject || record?.apiVersion !== object.apiVersion || !kind.compiled.shapes.has(version)) return undefined;
  const isChanged = !equal(record?.fieldsV1, applyRecordOf(oldObject, fieldManager, isStatus)?.fieldsV1);
  if (!isChanged || managersOf(oldObject).every((manager) => versionNameOf(manager) === version)) return undefined;

  const shape = kind.compiled.shapeOf(version);
  const before = nodesOf(bodyOf(oldObject), shape);
  const after = nodesOf(bodyOf(object), shape);
  const items = pathsOf(record?.fieldsV1 ?? {}).filter((path) => path.at(-1)?.startsWith('k:'));
  const lostId = items.map((path) => JSON.stringify(path)).find((id) => before.has(id) && !after.has(id));
  if (lostId === undefined) return undefined;

  const field = formatField(before.get(lostId)!.field);
  const cause = 'it omits a field that decides whether another version shows that item';
  const message = `the apiserver would remove ${field} in this apply, because ${cause}; remove the field with a patch`;
  return { code: 'lost-item', field, message };
}

function applyRecordOf(
  object: JsonObject | undefined,
  fieldManager: string | undefined,
  isStatus: boolean = false,
): ManagedFields | undefined {
  return managersOf(object).find(
    ({ manager, operation, subresource = '' }) =>
      manager === fieldManager && operation === 'Apply' && subresource === (isStatus ? 'status' : ''),
  );
}
