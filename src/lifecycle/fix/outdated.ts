import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeClient } from '../../kube/client.js';
import type { Crd } from '../../schema/crd.js';
import { ANY, shapesOf, type Shape } from '../../schema/shape.js';
import { oldStoredOf, pathOf, servedOf } from '../job/crd.js';
import { readObject, unlessDeleted, type Item } from '../job/objects.js';
import { agreesWith, SavedFields, type SavedField } from '../job/saved.js';
import { fieldsNotSavedIn, overridesIn, withoutDefaulted } from './overrides.js';

/** How often an object that changes between the two requests is compared. */
const MAX_COMPARISONS = 20;

/** Asks the apiserver which entries today's steps would turn into real fields. overrides.ts says how that shows. */
export class OutdatedFinder {
  readonly #client: KubeClient;
  readonly #crd: Crd;
  readonly #saved: SavedFields;
  readonly #shapes: ReadonlyMap<string, Shape>;

  constructor(client: KubeClient, crd: Crd) {
    this.#client = client;
    this.#crd = crd;
    this.#saved = new SavedFields(crd);
    this.#shapes = shapesOf(crd);
  }

  /**
   * The fields that a write through `version` would fill. `view` is the object as a get through that version gave it.
   * Only a view with overrides costs a request, which is a dry run of an empty patch.
   */
  async find(stored: Item, version: string, view: Item): Promise<SavedField[]> {
    const dropped = await this.#droppedOverrides(version, view);
    if (dropped.length === 0) return [];
    const shape = this.#shapes.get(version) ?? ANY;
    const outdated = withoutDefaulted(this.#saved, dropped, { stored, version, shape });
    return oldStoredOf(this.#crd).length > 0 ? this.#withoutOvertaken(stored, outdated) : outdated;
  }

  async #droppedOverrides(version: string, view: Item): Promise<SavedField[]> {
    const path = pathOf(this.#crd, version, view.metadata);
    let current = view;
    let suspects = overridesIn(this.#saved, view);

    for (let comparisons = 1; suspects.length > 0; comparisons++) {
      const dryRun = this.#client.patch<Item>(path, 'merge', {}, { query: { dryRun: 'All' } });
      const result = await unlessDeleted(this.#crd, dryRun);
      if (!result) return [];
      suspects = fieldsNotSavedIn(this.#saved, suspects, result);
      const isSameObject = result.metadata.resourceVersion === current.metadata.resourceVersion;
      // No busy writer explains an override that every one of so many gets has, and every dry run lacks.
      if (suspects.length === 0 || isSameObject || comparisons === MAX_COMPARISONS) break;

      // The pause keeps the requests from falling in step with the writer's.
      await sleep(Math.random() * 20);
      const next = await readObject(this.#client, this.#crd, version, view);
      if (!next) return [];
      const gone = new Set(fieldsNotSavedIn(this.#saved, suspects, next));
      suspects = suspects.filter((field) => !gone.has(field));
      current = next;
    }
    return suspects;
  }

  /**
   * A write takes an object from an old stored version to the new one, which also drops the entries that edits have
   * overtaken. Those differ from what their own version shows.
   */
  async #withoutOvertaken(item: Item, suspects: readonly SavedField[]): Promise<SavedField[]> {
    let remaining = [...suspects];
    for (const version of servedOf(this.#crd)) {
      if (!remaining.some((field) => field.version === version)) continue;
      const object = await readObject(this.#client, this.#crd, version, item);
      if (!object) return [];
      remaining = remaining.filter((field) => field.version !== version || agreesWith(object, field));
    }
    return remaining;
  }
}
