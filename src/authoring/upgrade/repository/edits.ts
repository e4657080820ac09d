import type { Revision } from '../../../files/manifest.js';
import type { FieldPath } from '../../../json/field.js';
import type { Json } from '../../../json/value.js';
import type { Origins } from '../../../yaml/matching.js';

/** The new values of a text's documents, and where their fields were, so that comments can follow them. */
export class Edits {
  documents: readonly Json[];
  /** How many objects, patches and paths have changed. */
  count: number = 0;
  readonly #origins = new Map<string, Origins>();

  constructor(documents: readonly Json[]) {
    this.documents = documents;
  }

  /** Counts a change at a path that starts with the document's index. `origins` are relative to that path. */
  record(path: FieldPath, origins?: Origins, count: number = 1): void {
    this.count += count;
    if (origins) this.#origins.set(path.join('\n'), origins);
  }

  revisions(): Revision[] {
    return this.documents.map((value, index) => ({ value, origins: (path) => this.#originOf(index, path) }));
  }

  #originOf(index: number, path: FieldPath): FieldPath | undefined {
    for (let depth = path.length - 1; depth >= 0; depth--) {
      const parent = path.slice(0, depth);
      const origin = this.#origins.get([index, ...parent].join('\n'))?.(path.slice(depth));
      if (origin) return [...parent, ...origin];
    }
    return undefined;
  }
}
