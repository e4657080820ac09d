// A merge patch looks like a whole object. Where no kustomization says which it is, its name and its place have to.
import { basename, dirname } from 'node:path';
import type { JsonObject } from '../../../json/value.js';
import type { Kustomization } from './kustomization.js';
import { idOf, type Resource } from './resource.js';

const PATCH_WORD = /(?<![a-z])patch(es)?(?![a-z])/i;

export class StrayPatches {
  readonly #byFolder: ReadonlyMap<string, Kustomization>;
  readonly #patchable: (kustomization: Kustomization) => readonly Resource[];

  constructor(
    kustomizations: readonly Kustomization[],
    patchable: (kustomization: Kustomization) => readonly Resource[],
  ) {
    this.#byFolder = new Map(kustomizations.map((each) => [each.folder, each]));
    this.#patchable = patchable;
  }

  /** Why an object seems to be a patch, given the real path of a file that no kustomization names. */
  signOf(object: JsonObject, file: string): string | undefined {
    const isNamedSo = [basename(file), basename(dirname(file))].some((name) => PATCH_WORD.test(name));
    if (isNamedSo && !/patch/i.test(object.kind as string)) return 'its path says so';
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
