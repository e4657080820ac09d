import type { Shape } from '../../schema/shape.js';
import { canonicalJson } from '../../json/text.js';
import { equal, type JsonObject } from '../../json/value.js';
import { shapeOfField, type SavedField, type SavedFields } from '../job/saved.js';

// An entry is outdated if today's steps would turn it into a real field. That can be seen with no config.
// When the webhook restores such an entry, the way back would give the stored version a value that it lacks. So the
// converted object gets an override: an entry which says that the field is absent there, or has its default.
// The overrides of a healthy object survive a round trip. These do not, since the restored value contradicts them.

/** The entries of a converted object that take something away from what the steps would give. */
export function overridesIn(saved: SavedFields, object: JsonObject): SavedField[] {
  return saved.fieldsIn(object).filter(({ state, overridesSteps }) => state === 'ordinary' && overridesSteps);
}

/** Those of the fields that the object's entries do not have. */
export function fieldsNotSavedIn(saved: SavedFields, fields: readonly SavedField[], object: JsonObject): SavedField[] {
  const present = new Set(saved.fieldsIn(object).map(identify));
  return fields.filter((field) => !present.has(identify(field)));
}

function identify({ version, path, value }: SavedField): string {
  return canonicalJson({ version, path, value });
}

/** A stored object, and the version that it was read through. */
export interface Reading {
  /** Its metadata is enough. */
  readonly stored: JsonObject;
  readonly version: string;
  readonly shape: Shape;
}

/**
 * Leaves out the dropped overrides that defaults explain. Where two versions have different defaults for a field, and
 * a third lacks it, the stored entries can say that this version has nothing there, or just its default. A write
 * through this version then replaces the other version's default, as an edit would.
 */
export function withoutDefaulted(saved: SavedFields, dropped: readonly SavedField[], reading: Reading): SavedField[] {
  const { stored, version, shape } = reading;
  const leftToDefault = overridesIn(saved, stored).filter((field) => {
    const fallback = field.version === version ? shapeOfField(field, shape)?.default : undefined;
    return fallback !== undefined && (field.value === undefined || equal(field.value, fallback));
  });
  const absences = dropped.filter(({ value }) => value === undefined);
  return dropped.length - absences.length > leftToDefault.length ? [...dropped] : absences;
}
