import { adviceOnStash, findStashes } from '../../convert/stashes.js';
import type { Crd } from '../../schema/crd.js';
import { counted, printable } from '../../text/wording.js';
import { AffectedObjects } from '../job/affected.js';
import { namespacedName, type Item } from '../job/objects.js';
import { finding, type DoctorFinding } from './finding.js';

/** Finds other webhooks' stashes. A webhook that reads one removes it on the way to the version that it holds. */
export class StashCheck {
  readonly #crd: Crd;
  /** The objects that have a stash, by its key and then by the version that shows it. */
  readonly #holders = new Map<string, Map<string, AffectedObjects>>();

  constructor(crd: Crd) {
    this.#crd = crd;
  }

  add(item: Item, version: string): void {
    for (const key of findStashes(item, this.#crd)) {
      const versions = this.#holders.get(key) ?? new Map<string, AffectedObjects>();
      const holders = versions.get(version) ?? new AffectedObjects();
      this.#holders.set(key, versions.set(version, holders));
      holders.add(namespacedName(item), key);
    }
  }

  /** `readable` are the versions that could be listed. */
  *findings(readable: readonly string[]): Generator<DoctorFinding> {
    for (const [key, versions] of this.#holders) {
      const bySize = [...versions.values()].sort((a, b) => a.count - b.count);
      const isUnread = readable.length > 1 && readable.every((version) => versions.has(version));
      const holders = bySize.at(isUnread ? 0 : -1)!;
      const claim = `the annotation ${printable(key)} of ${counted(holders.count, 'object')} holds what another webhook saved`;
      if (isUnread) {
        const message = `${claim}, and no conversion removes it, so those fields may be hidden`;
        const ifAdopted = 'one that stays under adopt is not JSON, is of another kind, or does not convert';
        const help = `${adviceOnStash(key)}; ${ifAdopted}; see docs/taking-over.md`;
        yield finding('warning', 'foreign-stash', message, help, holders);
      } else {
        yield finding('note', 'foreign-stash', claim, `for crdshift to convert them, ${adviceOnStash(key)}`, holders);
      }
    }
  }
}
