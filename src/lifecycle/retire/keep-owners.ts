// Whoever changes a field takes it from its managers, who could then no longer change or remove it by an apply. So a
// second patch hands it back. Until then, each such manager's record has a note of what it owned, so that a run which
// was killed in between can be finished by the next.
import { FIELD_MANAGER } from '../../kube/names.js';
import { pathsOf, toFieldsV1, type ManagedFields, type SetPath } from '../../ownership/managed-fields.js';
import type { Crd } from '../../schema/crd.js';
import { startsWith } from '../../json/field.js';
import type { Job } from '../job/job.js';
import type { Item } from '../job/objects.js';
import { rewrite, type MetadataPatch } from '../job/rewrite.js';

const INTERIM_MANAGER = `${FIELD_MANAGER}-retire`;
/** A note has the form of an annotation that the manager owns. No annotation can have such a key. */
const NOTE = 'f:crdshift.io/owned:';

interface OwnedChange {
  readonly through: string;
  readonly change: MetadataPatch;
  /** The change touches nothing outside this. */
  readonly field: SetPath;
  readonly dryRun?: boolean;
}

/** Patches an object's metadata, and leaves its managedFields as they were. */
export async function rewriteKeepingOwners(job: Job, crd: Crd, item: Item, task: OwnedChange): Promise<void> {
  const { through, field, dryRun = false } = task;
  const withNote = (path: SetPath): SetPath[] =>
    startsWith(path, field) ? [path, ['f:metadata', 'f:annotations', NOTE + JSON.stringify(path)]] : [path];
  const managedFields = item.metadata.managedFields?.map((record) => mapPaths(record, withNote));
  const change = { ...task.change, ...(managedFields && { managedFields }) };
  const written = await rewrite(job, crd, item, { through, change, dryRun, fieldManager: INTERIM_MANAGER });
  if (written && !dryRun) await handBackFields(job, crd, written, through);
}

/** Finishes `rewriteKeepingOwners`, if that is needed. Returns the object's metadata, or `undefined` if it is deleted. */
export async function handBackFields(job: Job, crd: Crd, item: Item, through: string): Promise<Item | undefined> {
  const { managedFields: records = [] } = item.metadata;
  const isNote = (path: SetPath): boolean => path.at(-1)!.startsWith(NOTE);
  const isUnfinished = ({ manager, fieldsV1 = {} }: ManagedFields): boolean =>
    manager === INTERIM_MANAGER || pathsOf(fieldsV1).some(isNote);
  if (!records.some(isUnfinished)) return item;

  const restored = records
    .filter(({ manager }) => manager !== INTERIM_MANAGER)
    .map((record) => mapPaths(record, (path) => (isNote(path) ? readNote(path) : [path])));
  // A patch clears managedFields with one empty entry. An empty list would be ignored.
  return rewrite(job, crd, item, { through, change: { managedFields: restored.length > 0 ? restored : [{}] } });
}

function readNote(note: SetPath): SetPath[] {
  try {
    return [(JSON.parse(note.at(-1)!.slice(NOTE.length)) as unknown[]).map(String)];
  } catch {
    // Any client can write managedFields.
    return [];
  }
}

function mapPaths(record: ManagedFields, map: (path: SetPath) => SetPath[]): ManagedFields {
  return { ...record, fieldsV1: toFieldsV1(pathsOf(record.fieldsV1 ?? {}).flatMap(map)) };
}
