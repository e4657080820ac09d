// A merge patch looks like a whole object. Where no kustomization says which it is, its name, its place and what it lacks have to.
import { basename, dirname } from 'node:path';
import { fieldsOf, valueAt } from '../../../json/field.js';
import type { Json, JsonObject } from '../../../json/value.js';
import { bodyOf } from '../../../steps/body.js';
import type { ManifestConverter } from '../converter.js';
import type { Kustomization } from './kustomization.js';
import { idOf, type Resource } from './resource.js';

const PATCH_WORD = /(?<![a-z])patch(es)?(?![a-z])/i;

export class StrayPatches {
  readonly #byFolder: ReadonlyMap<string, Kustomization>;
  readonly #converter: ManifestConverter;
  readonly #patchable: (kustomization: Kustomization) => readonly Resource[];
  /** By kind and name, an object that some kustomization builds. */
  #built: Map<string, { object: JsonObject; owner: Kustomization }> | undefined;

  constructor(
    kustomizations: readonly Kustomization[],
    converter: ManifestConverter,
    patchable: (kustomization: Kustomization) => readonly Resource[],
  ) {
    this.#byFolder = new Map(kustomizations.map((each) => [each.folder, each]));
    this.#converter = converter;
    this.#patchable = patchable;
  }

  /** Why an object seems to be a patch, given the real path of a file that no kustomization names. */
  signOf(object: JsonObject, file: string): string | undefined {
    const isNamedSo = [basename(file), basename(dirname(file))].some((name) => PATCH_WORD.test(name));
    if (isNamedSo && !/patch/i.test(object.kind as string)) return 'its path says so';
    const nearby = this.#twinNearby(object, file);
    if (nearby || this.#onlyMoves(object)) return nearby;
    return this.#missingField(object) ?? this.#fullerTwin(object);
  }

  /** Its conversion adds and changes no value, and so is right for a patch too. */
  #onlyMoves(object: JsonObject): boolean {
    const map = this.#converter.mapOf(object);
    const converted = map?.convert(object);
    if (!map || !converted) return true;
    const own = new Set(valuesIn(object));
    return map.changedDefaults(object).length === 0 && valuesIn(converted).every((value) => own.has(value));
  }

  /** It could not be applied as it is. */
  #missingField(object: JsonObject): string | undefined {
    const violations = this.#converter.mapOf(object)?.from.validate(object) ?? [];
    const missing = violations.find(({ keyword, path }) => keyword === 'required' && path[0] !== 'status');
    return missing && `it lacks the required field ${missing.field}`;
  }

  /** An overlay that is not in sight may use it on that object. */
  #fullerTwin(object: JsonObject): string | undefined {
    this.#built ??= new Map(
      [...this.#byFolder.values()]
        .filter(({ isComponent }) => !isComponent)
        .flatMap((owner) =>
          this.#patchable(owner).flatMap((twin) =>
            twin.ids.map(({ name }) => [keyOf(twin.object, name), { object: twin.object, owner }] as const),
          ),
        ),
    );
    const twin = this.#built.get(keyOf(object, idOf(object).name));
    const isFuller = fieldsOf(twin?.object.spec ?? null, ['spec']).some(
      ([path]) => valueAt(object, path) === undefined,
    );
    return twin && isFuller ? `${twin.owner.source.path} has an object of that name with more fields` : undefined;
  }

  #twinNearby(object: JsonObject, file: string): string | undefined {
    const owner = this.#nearest(dirname(file));
    if (!owner) return undefined;
    const { name, namespace } = idOf(object);
    const isTwin = ({ object: other, ids }: Resource): boolean =>
      other.kind === object.kind &&
      ids.some((id) => id.name === name && (id.namespace === namespace || namespace === 'default'));
    return this.#patchable(owner).some(isTwin) ? `${owner.source.path} has an object of that name` : undefined;
  }

  #nearest(folder: string): Kustomization | undefined {
    return this.#byFolder.get(folder) ?? (dirname(folder) === folder ? undefined : this.#nearest(dirname(folder)));
  }
}

function valuesIn(object: JsonObject): Json[] {
  return fieldsOf(bodyOf(object)).flatMap(([, value]) => (typeof value === 'object' ? [] : value));
}

function keyOf({ kind }: JsonObject, name: string): string {
  return JSON.stringify([kind, name]);
}
