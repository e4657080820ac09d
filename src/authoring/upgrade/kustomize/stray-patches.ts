// A merge patch looks like a whole object. Where no kustomization says which it is, its name, its place and what it lacks have to.
import { basename, dirname } from 'node:path';
import { fieldsOf, valueAt } from '../../../json/field.js';
import type { Json, JsonObject } from '../../../json/value.js';
import { bodyOf } from '../../../steps/body.js';
import type { ManifestConverter } from '../converter.js';
import type { Kustomization } from './kustomization.js';
import { idOf, type Resource } from './resource.js';

const PATCH_WORD = /(?<![a-z])patch(es)?(?![a-z])/i;

interface Built {
  readonly resource: Resource;
  readonly owner: Kustomization;
}

export class StrayPatches {
  readonly #byFolder: ReadonlyMap<string, Kustomization>;
  readonly #converter: ManifestConverter;
  readonly #patchable: (kustomization: Kustomization) => readonly Resource[];
  /** What the kustomizations build, under every name that it has had. */
  #built: Map<string, Built[]> | undefined;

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
    this.#built ??= this.#indexBuilt();
    const isFuller = (twin: Resource): boolean =>
      fieldsOf(twin.object.spec ?? null, ['spec']).some(([path]) => valueAt(object, path) === undefined);
    const namesakes = this.#built.get(idOf(object).name) ?? [];
    const { owner } = namesakes.find(({ resource }) => isTwin(resource, object) && isFuller(resource)) ?? {};
    return owner && `${owner.source.path} has an object of that name with more fields`;
  }

  #indexBuilt(): Map<string, Built[]> {
    const byName = new Map<string, Built[]>();
    for (const owner of this.#byFolder.values()) {
      for (const resource of owner.isComponent ? [] : this.#patchable(owner)) {
        for (const { name } of resource.ids) {
          if (!byName.has(name)) byName.set(name, []);
          byName.get(name)!.push({ resource, owner });
        }
      }
    }
    return byName;
  }

  #twinNearby(object: JsonObject, file: string): string | undefined {
    const owner = this.#nearest(dirname(file));
    const hasTwin = owner && this.#patchable(owner).some((resource) => isTwin(resource, object));
    return hasTwin ? `${owner.source.path} has an object of that name` : undefined;
  }

  #nearest(folder: string): Kustomization | undefined {
    return this.#byFolder.get(folder) ?? (dirname(folder) === folder ? undefined : this.#nearest(dirname(folder)));
  }
}

function valuesIn(object: JsonObject): Json[] {
  return fieldsOf(bodyOf(object)).flatMap(([, value]) => (typeof value === 'object' ? [] : value));
}

/** Whether the object, as a patch, could name this resource. */
function isTwin({ object: other, ids }: Resource, object: JsonObject): boolean {
  const { name, namespace } = idOf(object);
  return (
    other.kind === object.kind &&
    ids.some((id) => id.name === name && (id.namespace === namespace || namespace === 'default'))
  );
}
