import { canonicalJson } from '../../json/text.js';
import { equal, type JsonObject } from '../../json/value.js';
import type { SavedField, SavedFields } from '../job/saved.js';

// An entry is outdated if today's steps would turn it into a real field. This file detects that without the config.
// Say v2 is stored, v1's `size` was saved in an annotation, and the config now maps `size` to `replicas`. A get through
// v1 restores `size`. Converting back would set `replicas`, which the stored object lacks, so the v1 object gets an
// override: an entry which says that v2 has no `replicas`, or only its default.
// A healthy object's overrides survive a round trip. This one does not, because the restored `size` contradicts it.

/** The overrides of a converted object: the saved fields that remove or replace a value that the steps would give. */
export function overridesIn(saved: SavedFields, object: JsonObject): SavedField[] {
  return saved.fieldsIn(object).filter(({ state, overridesSteps }) => state === 'ordinary' && overridesSteps);
}

/** Those of `fields` that are not in the object's remainder annotations. */
export function fieldsNotSavedIn(saved: SavedFields, fields: readonly SavedField[], object: JsonObject): SavedField[] {
  const present = new Set(saved.fieldsIn(object).map(identify));
  return fields.filter((field) => !present.has(identify(field)));
}

function identify({ version, path, value }: SavedField): string {
  return canonicalJson({ version, path, value });
}

/**
 * Leaves out the overrides that were dropped only because of defaults. Say two versions have different defaults for a
 * field, and a third lacks it. The entries of `stored` may say that `version` has no value there, or just its default.
 * A write through `version` then replaces the other version's default, as an edit would. That needs no fix.
 */
export function withoutDefaulted(
  saved: SavedFields,
  dropped: readonly SavedField[],
  stored: JsonObject,
  version: string,
): SavedField[] {
  const leftToDefault = overridesIn(saved, stored).filter((field) => {
    const fallback = field.version === version ? saved.shapeOf(field)?.default : undefined;
    return fallback !== undefined && (field.value === undefined || equal(field.value, fallback));
  });
  const absences = dropped.filter(({ value }) => value === undefined);
  return dropped.length - absences.length > leftToDefault.length ? [...dropped] : absences;
}
