import { formatField, valueAt, withValueAt, type FieldPath } from '../../json/field.js';
import { stringifyJson } from '../../json/text.js';
import { equal, type JsonObject } from '../../json/value.js';
import { fieldsNotSavedIn } from '../fix/overrides.js';
import type { ObsoleteFields } from './obsolete-fields.js';
import type { Preview } from './preview.js';
import { agreesWith, describeFields, withoutAnnotations, type SavedField, type SavedFields } from '../job/saved.js';

/** What a retirement does to each version. */
export interface RetirementScope {
  /** The version that retires. */
  readonly version: string;
  readonly stored: string;
  readonly survivors: readonly string[];
  /** The versions whose entries a conversion of a stored object can restore today. */
  readonly restorable: readonly string[];
  /** Whether a version's entries are removed, or can no longer be restored as that version. */
  readonly isCleared: (version: string) => boolean;
  readonly obsolete: ObsoleteFields;
}

/** Compares what is stored before a retirement's writes with what is stored after them. */
export class LossJudge {
  readonly #preview: Preview;
  readonly #saved: SavedFields;
  readonly #scope: RetirementScope;

  constructor(preview: Preview, saved: SavedFields, scope: RetirementScope) {
    this.#preview = preview;
    this.#saved = saved;
    this.#scope = scope;
  }

  /** The fields whose values `before` holds, itself or in its entries, and no survivor will show of `after`. */
  lossBetween(before: JsonObject, after: JsonObject): string[] {
    const { version: retiring, survivors, restorable, isCleared } = this.#scope;
    const lost = survivors.flatMap((survivor) =>
      this.#lostFromSurvivor(before, after, survivor).map((field) => `${formatField(field)} of ${survivor}`),
    );
    if (this.#saved.keysIn(before, isCleared).length === 0) return lost;

    // The retiring version may also show what the entries of a version on the way to it hold.
    const hasEntries = (version: string): boolean => this.#saved.keysIn(before, (name) => name === version).length > 0;
    const others = restorable.filter((version) => version !== retiring && isCleared(version) && hasEntries(version));
    const versions = restorable.includes(retiring) ? [retiring, ...others] : others;
    const views = new Map(versions.map((version) => [version, this.#preview.before(before, version)]));

    const named = new Set<string>();
    for (const [version, view] of views) {
      for (const field of this.#notHeldBySurvivors(view, version, after).map(formatField)) {
        if (!named.has(field)) lost.push(version === retiring ? field : `${field} of ${version}`);
        named.add(field);
      }
    }
    return [...lost, ...this.#neverRestored(before, after, views)];
  }

  /** The fields that a surviving version shows now, and will not afterwards. Defaults and filled-in values do not count. */
  #lostFromSurvivor(before: JsonObject, after: JsonObject, survivor: string): FieldPath[] {
    const preview = this.#preview;
    const view = preview.before(before, survivor);
    const changed = preview
      .valuesNotIn(view, preview.after(after, survivor), survivor)
      .filter((field) => !this.#isDefault(view, field, survivor));
    if (changed.length === 0 || survivor === this.#scope.stored) return changed;
    const fromEntries = preview.valuesNotIn(view, preview.before(this.#saved.strip(before), survivor), survivor);
    return commonFields([changed, fromEntries]);
  }

  #isDefault(object: JsonObject, field: FieldPath, version: string): boolean {
    const defaulted = this.#preview.defaulted(object, version);
    const refilled = this.#preview.defaulted(withValueAt(defaulted, field, undefined), version);
    return equal(valueAt(refilled, field), valueAt(defaulted, field));
  }

  /** The values in a cleared version's view that no survivor converts back to once the cleared entries are gone. */
  #notHeldBySurvivors(view: JsonObject, version: string, after: JsonObject): FieldPath[] {
    const returned = this.#bareViewsOf(after).map((bare) => this.#preview.before(bare, version));
    const fields = commonFields(returned.map((object) => this.#preview.valuesNotIn(view, object, version)));
    return this.#scope.obsolete.leaveOut(fields, this.#preview.defaulted(view, version), version);
  }

  /** What each survivor will show, without the cleared entries. */
  #bareViewsOf(after: JsonObject): JsonObject[] {
    return this.#scope.survivors.map((survivor) => {
      const shown = this.#preview.after(after, survivor);
      return withoutAnnotations(shown, this.#saved.keysIn(shown, this.#scope.isCleared));
    });
  }

  /** Leaves out the values that a middle version only carries for a survivor, which would save them again. */
  #notCarriedForSurvivors(fields: SavedField[], version: string, after: JsonObject): SavedField[] {
    if (fields.length === 0) return fields;
    return this.#bareViewsOf(after).reduce((rest, bare) => {
      const stored = this.#preview.after(bare, this.#scope.stored);
      return fieldsNotSavedIn(this.#saved, rest, this.#preview.before(stored, version));
    }, fields);
  }

  /** The values that are in no version's view: carried, overruled, or saved for a version that no route reaches. */
  #neverRestored(before: JsonObject, after: JsonObject, views: ReadonlyMap<string, JsonObject>): string[] {
    const { stored, isCleared, obsolete } = this.#scope;
    const fields: SavedField[] = [];
    // A value is marked as carried or overruled only when the object is converted to that value's version.
    for (const [version, view] of views) {
      const left = this.#saved.valuesIn(view).filter((field) => field.version === version);
      const unshown = left.filter((field) => field.state !== 'ordinary' && !agreesWith(view, field));
      for (const field of this.#notCarriedForSurvivors(unshown, version, after)) fields.push(field);
    }
    for (const field of this.#saved.valuesIn(before)) {
      if (views.has(field.version) || !isCleared(field.version)) continue;
      if (field.version !== stored || !agreesWith(after, field)) fields.push(field);
    }

    const states = ['ordinary', 'carried', 'overruled'] as const;
    return states.flatMap((state) => {
      const names = describeFields(fields.filter((field) => field.state === state && !obsolete.includes(field)));
      return names.map((name) => (state === 'ordinary' ? name : `${name} (${state})`));
    });
  }
}

/** The fields that are in every list, either themselves or through a parent. */
function commonFields(lists: readonly (readonly FieldPath[])[]): FieldPath[] {
  const sets = lists.map((fields) => new Set(fields.map((field) => stringifyJson(field))));
  const isCommon = (field: FieldPath): boolean =>
    sets.every((set) => field.some((_, index) => set.has(stringifyJson(field.slice(0, index + 1)))));
  const distinct = new Map(lists.flat().map((field) => [stringifyJson(field), field]));
  return [...distinct.values()].filter(isCommon);
}
