import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeClient } from '../../kube/client.js';
import type { Crd } from '../../schema/crd.js';
import { pathOf } from '../job/crd.js';
import { servedOf } from '../job/versions.js';
import { readObject, unlessDeleted, type Item } from '../job/objects.js';
import { agreesWith, type SavedField, type SavedFields } from '../job/saved.js';
import { fieldsNotSavedIn, overridesIn, withoutDefaulted } from './overrides.js';

/** How often the comparison is repeated for an object that keeps changing between the get and the dry run. */
const MAX_COMPARISONS = 20;

/** Asks the apiserver which entries are outdated. The top of overrides.ts explains how. */
export class OutdatedFinder {
  readonly #client: KubeClient;
  readonly #crd: Crd;
  readonly #saved: SavedFields;

  constructor(client: KubeClient, crd: Crd, saved: SavedFields) {
    this.#client = client;
    this.#crd = crd;
    this.#saved = saved;
  }

  /**
   * The fields that a write through `version` would fill. `view` is the object as a get through that version gave it.
   * Only a view with overrides costs a request, which is a dry run of an empty patch.
   */
  async find(stored: Item, version: string, view: Item): Promise<SavedField[]> {
    const dropped = await this.#droppedOverrides(version, view);
    if (dropped.length === 0) return [];
    return this.#withoutEdited(stored, withoutDefaulted(this.#saved, dropped, stored, version));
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
      // An override that all these gets had and all these dry runs lacked is not due to a concurrent writer.
      if (suspects.length === 0 || isSameObject || comparisons === MAX_COMPARISONS) break;

      // A random pause, so that a periodic writer does not always land between the two requests.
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
   * Leaves out the entries whose fields were edited since, which differ from what their own version shows. A write
   * that moves an object out of an old stored version drops those too, though they are not outdated.
   */
  async #withoutEdited(item: Item, suspects: readonly SavedField[]): Promise<SavedField[]> {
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
