import { bodyOf, mapOf, objectOf } from '../../steps/body.js';
import type { Conversion } from '../../convert/define.js';
import { ConversionError, versionNameOf } from '../../convert/error.js';
import { reachableFrom } from '../../convert/routes.js';
import { CrdshiftError } from '../../errors.js';
import type { Crd } from '../../schema/crd.js';
import { equal, keysOf, type Json, type JsonObject } from '../../json/value.js';
import { firstFew } from '../../text/wording.js';
import { apiVersionOf } from '../job/crd.js';
import {
  hasVersion,
  hasWebhook,
  isOlder,
  servedOf,
  storageOf,
  versionNamesOf,
  withoutVersion,
} from '../job/versions.js';
import { toFieldsV1, type ManagedFields, type SetPath } from '../../ownership/managed-fields.js';
import { LossJudge } from './loss-judge.js';
import { ObsoleteFields } from './obsolete-fields.js';
import { type Item } from '../job/objects.js';
import { mergeEntries, translateOwnership } from './ownership.js';
import { Preview } from './preview.js';
import type { MetadataPatch } from '../job/rewrite.js';
import { SavedFields, withoutAnnotations } from '../job/saved.js';

/** How one object's saved values are turned into fields. */
export interface Fix {
  /** The versions to write it through, in order. None for a healthy object. */
  readonly versions: readonly string[];
  /** What is stored afterwards. */
  readonly result: Item;
}

/** What retiring a version means for one object. */
export interface Cleanup {
  /** `undefined` if the object has no trace of the version. */
  readonly change: MetadataPatch | undefined;
  /** The managers that move. */
  readonly managers: readonly string[];
  /** The fields whose values no version will show afterwards. */
  readonly lost: readonly string[];
}

/** Works out each object's cleanup, by running the conversion as the webhook does now and as it will afterwards. */
export class Retirement {
  readonly crd: Crd;
  readonly conversion: Conversion;
  readonly version: string;
  /** The version that objects are read and patched through. */
  readonly through: string;
  /** The versions that stay in the CRD, served ones first. */
  readonly survivors: readonly string[];
  /** Whether a route between two survivors passes through the version, so that its steps must stay. */
  readonly isWaypoint: boolean;
  /** Whether one version is left, so that the webhook is detached and no entry can be restored again. */
  readonly endsWebhook: boolean;
  readonly preview: Preview;
  readonly saved: SavedFields;
  readonly obsolete: ObsoleteFields;
  readonly judge: LossJudge;
  /** The versions that managers can move to, newest first, since their manifests are most likely to use that next. */
  readonly managerTargets: readonly string[];
  /** The versions whose managers, references and last-applied manifests move. */
  readonly leaving: readonly string[];
  /** The version, and the versions that were retired earlier and lie on the route to it. */
  readonly #gone: readonly string[];
  /** Whether a route between two survivors passes through one of those, so that some of their entries must stay. */
  readonly #sharesRoute: boolean;

  constructor(conversion: Conversion, crd: Crd, version: string) {
    const rest = withoutVersion(crd, version);
    this.crd = crd;
    this.conversion = conversion;
    this.version = version;
    this.survivors = [...new Set([...servedOf(rest), ...versionNamesOf(rest)])];
    this.through = this.survivors[0] ?? storageOf(crd);
    this.endsWebhook = hasWebhook(crd) && hasVersion(crd, version) && this.survivors.length === 1;
    this.preview = new Preview(conversion, crd, version);
    this.saved = new SavedFields(crd);
    this.obsolete = new ObsoleteFields(conversion, crd, this.survivors);

    this.managerTargets = servedOf(rest).sort((a, b) => Number(isOlder(a, b)) - Number(isOlder(b, a)));
    // While any manager names a missing version, a patch erases all owners. So all such managers move in one patch.
    const missing = conversion.edges.flatMap(({ from, to }) => [from, to]).filter((name) => !hasVersion(crd, name));
    this.leaving = missing.includes(version) ? missing : [version];

    const routes = reachableFrom(this.through, conversion.edges);
    const stopsTo = (end: string): string[] => routes.get(end)?.map((link) => link.to) ?? [];
    const stopsOfSurvivors = this.survivors.flatMap(stopsTo);
    this.isWaypoint = stopsOfSurvivors.includes(version);
    this.#gone = stopsTo(version).filter((stop) => !this.survivors.includes(stop));
    this.#sharesRoute = this.#gone.some((stop) => stopsOfSurvivors.includes(stop));

    this.judge = new LossJudge(this.preview, this.saved, {
      version,
      stored: this.through,
      survivors: this.survivors,
      restorable: conversion.options.remainder === false ? [] : [...routes.keys()].slice(1),
      isCleared: (name) => this.#isCleared(name),
      obsolete: this.obsolete,
    });
  }

  /** The writes that turn the object's saved values into fields, and what they will store. */
  fixOf(item: Item): Fix {
    const { crd, conversion, preview, through } = this;
    const versions: string[] = [];
    let result = item;
    // If the version was removed by hand, nothing can be written through it, and its managers fail every other write.
    const canFix = hasVersion(crd, this.version) && conversion.options.remainder !== false;
    if (!canFix || this.saved.keysIn(item).length === 0) return { versions, result };

    const store = (view: JsonObject): Item => preview.defaulted(preview.before(view, through), through) as Item;
    // The retiring version comes last, since it may have to be served again.
    const others = servedOf(crd).filter((name) => name !== through && name !== this.version);
    for (const version of [...others, this.version]) {
      try {
        const view = preview.before(result, version);
        const returned = store(view);
        if (equal(returned, result) || equal(this.#survivorViews(returned), this.#survivorViews(result))) continue;
        // The write also adds the version's defaults, but they alone are no reason to make it.
        result = store(preview.defaulted(view, version));
        versions.push(version);
      } catch (error) {
        // An object cannot be written through a version that it does not convert to. Its loss is still judged.
        if (!(error instanceof ConversionError)) throw error;
      }
    }
    return { versions, result };
  }

  /**
   * The cleanup of a stored object. Loss is judged against `unfixed`, the object before its fix.
   * Throws if the removal would change what a surviving version shows, or if a manager cannot be moved.
   */
  cleanupOf(stored: Item, unfixed: Item = stored): Cleanup {
    const item = this.preview.adopted(stored);
    const original = this.preview.adopted(unfixed);
    const entries = item.metadata.managedFields ?? [];
    const moving = entries.filter((entry) => this.leaving.includes(versionNameOf(entry)));
    const stale = this.#sharesRoute ? this.#findStale(item) : this.#savedIn(item);
    const cleaned = withoutAnnotations(item, stale);
    const lost = this.saved.keysIn(original).length > 0 ? this.judge.lossBetween(original, cleaned) : [];
    const annotations = patchBetween(mapOf(stored, 'annotations'), mapOf(cleaned, 'annotations'));
    if (moving.length === 0 && !annotations) return { change: undefined, managers: [], lost };

    const moved = mergeEntries(
      entries.flatMap((entry) => (moving.includes(entry) ? this.#move(entry, item, cleaned) : entry)),
    );
    const change = {
      ...(annotations && { annotations }),
      // A patch clears managedFields with one empty entry. An empty list would be ignored.
      ...(moving.length > 0 && { managedFields: moved.length > 0 ? moved : [{}] }),
    };
    return { change, managers: [...new Set(moving.map((entry) => entry.manager ?? ''))], lost };
  }

  /** What the survivors show, both now and afterwards: the retiring schema can decide between two values for a field. */
  #survivorViews(object: Item): Json[] {
    return this.survivors.flatMap((survivor) => {
      const views = [this.preview.before(object, survivor), this.preview.after(object, survivor)];
      return views.map((view) => this.preview.contentOf(view, survivor));
    });
  }

  /** Whether the retirement removes this version's entries, or leaves them only for other versions' sake. */
  #isCleared(version: string): boolean {
    return this.endsWebhook || this.#gone.includes(version);
  }

  #savedIn(object: JsonObject): string[] {
    return this.saved.keysIn(object, (version) => this.#isCleared(version));
  }

  /** The keys of a waypoint's entries that can go. The others, which a survivor would write again, hold its values. */
  #findStale(item: Item): readonly string[] {
    const { preview } = this;
    const views = this.survivors.slice(1).map((name) => ({ name, object: preview.before(item, name) }));
    const needed = new Set(
      views.flatMap(({ object }) =>
        this.#savedIn(preview.after(withoutAnnotations(object, this.#savedIn(object)), this.through)),
      ),
    );
    const harmOf = (stale: readonly string[]): string[] =>
      views.flatMap(({ name, object }) => {
        const after = preview.after(withoutAnnotations(item, stale), name);
        return preview.missing(object, after, name).map((field) => `${field} of ${name}`);
      });

    const stale = this.#savedIn(item).filter((key) => !needed.has(key));
    if (harmOf(stale).length === 0) return stale;
    const harm = harmOf([]);
    if (harm.length === 0) return [];
    const remedy = `have a rule such as added() or removed() name what the schema of ${this.version} prunes today`;
    throw new CrdshiftError('unsafe-operation', `without ${this.version}, ${firstFew(harm)} would change; ${remedy}`);
  }

  /** Translates an entry to the survivor that shows most of its fields. Returns none if it owns nothing there. */
  #move(entry: ManagedFields, item: Item, cleaned: JsonObject): ManagedFields[] {
    const old = this.preview.before(item, versionNameOf(entry));
    const from = { body: bodyOf(old), shape: this.preview.shapeOf(versionNameOf(entry)) };
    const isRemainder = ([, map, key]: SetPath): boolean =>
      map === 'f:annotations' && this.saved.isKey(key?.slice(2) ?? '');

    let best: { survivor: string; paths: SetPath[]; hidden: number } | undefined;
    for (const survivor of this.managerTargets) {
      const to = { body: bodyOf(this.preview.after(cleaned, survivor)), shape: this.preview.shapeOf(survivor) };
      const convert = (body: JsonObject): JsonObject | undefined =>
        this.#tryConvert(objectOf(body, old.apiVersion as string, old), survivor);
      const paths = translateOwnership(entry, { from, to, convert, isRemainder });
      const hidden = paths?.filter(isRemainder).length ?? Infinity;
      if (paths && hidden < (best?.hidden ?? Infinity)) best = { survivor, paths, hidden };
      if (hidden === 0) break;
    }
    if (!best) {
      const message = `the steps refuse the fields of the manager ${entry.manager} on their own; they must accept partial objects`;
      throw new CrdshiftError('unsafe-operation', message);
    }
    const apiVersion = apiVersionOf(this.crd, best.survivor);
    return best.paths.length > 0 ? [{ ...entry, apiVersion, fieldsV1: toFieldsV1(best.paths) }] : [];
  }

  #tryConvert(object: JsonObject, version: string): JsonObject | undefined {
    try {
      return bodyOf(this.preview.after(object, version));
    } catch (error) {
      if (error instanceof ConversionError) return undefined;
      throw error;
    }
  }
}

/** The merge patch from one set of annotations to another, or `undefined` if they are the same. */
function patchBetween(before: JsonObject, after: JsonObject): MetadataPatch['annotations'] {
  const changed = keysOf([before, after]).filter((key) => before[key] !== after[key]);
  return changed.length > 0
    ? Object.fromEntries(changed.map((key) => [key, (after[key] as string) ?? null]))
    : undefined;
}
