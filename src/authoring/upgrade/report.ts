import { CrdshiftError } from '../../errors.js';
import type { Leftover } from './leftovers.js';

/** One of: something to know, something that is left to a person, and something that stops the run. */
export interface Finding {
  readonly note?: string;
  readonly leftover?: Leftover;
  readonly problem?: CrdshiftError;
}

/** A place in a file, as in `deploy/widget.yaml:12`. */
export interface Place {
  readonly file: string;
  readonly line: number;
}

export function formatPlace({ file, line }: Place): string {
  return `${file}:${line}`;
}

/** What a run has to say. A base may be reached by many overlays, so each thing is said once. */
export class Report {
  readonly notes = new Set<string>();
  readonly leftovers: (Leftover & Place)[] = [];
  readonly problems: { readonly file: string; readonly error: CrdshiftError }[] = [];
  readonly #seen = new Set<string>();

  add(place: Place, { note, leftover, problem }: Finding): void {
    const where = formatPlace(place);
    const key = JSON.stringify([where, note, leftover?.subject, problem?.message]);
    if (this.#seen.has(key)) return;
    this.#seen.add(key);
    if (note) this.notes.add(`${place.file}: ${note}`);
    if (leftover) this.leftovers.push({ ...leftover, ...place });
    if (problem) {
      const { code, message, help, cause } = problem;
      this.problems.push({ file: place.file, error: new CrdshiftError(code, message, { where, help, cause }) });
    }
  }
}
