import type { CompiledConversion } from '../convert/compiled.js';
import { versionNameOf } from '../convert/error.js';
import { adviceOnStash, findStashes, isKnownStashKey } from '../convert/stashes.js';
import type { JsonObject } from '../json/value.js';
import { printable } from '../text/wording.js';

/** A stash that stays in an object, so that what it holds stays hidden. */
export interface UnreadStash {
  readonly key: string;
  /** If not, it may be some other tool's copy of the object. */
  readonly isCertain: boolean;
  readonly message: string;
  readonly help: string;
}

const MAX_NAMES = 10;

export function findUnreadStashes(compiled: CompiledConversion, object: JsonObject): UnreadStash[] {
  const adopted = compiled.conversion.options.adopt?.annotation;
  return findStashes(compiled.adoptStash(object), compiled.crd).map((key) => ({
    key,
    isCertain: key === adopted || isKnownStashKey(key),
    message: `the annotation ${printable(key)} holds what another webhook saved, and those fields stay hidden`,
    help:
      key === adopted ? 'adopt needs a JSON object of this kind that converts to every version' : adviceOnStash(key),
  }));
}

/** Collects the unread stashes of the objects that `check` is given. */
export class StashFindings {
  readonly #compiled: CompiledConversion;
  readonly #seen = new Map<string, { stash: UnreadStash; from: string; names: string[]; count: number }>();

  constructor(compiled: CompiledConversion) {
    this.#compiled = compiled;
  }

  add(object: JsonObject, name: string): void {
    for (const stash of findUnreadStashes(this.#compiled, object)) {
      const seen = this.#seen.get(stash.key) ?? { stash, from: versionNameOf(object), names: [], count: 0 };
      this.#seen.set(stash.key, seen);
      if (seen.count++ < MAX_NAMES) seen.names.push(name);
    }
  }

  findings(): StashFinding[] {
    return [...this.#seen.values()].map(({ stash: { key, isCertain, message, help }, from, names, count }) => ({
      id: `foreign-stash ${key}`,
      severity: isCertain ? 'error' : 'warning',
      code: 'foreign-stash',
      field: '',
      message,
      help,
      from,
      to: 'any',
      seenIn: { names, count },
    }));
  }
}

/** A finding of `check`. */
interface StashFinding extends Pick<UnreadStash, 'message' | 'help'> {
  readonly id: string;
  readonly severity: 'error' | 'warning';
  readonly code: 'foreign-stash';
  readonly field: string;
  readonly from: string;
  readonly to: string;
  readonly seenIn: { readonly names: readonly string[]; readonly count: number };
}
