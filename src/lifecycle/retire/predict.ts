import { ConversionError } from '../../convert/error.js';
import { equal, type Json, type JsonObject } from '../../json/value.js';
import type { Item } from '../job/objects.js';
import type { Preview } from './preview.js';
import type { SavedFields } from '../job/saved.js';

/** How one object is mended. */
export interface Mending {
  /** The versions to write it through, in order. None for a healthy object. */
  readonly versions: readonly string[];
  /** What is stored afterwards. */
  readonly result: Item;
}

export interface MendingVersions {
  readonly stored: string;
  /** Those that can be written through. */
  readonly candidates: readonly string[];
  /** Those whose views count. */
  readonly survivors: readonly string[];
}

/** Goes by the config to find the round trips after which some surviving version shows other values of a stored object. */
export function predictMending(preview: Preview, saved: SavedFields, item: Item, options: MendingVersions): Mending {
  const { stored, candidates, survivors } = options;
  const versions: string[] = [];
  let result = item;
  if (saved.keysIn(item).length === 0) return { versions, result };

  const store = (view: JsonObject): Item => preview.defaulted(preview.before(view, stored), stored) as Item;
  // Which of two rival values a survivor shows can depend on the retiring version's schema, until a write settles it.
  const shownBy = (object: Item): Json[] =>
    survivors.flatMap((survivor) => {
      const views = [preview.before(object, survivor), preview.after(object, survivor)];
      return views.map((view) => preview.contentOf(view, survivor));
    });

  for (const version of candidates) {
    try {
      const view = preview.before(result, version);
      const returned = store(view);
      if (equal(returned, result) || equal(shownBy(returned), shownBy(result))) continue;
      // The write will also add the version's defaults, but they alone are no reason for it.
      result = store(preview.defaulted(view, version));
      versions.push(version);
    } catch (error) {
      // An object cannot be written through a version that it does not convert to. Its loss is judged all the same.
      if (!(error instanceof ConversionError)) throw error;
    }
  }
  return { versions, result };
}
